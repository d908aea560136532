"""Expectation–maximisation with full covariances, from a k-means start."""

import math
from itertools import pairwise
from typing import Literal

import numpy as np
from pydantic import Field

from gmmtex.arrays import Floats, Indices
from gmmtex.mixtures.e_step import e_step
from gmmtex.mixtures.kmeans import LLOYD_ITERATIONS, draw_centres, lloyd, ordered_centres
from gmmtex.mixtures.m_step import factorise, m_step, moments, workspace
from gmmtex.mixtures.point_tiles import order_by, tile_points
from gmmtex.mixtures.separate import Parameters, SeparateFit
from gmmtex.runtime.compiled import kernel


class Em(SeparateFit):
    """EM with the steps and the stopping rule of scikit-learn's `GaussianMixture`."""

    start: Literal["k-means++", "ordered"] = "k-means++"
    """Where k-means begins: at seeded draws, or at equal groups along the first coordinate."""
    tolerance: float = Field(default=1e-3, ge=0)
    """The change in the mean log-likelihood below which EM stops."""
    max_iterations: int = Field(default=100, ge=0, le=1_000_000)

    def _fit_all(self, points: Floats, bounds: Indices, seeds: Indices, out: Parameters) -> int:
        if self.start == "ordered":
            out[1][:] = [ordered_centres(points[low:high], self.components) for low, high in pairwise(bounds)]
        draws = self.start == "k-means++"
        # One component has every share, so its first M step is final.
        rule = self.tolerance, self.max_iterations if self.components > 1 else 0
        return _fit_all(points, bounds, seeds, draws, self.shrinkage, self.regularisation, *rule, out)


@kernel
def _fit_all(
    points: Floats,
    bounds: Indices,
    seeds: Indices,
    draws: bool,
    shrinkage: float,
    regularisation: float,
    tolerance: float,
    max_iterations: int,
    out: Parameters,
) -> int:
    """Without `draws`, k-means begins at the means that `out` already holds."""
    n_sets, components, size = out[1].shape
    work, factors, overall = workspace(size), np.zeros((components, size + 3, size)), np.zeros((size, size))
    repairs = 0
    for row in range(n_sets):
        own = points[bounds[row] : bounds[row + 1]]
        mixture = weights, means, covariances = out[0][row], out[1][row], out[2][row]
        labels = np.zeros(len(own), np.int64)
        if components > 1:
            tiles, present = tile_points(own, np.arange(len(own)))
            if draws:
                draw_centres(own, tiles, present, seeds[row], means)
            labels, _ = lloyd(own, tiles, present, means, np.int64(LLOYD_ITERATIONS))
        order = order_by(labels, components)
        tiles, present = tile_points(own, order)
        shares = np.zeros((components, len(present)))
        for place in range(len(own)):
            shares[labels[order[place]], place] = 1
        if shrinkage:
            moments(tiles, present, means[0], overall, work)
        previous, converged = -math.inf, False
        for iteration in range(max_iterations + 1):
            last = converged or iteration == max_iterations
            repaired = m_step(tiles, shares, overall, shrinkage, regularisation, mixture, work)
            repaired |= factorise(covariances, factors, last)
            if last:
                repairs += repaired
                break
            likelihood = e_step(tiles, present, weights, means, factors, shares) / len(own)
            converged, previous = abs(likelihood - previous) < tolerance, likelihood
    return repairs
