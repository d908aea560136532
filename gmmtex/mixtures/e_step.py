"""EM's E step: each component's responsibility for each point, by Bayes' rule."""

import math

import numpy as np

from gmmtex.arrays import Floats
from gmmtex.runtime.compiled import inlined, subroutine
from gmmtex.runtime.lanes import (
    Lanes,
    any_lane,
    exp,
    lane_sum,
    load,
    log,
    maximum,
    scratch,
    select,
    splat,
    store,
)

NEGLIGIBLE = 46.0
"""A density this far below a point's highest, in logarithms, gets no responsibility; e^-46 is 1e-20."""


@subroutine
def e_step(
    tiles: Floats, masses: Floats, weights: Floats, means: Floats, factors: Floats, responsibilities: Floats
) -> float:
    """Replace the last responsibilities (K, points), and return the log-likelihood up to a constant.

    Both are weighted by the points' `masses`.
    `factors` are the covariances' Cholesky factors, each followed by three rows of zeros.
    """
    n_tiles, (components, dimension) = len(tiles), means.shape
    peaks, scales = np.zeros(components), np.zeros(components * dimension)
    for k in range(components):
        peaks[k] = math.log(weights[k])
        for i in range(dimension):
            peaks[k] -= math.log(factors[k, i, i])
            scales[k * dimension + i] = 1 / factors[k, i, i]
    logs, solved = scratch(components), scratch(dimension)
    likelihood, leader = splat(0.0), 0
    for tile in range(n_tiles):
        # The component that led here last time goes first, so that most others can be dropped early.
        for k in range(components):
            if any_lane(load(responsibilities, k * n_tiles + tile) > 0.5 * load(masses, tile)):
                leader = k
                break
        best = splat(-math.inf)
        for turn in range(components):
            k = leader if turn == 0 else turn - (turn <= leader)
            limit = 2 * (peaks[k] - best + NEGLIGIBLE)
            density = peaks[k] - 0.5 * _mahalanobis(tiles, tile, means, factors, scales, k, limit, solved)
            store(logs, k, density)
            best = maximum(density, best)
        total = splat(0.0)
        for k in range(components):
            gap, relative = load(logs, k) - best, splat(0.0)
            if any_lane(gap > -NEGLIGIBLE):
                relative = select(gap > -NEGLIGIBLE, exp(maximum(gap, -NEGLIGIBLE)), 0.0)
            store(logs, k, relative)
            total += relative
        scale = load(masses, tile) / total
        for k in range(components):
            store(responsibilities, k * n_tiles + tile, load(logs, k) * scale)
        likelihood += load(masses, tile) * (best + log(total))
    return lane_sum(likelihood)


@inlined
def _mahalanobis(
    tiles: Floats,
    tile: int,
    means: Floats,
    factors: Floats,
    scales: Floats,
    k: int,
    limit: Lanes,
    solved: Floats,
) -> Lanes:
    """‖L⁻¹(x − μ)‖² by substitution, four rows at a time. Stops once every lane has passed its `limit`."""
    size = means.shape[1]
    square = splat(0.0)
    for i in range(0, size, 4):
        a = b = c = d = splat(0.0)
        for j in range(i):
            y = load(solved, j)
            a, b = a + factors[k, i, j] * y, b + factors[k, i + 1, j] * y
            c, d = c + factors[k, i + 2, j] * y, d + factors[k, i + 3, j] * y
        for j in range(i, min(i + 4, size)):
            y = (load(tiles, tile * size + j) - means[k, j] - a) * scales[k * size + j]
            store(solved, j, y)
            square += y * y
            a, b, c = b + factors[k, j + 1, j] * y, c + factors[k, j + 2, j] * y, d + factors[k, j + 3, j] * y
        if not any_lane(square < limit):
            return splat(math.inf)
    return square
