"""Every measure but `spd`: against its peers, one core each, and on the paper's KTH-TIPS mixtures."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np

from gmmtex import Mixtures, pairwise
from gmmtex.arrays import Arrays, Floats
from gmmtex.measures.base import Measure
from gmmtex.measures.kinds import MEASURES
from gmmtex.measures.sr_emd import SparseEmd
from gmmtex.measures.tiles import distance_matrix
from gmmtex.runtime.parallel import single_threaded
from scripts.bench import measure_peers as peers
from scripts.bench.timing import Gauge, Race, Row, side_by_side
from tests.measures.textures import texture_mixtures
from tests.samples import random_mixtures

PAPER, SMALL, LARGE = (48, 5, 15), (48, 2, 2), (16, 12, 40)
"""Mixtures on each side, K and n."""
CONTENDERS = {name: kind() for name, kind in MEASURES.items() if name != "spd"}
CONTENDERS["sr-emd, product"] = SparseEmd(ground="product")


Peer = Callable[..., Floats]


def kl_rivals(peer: str, table: peers.KlTable) -> list[tuple[str, str, Peer]]:
    formulas = {"kl-wa": peers.weighted_average, "kl-mb": peers.matching, "kl-variational": peers.variational}
    return [(name, peer, partial(formula, table)) for name, formula in formulas.items()]


RIVALS: list[tuple[str, str, Peer]] = [
    ("log-euclidean", "pyRiemann, block by block", peers.log_euclidean),
    ("kl-mc", "scikit-learn", peers.scikit_monte_carlo),
    *kl_rivals("NumPy, batched factors", peers.numpy_kl_table),
    ("cauchy-schwarz", "NumPy, batched Cholesky", peers.cauchy_schwarz),
    ("wasserstein", "NumPy and POT's `emd2`", peers.numpy_wasserstein),
    ("sr-emd", "pyRiemann and SciPy's `nnls`", peers.sparse_lie_group),
    ("sr-emd, product", "NumPy, pyRiemann and SciPy's `nnls`", peers.sparse_product),
    ("dplm", "NumPy and POT, same projection", peers.dplm),
    ("npe", "NumPy and POT, same projection", peers.npe),
]
# These packages are slower than the rivals above, so they race at the paper's size only.
PACKAGES: list[tuple[str, str, Peer]] = [("wasserstein", "POT's `ot.gmm`", peers.package_wasserstein)]
if find_spec("gmm_divergence"):
    PACKAGES += [("kl-mc", "gmm-divergence", peers.package_monte_carlo)]
    PACKAGES += kl_rivals("gmm-divergence", peers.package_kl_table)


def once_learned(measure: Measure, learned: Arrays, a: Mixtures, b: Mixtures) -> Floats:
    return distance_matrix(measure, measure.embed(a, learned), measure.embed(b, learned), n_jobs=1)


def race(name: str, peer: str, function: Peer, size: tuple[int, int, int], target: float) -> Race:
    measure, a, b = CONTENDERS[name], random_mixtures(0, *size), random_mixtures(1, *size)
    with single_threaded():
        learned = measure.learn(b)
        ours, theirs = partial(once_learned, measure, learned), partial(function, *learned.values())
        if name != "kl-mc":  # the two draw different samples
            np.testing.assert_allclose(ours(a[:3], b[:3]), theirs(a[:3], b[:3]), rtol=1e-6, err_msg=name)
        # Slicing drops the factors that `Mixtures` keeps, so that each side pays for its own.
        seconds = side_by_side(lambda: ours(a[:], b[:]), lambda: theirs(a[:], b[:]), rounds=2)
    work = f"`{name}`, {len(a)}×{len(b)} pairs, K={a.n_components}, n={a.n_features}"
    return Race(work, seconds[0], peer, seconds[1], target)


def rows() -> Iterator[Row]:
    for rivals, size, target in (RIVALS + PACKAGES, PAPER, 5), (RIVALS, SMALL, 2), (RIVALS, LARGE, 2):
        for rival in rivals:
            yield race(*rival, size, target)
    mixtures = texture_mixtures("kth")
    for name, measure in CONTENDERS.items():
        start = time.perf_counter()
        pairwise(mixtures, measure=measure)
        work = f"`{name}`, all pairs of {len(mixtures):,} KTH-TIPS mixtures, every core"
        yield Gauge(work, time.perf_counter() - start, "s", at_most=120)
