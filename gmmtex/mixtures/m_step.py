"""The M step that the fits share: weights, means and covariances from each component's responsibilities."""

import math

import numpy as np

from gmmtex.arrays import Floats
from gmmtex.mixtures.point_tiles import EMPTY
from gmmtex.mixtures.separate import Parameters
from gmmtex.runtime.compiled import subroutine
from gmmtex.runtime.lanes import any_lane, lane_sum, load, scratch, splat, sqrt, store

RELATIVE = 1e-6
"""The default regularisation, as a part of the variance within components."""
FLAT = 1e-13
"""A spread below this part of the mean is rounding."""
CHUNK = 16
"""Tiles centred at a time, so that their products are read from the processor's cache."""
STRIDE = CHUNK + 1
"""An odd distance between rows keeps them out of one another's cache sets."""
EPSILON = float(np.finfo(np.float64).eps)


@subroutine
def workspace(dimension: int) -> Floats:
    """Room for `moments` and `m_step`, with spare rows for the last block of four."""
    return scratch((dimension + 3) * STRIDE)


@subroutine(_nrt=False)
def m_step(
    tiles: Floats,
    responsibilities: Floats,
    overall: Floats,
    shrinkage: float,
    regularisation: Floats,
    mixture: Parameters,
    work: Floats,
) -> bool:
    """Fill `mixture` from weighted responsibilities (K, points). True if a component is empty or a point.

    Each covariance is (1 − shrinkage)·its own + shrinkage·`overall` + diag(`regularisation`), which is chosen
    here if it is still 0. An empty component becomes a copy of the heaviest and takes half of its weight,
    which leaves the density as it is.
    """
    weights, means, covariances = mixture
    components, dimension = means.shape
    total, degenerate = 0.0, False
    for k in range(components):
        weights[k] = moments(tiles, responsibilities[k], means[k], covariances[k], work)
        total += weights[k]
    for k in range(components):
        weights[k] /= total
    if regularisation[0] == 0:
        _follow_scale(weights, means, covariances, regularisation)
    for k in range(components):
        collapsed = True
        for i in range(dimension):
            collapsed &= math.sqrt(covariances[k, i, i]) <= FLAT * abs(means[k, i])
            for j in range(dimension):
                covariances[k, i, j] = (1 - shrinkage) * covariances[k, i, j] + shrinkage * overall[i, j]
            covariances[k, i, i] += regularisation[i]
        degenerate |= collapsed
    for k in range(components):
        if weights[k] == 0:
            degenerate, heaviest = True, 0
            for other in range(components):
                heaviest = other if weights[other] > weights[heaviest] else heaviest
            weights[k] = weights[heaviest] = weights[heaviest] / 2
            for i in range(dimension):
                means[k, i] = means[heaviest, i]
                for j in range(dimension):
                    covariances[k, i, j] = covariances[heaviest, i, j]
    return degenerate


@subroutine(_nrt=False)
def _follow_scale(weights: Floats, means: Floats, covariances: Floats, regularisation: Floats) -> None:
    """Regularise each coordinate by its variance within components, which far clusters do not inflate.

    Where the components lie on single values, the variance between them stands in. A constant coordinate
    borrows from the widest one, and a constant set from its distance to the origin.
    """
    components, dimension = means.shape
    widest = furthest = 0.0
    for i in range(dimension):
        mean = within = between = 0.0
        for k in range(components):
            mean += weights[k] * means[k, i]
        for k in range(components):
            within += weights[k] * covariances[k, i, i]
            between += weights[k] * (means[k, i] - mean) * (means[k, i] - mean)
        if math.sqrt(within + between) > FLAT * abs(mean):
            regularisation[i] = max(within, RELATIVE * between)
        widest, furthest = max(widest, regularisation[i]), max(furthest, mean * mean)
    for i in range(dimension):
        regularisation[i] = max(RELATIVE * (regularisation[i] or widest or furthest or 1.0), 1e-200)


