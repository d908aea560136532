"""The one-iteration fit for descriptors: one soft assignment to a grid, then one M step."""

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.mixtures.grid_assignment import nearby_shares
from gmmtex.mixtures.m_step import factorise, m_step, moments, workspace
from gmmtex.mixtures.point_tiles import tile_points
from gmmtex.mixtures.separate import Parameters, SeparateFit
from gmmtex.runtime.compiled import kernel

REACH = 10
"""Units on each side that share a point; further ones would get less than 1e-20 of it."""


class OneIteration(SeparateFit):
    """K centres at low + (i + ½)r along the first coordinate, with r = (high − low) / K and σ = r.

    It uses no random numbers, and its components come in the order of the grid.
    """

    def _fit_all(self, points: Floats, bounds: Indices, seeds: Indices, out: Parameters) -> int:
        return _fit_all(points, bounds, self.shrinkage, self.regularisation, out)


@kernel
def _fit_all(
    points: Floats, bounds: Indices, shrinkage: float, regularisation: float, out: Parameters
) -> int:
    n_sets, components, size = out[1].shape
    work, factors, overall = workspace(size), np.zeros((components, size, size)), np.zeros((size, size))
    repairs = 0
    for row in range(n_sets):
        own, mixture = points[bounds[row] : bounds[row + 1]], (out[0][row], out[1][row], out[2][row])
        tiles, present = tile_points(own, np.arange(len(own)))
        shares = np.zeros((components, len(present)))
        _share_along_grid(own, shares)
        if shrinkage:
            moments(tiles, present, mixture[1][0], overall, work)
        repaired = m_step(tiles, shares, overall, shrinkage, regularisation, mixture, work)
        repairs += factorise(mixture[2], factors, np.bool_(True)) | repaired
    return repairs


@kernel
def _share_along_grid(points: Floats, shares: Floats) -> None:
    components, nearby = len(shares), np.zeros(2 * REACH + 1)
    if components == 1:
        shares[0, : len(points)].fill(1)
        return
    low = high = points[0, 0]
    for point in range(len(points)):
        low, high = min(low, points[point, 0]), max(high, points[point, 0])
    for point in range(len(points)):
        fraction = (points[point, 0] - low) / (high - low) if high > low else 0.5
        first, count = nearby_shares(fraction * components, components, 1.0, nearby)
        for unit in range(count):
            shares[first + unit, point] = nearby[unit]
