"""Expectation–maximisation with full covariances, from a k-means start."""

import math
from itertools import pairwise
from typing import Literal

import numpy as np
from pydantic import Field

from gmmtex.arrays import Indices
from gmmtex.mixtures.e_step import e_step
from gmmtex.mixtures.kmeans import LLOYD_ITERATIONS, cluster_sets, ordered_centres
from gmmtex.mixtures.m_step import factorise, m_step, moments, workspace
from gmmtex.mixtures.point_tiles import order_by, tile_points
from gmmtex.mixtures.separate import JoinedSets, Parameters, SeparateFit
from gmmtex.runtime.compiled import kernel


class Em(SeparateFit):
    """EM with the steps and the stopping rule of scikit-learn's `GaussianMixture`."""

    start: Literal["k-means++", "ordered"] = "k-means++"
    """Where k-means begins: at seeded draws, or at equal groups along the first coordinate."""
    tolerance: float = Field(default=1e-3, ge=0)
    """The change in the mean log-likelihood below which EM stops."""
    max_iterations: int = Field(default=100, ge=0, le=1_000_000)
    seed: int | None = Field(default=None, ge=0)
    """Chooses the random starts in place of the run's seed, which then chooses only the splits."""

    def seed_in(self, run_seed: int) -> int:
        return run_seed if self.seed is None else self.seed

    def _fit_all(self, sets: JoinedSets, seeds: Indices, out: Parameters) -> int:
        draws = self.start == "k-means++"
        for row, (low, high) in enumerate(() if draws else pairwise(sets.bounds)):
            out[1][row] = ordered_centres(sets.points[low:high], sets.weights[low:high], self.components)
        if self.components == 1:  # it is responsible for every point, so its first M step is final
            labels, iterations = np.zeros(len(sets.points), np.int64), 0
        else:
            labels, iterations = (
                cluster_sets(sets, seeds, draws, LLOYD_ITERATIONS, out[1])[0],
                self.max_iterations,
            )
        return _fit_all(
            sets, labels, self.shrinkage, self.regularisation or 0.0, self.tolerance, iterations, out
        )


@kernel
def _fit_all(
    sets: JoinedSets,
    labels: Indices,
    shrinkage: float,
    regularisation: float,
    tolerance: float,
    max_iterations: int,
    out: Parameters,
) -> int:
    n_sets, components, size = out[1].shape
    work, factors, overall = workspace(size), np.zeros((components, size + 3, size)), np.zeros((size, size))
    repairs, diagonal = 0, np.zeros(size)
    for row in range(n_sets):
        low, high = sets.bounds[row], sets.bounds[row + 1]
        mixture = weights, means, covariances = out[0][row], out[1][row], out[2][row]
        order = order_by(labels[low:high], components)
        tiles, masses = tile_points(sets.points[low:high], sets.masses[low:high], order)
        responsibilities, total = np.zeros((components, len(masses))), 0.0
        for place in range(len(order)):
            responsibilities[labels[low + order[place]], place] = masses[place]
            total += masses[place]
        if shrinkage:
            moments(tiles, masses, means[0], overall, work)
        diagonal[:] = regularisation
        previous, converged = -math.inf, False
        for iteration in range(max_iterations + 1):
            last = converged or iteration == max_iterations
            repaired = m_step(tiles, responsibilities, overall, shrinkage, diagonal, mixture, work)
            repaired |= factorise(covariances, factors, last)
            if last:
                repairs += repaired
                break
            likelihood = e_step(tiles, masses, weights, means, factors, responsibilities) / total
            converged, previous = abs(likelihood - previous) < tolerance, likelihood
    return repairs