@subroutine(_nrt=False)
def moments(tiles: Floats, responsibilities: Floats, mean: Floats, covariance: Floats, work: Floats) -> float:
    """Write the weighted mean and covariance, and return the total weight: 0 if it is `EMPTY`."""
    n_tiles, dimension, _ = tiles.shape
    for i in range(dimension):
        store(work, i, splat(0.0))
        for j in range(dimension):
            covariance[i, j] = 0
    counts = splat(0.0)
    for tile in range(n_tiles):
        mass = load(responsibilities, tile)
        if any_lane(mass > 0):
            counts += mass
            for i in range(dimension):
                store(work, i, load(work, i) + mass * load(tiles, tile * dimension + i))
    count = lane_sum(counts)
    if count < EMPTY:
        return 0.0
    for i in range(dimension):
        mean[i] = lane_sum(load(work, i)) / count

    filled = 0
    for tile in range(n_tiles):
        mass = load(responsibilities, tile)
        if any_lane(mass > 0):
            root = sqrt(mass)
            for i in range(dimension):
                store(work, i * STRIDE + filled, root * (load(tiles, tile * dimension + i) - mean[i]))
            filled += 1
        if filled == CHUNK or tile == n_tiles - 1:
            _add_products(work, filled, covariance)
            filled = 0
    scale = 1 / count
    for i in range(dimension):
        for j in range(i + 1):
            covariance[i, j] = covariance[j, i] = covariance[i, j] * scale
    return count


@subroutine(_nrt=False)
def _add_products(rows: Floats, length: int, sums: Floats) -> None:
    """Add the rows' dot products to the lower triangle of `sums`, in blocks of 4×2 that stay in registers."""
    size = len(sums)
    for i in range(0, size, 4):
        for j in range(0, min(i + 4, size), 2):
            a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = splat(0.0)
            for run in range(length):
                x0, x1 = load(rows, j * STRIDE + run), load(rows, (j + 1) * STRIDE + run)
                a, b = load(rows, i * STRIDE + run), load(rows, (i + 1) * STRIDE + run)
                c, d = load(rows, (i + 2) * STRIDE + run), load(rows, (i + 3) * STRIDE + run)
                a0, b0, c0, d0 = a0 + a * x0, b0 + b * x0, c0 + c * x0, d0 + d * x0
                a1, b1, c1, d1 = a1 + a * x1, b1 + b * x1, c1 + c * x1, d1 + d * x1
            block = a0, a1, b0, b1, c0, c1, d0, d1
            for place in range(8):
                row, column = i + place // 2, j + place % 2
                if column <= row < size:
                    sums[row, column] += lane_sum(block[place])


@subroutine(fastmath={"reassoc", "contract"}, _nrt=False)
def factorise(covariances: Floats, factors: Floats, with_margin: bool) -> bool:
    """Write the Cholesky factors. Returns whether a covariance's diagonal had to be raised first.

    At large scales the regularisation vanishes in rounding. The diagonal then grows by the least tried
    part of itself that works. `with_margin` factorises a slightly smaller matrix, so that the covariance
    also passes any other Cholesky routine, whose rounding differs.
    """
    components, size, _ = covariances.shape
    noise, raised = 2 * size * EPSILON, False
    keep = 1 - noise if with_margin else 1.0
    for k in range(components):
        lift, j = noise, 0
        while j < size:
            pivot = keep * covariances[k, j, j]
            for p in range(j):
                pivot -= factors[k, j, p] * factors[k, j, p]
            if pivot <= 0:
                lift, raised, j = 2 * lift, True, 0
                for i in range(size):
                    covariances[k, i, i] += lift * covariances[k, i, i]
                continue
            factors[k, j, j] = math.sqrt(pivot)
            scale = 1 / factors[k, j, j]
            for i in range(j + 1, size):
                entry = covariances[k, i, j]
                for p in range(j):
                    entry -= factors[k, i, p] * factors[k, j, p]
                factors[k, i, j] = entry * scale
            j += 1
    return raised
