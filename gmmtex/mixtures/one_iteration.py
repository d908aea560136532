"""The one-iteration fit for descriptors: one soft assignment to a grid, then one M step."""

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.mixtures.grid_assignment import nearby_responsibilities
from gmmtex.mixtures.m_step import factorise, m_step, moments, workspace
from gmmtex.mixtures.point_tiles import tile_points
from gmmtex.mixtures.separate import JoinedSets, Parameters, SeparateFit
from gmmtex.runtime.compiled import kernel, subroutine

REACH = 10
"""Units on each side that share a point; further ones would get less than 1e-20 of it."""


class OneIteration(SeparateFit):
    """K centres at low + (i + ½)r along the first coordinate, with r = (high − low) / K and σ = r.

    It uses no random numbers, and its components come in the order of the grid.
    """

    def _fit_all(self, sets: JoinedSets, seeds: Indices, out: Parameters) -> int:
        return _fit_all(sets, self.shrinkage, self.regularisation or 0.0, out)


@kernel
def _fit_all(sets: JoinedSets, shrinkage: float, regularisation: float, out: Parameters) -> int:
    n_sets, components, size = out[1].shape
    work, factors, overall = workspace(size), np.zeros((components, size, size)), np.zeros((size, size))
    repairs, diagonal = 0, np.zeros(size)
    for row in range(n_sets):
        low, high = sets.bounds[row], sets.bounds[row + 1]
        own, diagonal[:] = sets.points[low:high], regularisation
        mixture = out[0][row], out[1][row], out[2][row]
        tiles, masses = tile_points(own, sets.masses[low:high], np.arange(len(own)))
        responsibilities = np.zeros((components, len(masses)))
        _assign_along_grid(own, masses, responsibilities)
        if shrinkage:
            moments(tiles, masses, mixture[1][0], overall, work)
        repaired = m_step(tiles, responsibilities, overall, shrinkage, diagonal, mixture, work)
        repairs += factorise(mixture[2], factors, np.bool_(True)) | repaired
    return repairs


@subroutine
def _assign_along_grid(points: Floats, weights: Floats, responsibilities: Floats) -> None:
    components, nearby = len(responsibilities), np.zeros(2 * REACH + 1)
    low = high = points[0, 0]
    for point in range(len(points)):
        low, high = min(low, points[point, 0]), max(high, points[point, 0])
    for point in range(len(points)):
        fraction = (points[point, 0] - low) / (high - low) if high > low else 0.5
        first, count = nearby_responsibilities(fraction * components, components, 1.0, nearby)
        for unit in range(count):
            responsibilities[first + unit, point] = weights[point] * nearby[unit]
