"""`pairwise` with `spd` against pyRiemann, the search against the full matrix, and the matrix logarithm.

Each side starts from its own kind of input: gmmtex from `Mixtures`, which factorise their covariances
when they check them, and pyRiemann from the embedding's dense blocks.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from pyriemann.geometry.distance import pairwise_distance
from scipy.optimize import linear_sum_assignment
from threadpoolctl import threadpool_limits

from gmmtex import Mixtures, pairwise
from gmmtex.arrays import Floats
from gmmtex.geometry.factors import block_factors
from gmmtex.geometry.logarithm import log_of_factors
from gmmtex.measures.search import nearest_distances
from gmmtex.measures.spd import Spd
from gmmtex.measures.tiles import distance_matrix
from gmmtex.mixtures.order import sort_components
from gmmtex.runtime.compiled import kernel
from gmmtex.runtime.lanes import LANES, lane_sum, splat
from scripts.bench.timing import Gauge, Race, Row, side_by_side
from tests.measures.textures import texture_mixtures
from tests.samples import random_mixtures

Size = tuple[int, int, int, int]
"""Rows, columns, K and n."""

PAPER: Size = 200, 200, 5, 15
OTHERS: list[Size] = [
    (400, 400, 1, 2),
    (60, 60, 32, 2),
    (120, 120, 3, 7),
    (25, 25, 32, 15),
    (30, 30, 8, 32),
    (40, 40, 1, 64),
    (8, 8, 32, 64),
    (1, 2000, 5, 15),
    (1, 1, 5, 15),
    (1, 1, 32, 64),
    (1, 1, 1, 2),
    (1, 1, 1, 64),
]
MATCHED: list[Size] = [(60, 60, 5, 15), (12, 12, 32, 2)]


def rows() -> Iterator[Row]:
    textures = sort_components(texture_mixtures("kth"))
    with threadpool_limits(1):
        yield against_pyriemann(textures[:1600:8], textures[1:1600:8], "given", target=25, source="KTH-TIPS")
        yield against_pyriemann(*random_sides(PAPER), "given", target=25)
        for sizes, order in (OTHERS, "given"), (MATCHED, "matched"):
            for size in sizes:
                yield against_pyriemann(*random_sides(size), order, target=3)
        yield share_of_peak()
        yield logarithms(5, 50_000)
        yield logarithms(24, 500)
    yield search(textures)
    two, one = side_by_side(*(partial(pairwise, textures, order="sorted", n_jobs=jobs) for jobs in (2, 1)))
    yield Race(
        f"`pairwise`, `spd`, {len(textures):,} KTH-TIPS mixtures, two cores", two, "one core", one, 1.8
    )


def random_sides(size: Size) -> tuple[Mixtures, Mixtures]:
    return random_mixtures(0, size[0], *size[2:]), random_mixtures(1, size[1], *size[2:])


def against_pyriemann(a: Mixtures, b: Mixtures, order: str, *, target: float, source: str = "random") -> Race:
    ours = partial(pairwise, a, b, order=order, n_jobs=1)
    # On real textures pyRiemann fails unless its blocks get a ridge, and then its distances are not the same.
    blocks = (dense_blocks(side, ridge=0 if source == "random" else 1e-12) for side in (a, b))
    theirs = partial(pyriemann_matched if order == "matched" else pyriemann_given, *blocks)
    if source == "random":
        np.testing.assert_allclose(ours(), theirs(), rtol=1e-6)
    with np.errstate(invalid="ignore", divide="ignore"):
        seconds = side_by_side(ours, theirs)
    work = (
        f"`spd`, `{order}`, {len(a)}×{len(b)} {source} pairs, K={a.n_components}, n={a.n_features}, one core"
    )
    return Race(work, seconds[0], "pyRiemann, block by block", seconds[1], target)


def dense_blocks(mixtures: Mixtures, *, ridge: float) -> Floats:
    """(K, N, n + 1, n + 1), with `ridge` times the trace added to each diagonal."""
    factors = block_factors(mixtures).swapaxes(0, 1)
    blocks = np.ascontiguousarray(factors @ factors.mT)
    return blocks + ridge * np.linalg.trace(blocks)[..., None, None] * np.eye(blocks.shape[-1])


def pyriemann_given(a: Floats, b: Floats) -> Floats:
    return np.sqrt(
        sum(pairwise_distance(x, y, metric="riemann", squared=True) for x, y in zip(a, b, strict=True))
    )


def pyriemann_matched(a: Floats, b: Floats) -> Floats:
    squares = pairwise_distance(np.concatenate(a), np.concatenate(b), metric="riemann", squared=True)
    costs = squares.reshape(a.shape[:2] + b.shape[:2]).transpose(1, 3, 0, 2)
    return np.sqrt([[cost[linear_sum_assignment(cost)].sum() for cost in row] for row in costs])


@kernel
def multiply_adds(x: float, rounds: int) -> float:
    """Five independent chains a round, which keep the processor's FMA units full."""
    a, b, c, d, e = splat(1), splat(2), splat(3), splat(4), splat(5)
    for _ in range(rounds):
        a, b, c, d, e = a * x + x, b * x + x, c * x + x, d * x + x, e * x + x
    return lane_sum(a + b + c + d + e)


def share_of_peak() -> Gauge:
    """Counts only the 5m³/3 multiply-adds of substitution and bidiagonalisation for a block of size m."""
    (a, b), rounds = random_sides(PAPER), 10**7
    ours, loop = side_by_side(
        partial(pairwise, a, b, order="given", n_jobs=1), partial(multiply_adds, 0.5, rounds)
    )
    useful = len(a) * len(b) * a.n_components * 5 / 3 * (a.n_features + 1) ** 3
    share = (useful / ours) / (5 * LANES * rounds / loop)
    return Gauge("`spd` at the paper's size: share of one core's peak of multiply-adds", 100 * share, "%")


def logarithms(size: int, count: int) -> Race:
    factors = random_mixtures(0, count, 1, size).cholesky[:, 0]
    matrices = factors @ factors.mT

    def by_eigh() -> Floats:
        values, vectors = np.linalg.eigh(matrices)
        return (vectors * np.log(values)[:, None]) @ vectors.mT

    ours, theirs = side_by_side(lambda: log_of_factors(np.linalg.cholesky(matrices)), by_eigh)
    return Race(
        f"Logarithms of {count:,} {size}×{size} matrices, one core", ours, "NumPy's `eigh`", theirs, 2
    )


def search(quadrants: Mixtures) -> Race:
    measure, images = Spd(order="sorted"), np.arange(len(quadrants)).reshape(-1, 4)
    embedded, tested = measure.embed(quadrants, {}), len(images) // 5
    shuffles = (np.random.default_rng(seed).permutation(images) for seed in range(20))
    splits = [(shuffled[:tested].ravel(), shuffled[tested:].ravel()) for shuffled in shuffles]
    pruned, full = side_by_side(
        partial(nearest_distances, measure, embedded, k=5, splits=splits, n_jobs=-1),
        partial(distance_matrix, measure, embedded, n_jobs=-1),
    )
    work = f"5 nearest of {len(quadrants):,} KTH-TIPS mixtures in 20 splits, every core"
    return Race(work, pruned, "gmmtex's full matrix", full, 2)
