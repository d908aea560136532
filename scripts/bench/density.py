"""`GridMixture` and the neural layers against scikit-learn, SciPy and `torch.distributions`."""

import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np
from scipy.stats import gaussian_kde
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KernelDensity

from gmmtex.arrays import Floats
from gmmtex.density.grid import GridMixture
from gmmtex.experiments.density.comparison import errors_and_seconds
from gmmtex.experiments.density.methods import methods
from gmmtex.experiments.density.targets import Target
from gmmtex.runtime.parallel import single_threaded
from scripts.bench.timing import Gauge, Race, Row, side_by_side

FRESH_TARGETS = range(70_000, 70_050)
"""Seeds that neither the published table nor any tuning used."""

Call = Callable[[], object]


def rows() -> Iterator[Row]:
    with single_threaded():
        yield from _against_em()
        yield from _ten_million()
        for dimension in (1, 2, 3):
            yield from _estimator(dimension)
        if find_spec("torch"):
            for dimension, units in ((1, 200), (2, 32)):
                yield _head(dimension, units)


def _samples(dimension: int, count: int) -> Floats:
    rng = np.random.default_rng(FRESH_TARGETS.stop)
    return Target.random(dimension, rng).sample(count, rng)


def _race(work: str, ours: Call, peers: dict[str, Call]) -> Race:
    seconds, *others = side_by_side(ours, *peers.values())
    peer_seconds, peer = min(zip(others, peers, strict=True))
    return Race(work, seconds, peer, peer_seconds, 2)


def _against_em() -> Iterator[Row]:
    default, *others = methods(1)
    default.fit(_samples(1, 100))
    error, seconds = errors_and_seconds(1, FRESH_TARGETS, 2000, default).mean(axis=1)
    em = {
        m.components: errors_and_seconds(1, FRESH_TARGETS, 2000, m).mean(axis=1)
        for m in others
        if m.name == "em"
    }
    best = min(figures[0] for figures in em.values())
    yield Gauge("`GridMixture`, mean IPE on 50 targets, against EM's best count", error, "", at_most=best)
    yield Race(
        "`GridMixture.fit`, 2,000 samples, 1-D", seconds, "scikit-learn EM, 50 components", em[50][1], 50
    )


def _ten_million() -> Iterator[Row]:
    points = _samples(1, 10_000_000)
    [seconds] = side_by_side(lambda: GridMixture().fit(points))
    yield Gauge("`GridMixture.fit`, 10 million samples, 1-D", seconds, "s", at_most=1)
    tracemalloc.start()
    GridMixture().fit(points)
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    yield Gauge("The same, memory beyond the 80 MB of input", megabytes, "MB", at_most=5)


def _estimator(dimension: int) -> Iterator[Row]:
    """EM gets only 10 components here: fewer than it needs to match the grid, and so faster."""
    points, em = _samples(dimension, 100_000), "scikit-learn EM, 10 components"
    mixture = GaussianMixture(10, random_state=0)
    for part in (points[:2000], points) if dimension > 1 else ():
        work = f"`GridMixture.fit`, {len(part):,} samples, {dimension}-D"
        yield _race(work, partial(GridMixture().fit, part), {em: partial(mixture.fit, part)})

    seen = points[:2000]
    grid = GridMixture().fit(seen)
    mixture.fit(seen)
    tree = KernelDensity(bandwidth=np.sqrt(2) * grid.sigma_.mean(), rtol=1e-4).fit(seen)
    kde, queries = gaussian_kde(seen.T), points[-10_000:]
    yield _race(
        f"`GridMixture.score_samples`, 10,000 points, {dimension}-D",
        lambda: grid.score_samples(queries),
        {
            em: lambda: mixture.score_samples(queries),
            "scikit-learn KernelDensity": lambda: tree.score_samples(queries),
            "SciPy gaussian_kde": lambda: kde(queries.T),
        },
    )
    yield _race(
        f"`GridMixture.sample`, a million points, {dimension}-D",
        lambda: grid.sample(10**6),
        {
            em: lambda: mixture.sample(10**6),
            "scikit-learn KernelDensity": lambda: tree.sample(10**6),
            "SciPy gaussian_kde": lambda: kde.resample(10**6),
        },
    )


def _head(dimension: int, units: int) -> Race:
    import torch
    from torch.distributions import Categorical, Independent, MixtureSameFamily, Normal

    from gmmtex.neural import GridDistribution, GridHead

    torch.set_num_threads(1)
    torch.manual_seed(0)
    grid = GridHead(1, bounds=[(0, 1)] * dimension, n_components=units).grid
    logits, values = torch.randn(2000, grid.n_units, requires_grad=True), torch.rand(2000, dimension)
    means = torch.cartesian_prod(*grid.centres).reshape(-1, dimension)
    normals = Independent(Normal(means, grid.sigma, validate_args=False), 1, validate_args=False)

    def peer() -> None:
        weights = Categorical(logits=logits, validate_args=False)
        MixtureSameFamily(weights, normals, validate_args=False).log_prob(values).sum().backward()

    return _race(
        f"`GridHead` likelihood and gradient, 2,000 rows, {grid.n_units:,} units, {dimension}-D",
        lambda: GridDistribution(logits, grid).log_prob(values).sum().backward(),
        {"torch MixtureSameFamily": peer},
    )
