"""The library's functions against their fastest peers, on one core."""

import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from llvmlite.binding import get_host_cpu_features
from pyriemann.geometry.distance import pairwise_distance
from pyriemann.geometry.mean import mean_riemann
from skimage import data
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_info

from gmmtex import GridMixture, Mixtures, fit_mixtures, pairwise
from gmmtex.arrays import Floats
from gmmtex.features.sobel import SobelCovariance
from gmmtex.geometry import block_factors, riemannian_mean
from gmmtex.mixtures.order import sort_components
from gmmtex.runtime.lanes import LANES
from gmmtex.runtime.parallel import single_threaded
from scripts.bench.timing import Race, Row, in_fresh_process, side_by_side, sized
from scripts.peers.measures import monte_carlo_kl, wasserstein
from tests.measures.textures import texture_mixtures
from tests.samples import random_mixtures


def rows(scratch: Path) -> Iterator[Row]:
    with warnings.catch_warnings(action="ignore"), single_threaded():
        yield _spd()
        if LANES == 16:
            yield in_fresh_process(_spd_with_avx2, _without_avx512())
        yield from _other_measures()
        yield _em()
        matrices = random_mixtures(0, 500, 1, 16).covariances[:, 0]
        work, ours = "`riemannian_mean`, 500 matrices of 16×16", partial(riemannian_mean, matrices)
        yield _race(work, ours, "pyRiemann", partial(mean_riemann, matrices))
        points = random_mixtures(0, 1, 8, 2).to_sklearn()[0].set_params(random_state=0).sample(100_000)[0]
        work, grid = "`GridMixture.fit`, 100,000 points in the plane", partial(GridMixture().fit, points)
        em = partial(GaussianMixture(10, random_state=0).fit, points)
        yield _race(work, grid, "scikit-learn's EM, 10 components", em)


def _race(
    work: str, ours: Callable[[], object], peer: str, theirs: Callable[[], object], target: float = 2
) -> Race:
    seconds, peer_seconds = side_by_side(ours, theirs)
    return Race(f"{work}, one core", seconds, peer, peer_seconds, target)


def _without_avx512() -> dict[str, str]:
    """The environment that holds numba, OpenBLAS and NumPy to AVX2."""
    numpy_features = np.show_config("dicts")["SIMD Extensions"]["found"]
    return {
        "NUMBA_CPU_FEATURES": re.sub(r"\+(?=avx512|avx10|amx)", "-", get_host_cpu_features().flatten()),
        "OPENBLAS_CORETYPE": "Haswell",
        "NPY_DISABLE_CPU_FEATURES": " ".join(name for name in numpy_features if re.search("512|V4", name)),
    }


def _spd_with_avx2() -> Race:
    kernels = {library.get("architecture") for library in threadpool_info()}
    if LANES == 16 or kernels - {"Haswell", None}:
        raise RuntimeError(f"Not held to AVX2: {LANES} lanes, and BLAS kernels for {kernels}")
    with warnings.catch_warnings(action="ignore"), single_threaded():
        race = _spd()
    return replace(race, work=f"{race.work}, AVX2", held_to_avx2=True)


def _spd() -> Race:
    """pyRiemann fails on real blocks without a ridge, so the values are compared on random ones."""
    a, b = random_mixtures(0, 20, 5, 15), random_mixtures(1, 20, 5, 15)
    np.testing.assert_allclose(pairwise(a, b, order="given"), _pyriemann(_blocks(a, 0), _blocks(b, 0)), 1e-6)
    real = sort_components(texture_mixtures("kth"))[: sized(1600, 160)]
    a, b = real[::8], real[1::8]
    work = f"`spd`, {len(a)}×{len(b)} KTH-TIPS mixtures, K = 5, n = 15"
    ours, theirs = (
        partial(pairwise, a, b, order="given", n_jobs=1),
        partial(_pyriemann, _blocks(a, 1e-12), _blocks(b, 1e-12)),
    )
    return _race(work, ours, "pyRiemann, block by block", theirs, 25 if LANES == 16 else 20)


def _blocks(mixtures: Mixtures, ridge: float) -> Floats:
    """The embedding's dense blocks, (K, N, n + 1, n + 1), with `ridge` times the trace on each diagonal."""
    factors = block_factors(mixtures).swapaxes(0, 1)
    blocks = np.ascontiguousarray(factors @ factors.mT)
    return blocks + ridge * np.linalg.trace(blocks)[..., None, None] * np.eye(blocks.shape[-1])


def _pyriemann(a: Floats, b: Floats) -> Floats:
    pairs = zip(a, b, strict=True)
    return np.sqrt(sum(pairwise_distance(x, y, metric="riemann", squared=True) for x, y in pairs))


def _other_measures() -> Iterator[Race]:
    a, b = (random_mixtures(seed, sized(48, 4), 5, 15) for seed in (0, 1))
    np.testing.assert_allclose(pairwise(a[:3], b[:3], measure="wasserstein"), wasserstein(a[:3], b[:3]), 1e-6)
    for name, peer, theirs in (
        ("wasserstein", "NumPy and POT", wasserstein),
        ("kl-mc", "scikit-learn", monte_carlo_kl),
    ):
        work = f"`{name}`, {len(a)}×{len(b)} random mixtures, K = 5, n = 15"
        yield _race(work, partial(pairwise, a, b, measure=name, n_jobs=1), peer, partial(theirs, a, b), 5)


def _em() -> Race:
    """On the paper's descriptors of scikit-image's textures, with scikit-learn's regularisation."""
    images, starts = (data.brick(), data.grass(), data.gravel()), range(0, 500, 100)
    regions = [image[y : y + 100, x : x + 100] for image in images for y in starts for x in starts]
    sets = np.stack([SobelCovariance().descriptors(region) for region in regions])
    return _race(
        "`fit_mixtures`, EM on 75 sets of 169 descriptors, K = 5",
        partial(fit_mixtures, sets, 5, regularisation=1e-6, n_jobs=1),
        "scikit-learn",
        lambda: [GaussianMixture(5, random_state=seed).fit(points) for seed, points in enumerate(sets)],
        20,
    )
