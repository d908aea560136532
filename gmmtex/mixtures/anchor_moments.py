"""The one pass of an anchored fit, in single precision: soft assignment and moments, a chunk at a time.

EM's steps work in double precision on tiles of a few hundred points. With thousands of points and
responsibilities that are linear in them before the softmax, this route is several times faster.
"""

from collections.abc import Sequence

import numpy as np

from gmmtex.arrays import Floats, slices
from gmmtex.runtime.compiled import inlined, kernel, subroutine
from gmmtex.runtime.lanes import LANES, lane_sum, load, maximum, splat_single, store

CHUNK = 528
"""Few enough points to stay in the processor's cache; not a power of two, whose rows would collide there."""
RUNS = CHUNK // LANES
GROUP = 8
"""Components whose sums stay in registers together."""
SETS = 8
"""Sets in one call, since threads wait for the GIL after each. A tuple of one length is compiled once."""


def soft_moments(
    sets: Sequence[Floats], weights: Sequence[Floats], centre: Floats, slopes: Floats, intercepts: Floats
) -> Floats:
    """For each set, the sum of w·r_k·uuᵀ over points x (m, n) with weights w (m,), (K, n + 1, n + 1).

    Here u = (1, x − centre), and r = softmax(slopes · (x − centre) + intercepts). All is in float32.
    """
    sums = np.zeros((len(sets), len(slopes), len(centre) + 1, len(centre) + 1))
    for rows in slices(len(sets), SETS):
        columns = [np.require(points.T, np.float32, ["C", "W"]) for points in sets[rows]]
        padded = (tuple([*own] * SETS)[:SETS] for own in (columns, weights[rows]))
        _add_each(*padded, centre, slopes, intercepts, sums[rows])
    return sums


@kernel
def _add_each(
    columns: tuple[Floats, ...],
    weights: tuple[Floats, ...],
    centre: Floats,
    slopes: Floats,
    intercepts: Floats,
    sums: Floats,
) -> None:
    for row in range(len(sums)):
        _add(columns[row], weights[row], centre, slopes, intercepts, sums[row])


@subroutine
def _add(
    columns: Floats, weights: Floats, centre: Floats, slopes: Floats, intercepts: Floats, sums: Floats
) -> None:
    (dimension, count), components = columns.shape, len(slopes)
    lifted, masses = np.zeros((dimension + 1, CHUNK), np.float32), np.zeros((1, CHUNK), np.float32)
    responsibilities = np.zeros((components + GROUP - 1, CHUNK), np.float32)
    for start in range(0, count, CHUNK):
        size = min(CHUNK, count - start)
        runs, own = (size + LANES - 1) // LANES, weights[start:]
        store(masses, runs - 1, splat_single(0))
        for p in range(size):
            lifted[0, p], masses[0, p] = 1, own[p]
        for i in range(dimension):
            source, middle = columns[i, start:], centre[i]
            for p in range(size):
                lifted[i + 1, p] = source[p] - middle
        for k in range(components):
            for run in range(runs):
                logit = splat_single(intercepts[k])
                for i in range(dimension):
                    logit += slopes[k, i] * load(lifted, (i + 1) * RUNS + run)
                store(responsibilities, k * RUNS + run, logit)
        for run in range(runs):
            _softmax(responsibilities, masses, components, run)
        for first in range(0, components, GROUP):
            for i in range(dimension + 1):
                for j in range(i + 1):
                    group = _products(lifted, responsibilities, runs, first, i, j)
                    for k in range(first, min(first + GROUP, components)):
                        sums[k, i, j] = sums[k, j, i] = sums[k, i, j] + group[k - first]


@inlined
def _softmax(logits: Floats, masses: Floats, components: int, run: int) -> None:
    """One run of logits becomes responsibilities, times the points' masses."""
    highest, total = load(logits, run), splat_single(0)
    for k in range(1, components):
        highest = maximum(highest, load(logits, k * RUNS + run))
    for k in range(components):
        # exp(x) as the 64th power of a short series.
        x = maximum(load(logits, k * RUNS + run) - highest, -24.0) * (1 / 64)
        power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
        for _ in range(6):
            power *= power
        store(logits, k * RUNS + run, power)
        total += power
    scale = load(masses, run) / total
    for k in range(components):
        store(logits, k * RUNS + run, load(logits, k * RUNS + run) * scale)


@inlined
def _products(lifted: Floats, rows: Floats, runs: int, first: int, i: int, j: int) -> tuple[float, ...]:
    """The sums of uᵢ·uⱼ under a group of `rows` from `first`."""
    a = b = c = d = e = f = g = h = splat_single(0)
    for run in range(runs):
        x, at = load(lifted, i * RUNS + run) * load(lifted, j * RUNS + run), first * RUNS + run
        a, b = a + x * load(rows, at), b + x * load(rows, at + RUNS)
        c, d = c + x * load(rows, at + 2 * RUNS), d + x * load(rows, at + 3 * RUNS)
        e, f = e + x * load(rows, at + 4 * RUNS), f + x * load(rows, at + 5 * RUNS)
        g, h = g + x * load(rows, at + 6 * RUNS), h + x * load(rows, at + 7 * RUNS)
    return (
        lane_sum(a),
        lane_sum(b),
        lane_sum(c),
        lane_sum(d),
        lane_sum(e),
        lane_sum(f),
        lane_sum(g),
        lane_sum(h),
    )
