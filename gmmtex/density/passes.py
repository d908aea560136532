"""The two passes between points and a product grid. Each point touches only the units near it.

Positions and widths are in units of the grid's spacing, as in `nearby_shares`.
"""

import math

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.compiled import kernel
from gmmtex.lanes import LANES, lane_sum, load, splat
from gmmtex.mixtures.grid_assignment import nearby_shares

SHARES, DENSITIES, MID_SIDE = range(3)
UPDATES = {"em": SHARES, "pooled": DENSITIES, "mid-side": MID_SIDE}
"""What a point gives to each unit near it, by the name that users type."""

REACH = 7
"""Standard deviations within which a unit is near. Beyond, its density is under 3e-11 of its peak."""


def spread(positions: Floats, amounts: Floats, widths: Floats, rule: int, mass: Floats) -> None:
    """Add `amounts[d]` times what point d gives to each unit, to `mass`. `positions` is (m, n)."""
    _spread(positions, amounts, widths, _windows(widths), rule, _as_cube(mass))


def collect(positions: Floats, widths: Floats, rule: int, weights: Floats) -> Floats:
    """For each point, the sum of what it gives to each unit times that unit's weight."""
    windows = _windows(widths)
    if len(widths) > 1:  # whole vectors cover the rows faster than shorter runs of single numbers
        windows[-1] += -windows[-1] % LANES
    return _collect(positions, widths, windows, rule, _as_cube(weights))


def _windows(widths: Floats) -> Indices:
    """The most units near a point on each axis of the cube."""
    sides = [max(math.ceil(REACH * width - 0.5), 1) for width in widths]
    return 2 * np.array([0] * (3 - len(widths)) + sides) + 1


def _as_cube(grid: Floats) -> Floats:
    """Leading axes of length one let the same kernels serve one, two and three dimensions."""
    return grid.reshape((1,) * (3 - grid.ndim) + grid.shape)


@kernel(inline="always")
def _gifts(position: float, n_units: int, width: float, rule: int, gifts: Floats) -> tuple[int, int, float]:
    """What a point gives along one axis: the first unit, how many `gifts` were filled, and their scale."""
    nearest = int(min(max(position, 0.0), n_units - 1.0))
    offset = position - nearest - 0.5
    if rule == MID_SIDE:
        unit = 1 / (math.sqrt(2) * width)
        mid, side = math.erf(unit / 2), (math.erf(unit) - math.erf(unit / 2)) / 2
        neighbour = min(max(nearest + (1 if offset > 0 else -1), 0), n_units - 1)
        gifts[0], gifts[1] = (side, mid) if neighbour < nearest else (mid, side)
        return min(nearest, neighbour), 1 + abs(neighbour - nearest), 1.0
    first, count = nearby_shares(position, n_units, width, gifts)
    if rule == SHARES:
        return first, count, 1.0
    height = math.exp(-0.5 * (offset / width) ** 2)
    return first, count, height / (math.sqrt(2 * math.pi) * width * gifts[nearest - first])


@kernel(fastmath={"contract"})
def _spread(
    positions: Floats, amounts: Floats, widths: Floats, windows: Indices, rule: int, mass: Floats
) -> None:
    last, n_units, flat = len(widths) - 1, mass.shape[2], mass.reshape(-1)
    planes, rows, columns = np.ones(windows[0]), np.ones(windows[1]), np.ones(windows[2])
    plane, n_planes, a, row, n_rows, b = 0, 1, 1.0, 0, 1, 1.0
    for point in range(len(positions)):
        if last > 1:
            plane, n_planes, a = _gifts(positions[point, 0], n_units, widths[0], rule, planes)
        if last > 0:
            row, n_rows, b = _gifts(positions[point, last - 1], n_units, widths[last - 1], rule, rows)
        column, n_columns, c = _gifts(positions[point, last], n_units, widths[last], rule, columns)
        for i in range(n_planes):
            for j in range(n_rows):
                amount = amounts[point] * a * b * c * planes[i] * rows[j]
                # Unsigned indices spare numba its test for negative ones, so the loop is vectorised.
                start = np.uint64(((plane + i) * n_units + row + j) * n_units + column)
                for k in range(np.uint64(n_columns)):
                    flat[start + k] += amount * columns[k]


@kernel(fastmath={"contract"})
def _collect(positions: Floats, widths: Floats, windows: Indices, rule: int, weights: Floats) -> Floats:
    last, n_units, flat = len(widths) - 1, weights.shape[2], weights.reshape(-1)
    planes, rows, columns = np.ones(windows[0]), np.ones(windows[1]), np.ones(windows[2])
    plane, n_planes, a, row, n_rows, b = 0, 1, 1.0, 0, 1, 1.0
    totals = np.empty(len(positions))
    for point in range(len(positions)):
        if last > 1:
            plane, n_planes, a = _gifts(positions[point, 0], n_units, widths[0], rule, planes)
        if last > 0:
            row, n_rows, b = _gifts(positions[point, last - 1], n_units, widths[last - 1], rule, rows)
        column, n_columns, c = _gifts(positions[point, last], n_units, widths[last], rule, columns)
        vectors, total = n_columns // LANES, 0.0
        for k in range(vectors):
            sums = splat(0.0)
            for i in range(n_planes):
                in_plane = splat(0.0)
                for j in range(n_rows):
                    start = np.uint64(((plane + i) * n_units + row + j) * n_units + column)
                    in_plane += rows[j] * load(flat[start:], k)
                sums += planes[i] * in_plane
            total += lane_sum(sums * load(columns, k))
        for i in range(n_planes if n_columns % LANES else 0):
            for j in range(n_rows):
                start = np.uint64(((plane + i) * n_units + row + j) * n_units + column)
                for rest in range(np.uint64(vectors * LANES), np.uint64(n_columns)):
                    total += planes[i] * rows[j] * columns[rest] * flat[start + rest]
        totals[point] = total * a * b * c
    return totals
