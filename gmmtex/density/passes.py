"""The two passes between points and a product grid. Each point touches only the units near it.

Positions and widths are in units of the grid's spacing, as in `nearby_shares`.
"""

import math

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.compiled import kernel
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
    return _collect(positions, widths, _windows(widths), rule, _as_cube(weights))


def _windows(widths: Floats) -> Indices:
    return 2 * np.ceil(REACH * widths).astype(np.int64) + 1


def _as_cube(grid: Floats) -> Floats:
    """Leading axes of length one let the same kernels serve one, two and three dimensions."""
    return grid.reshape((1,) * (3 - grid.ndim) + grid.shape)


@kernel(inline="always")
def _gifts(position: float, n_units: int, width: float, rule: int, gifts: Floats) -> tuple[int, int]:
    """What a point gives along one axis: the first unit, and how many of `gifts` were filled."""
    nearest = int(min(max(position, 0.0), n_units - 1.0))
    offset = position - nearest - 0.5
    if rule == MID_SIDE:
        unit = 1 / (math.sqrt(2) * width)
        mid, side = math.erf(unit / 2), (math.erf(unit) - math.erf(unit / 2)) / 2
        neighbour = min(max(nearest + (1 if offset > 0 else -1), 0), n_units - 1)
        gifts[0], gifts[1] = (side, mid) if neighbour < nearest else (mid, side)
        return min(nearest, neighbour), 1 + abs(neighbour - nearest)
    first, count = nearby_shares(position, n_units, width, gifts)
    if rule == DENSITIES:
        density = math.exp(-0.5 * (offset / width) ** 2) / (math.sqrt(2 * math.pi) * width)
        scale = density / gifts[nearest - first]
        for index in range(count):
            gifts[index] *= scale
    return first, count


@kernel(fastmath={"contract"})
def _spread(
    positions: Floats, amounts: Floats, widths: Floats, windows: Indices, rule: int, mass: Floats
) -> None:
    last, n_units, flat = len(widths) - 1, mass.shape[2], mass.reshape(-1)
    planes = np.ones(windows[max(last - 2, 0)])
    rows, columns = np.ones(windows[max(last - 1, 0)]), np.ones(windows[last])
    plane, n_planes, row, n_rows = 0, 1, 0, 1
    for point in range(len(positions)):
        if last > 1:
            plane, n_planes = _gifts(positions[point, 0], n_units, widths[0], rule, planes)
        if last > 0:
            row, n_rows = _gifts(positions[point, last - 1], n_units, widths[last - 1], rule, rows)
        column, n_columns = _gifts(positions[point, last], n_units, widths[last], rule, columns)
        for i in range(n_planes):
            for j in range(n_rows):
                amount = amounts[point] * planes[i] * rows[j]
                # Unsigned indices spare numba its test for negative ones, so the loop is vectorised.
                start = np.uint64(((plane + i) * n_units + row + j) * n_units + column)
                for k in range(np.uint64(n_columns)):
                    flat[start + k] += amount * columns[k]


@kernel(fastmath={"contract", "reassoc"})
def _collect(positions: Floats, widths: Floats, windows: Indices, rule: int, weights: Floats) -> Floats:
    last, n_units, flat = len(widths) - 1, weights.shape[2], weights.reshape(-1)
    planes = np.ones(windows[max(last - 2, 0)])
    rows, columns = np.ones(windows[max(last - 1, 0)]), np.ones(windows[last])
    plane, n_planes, row, n_rows = 0, 1, 0, 1
    totals = np.zeros(len(positions))
    for point in range(len(positions)):
        if last > 1:
            plane, n_planes = _gifts(positions[point, 0], n_units, widths[0], rule, planes)
        if last > 0:
            row, n_rows = _gifts(positions[point, last - 1], n_units, widths[last - 1], rule, rows)
        column, n_columns = _gifts(positions[point, last], n_units, widths[last], rule, columns)
        for i in range(n_planes):
            for j in range(n_rows):
                start, total = np.uint64(((plane + i) * n_units + row + j) * n_units + column), 0.0
                for k in range(np.uint64(n_columns)):
                    total += flat[start + k] * columns[k]
                totals[point] += total * planes[i] * rows[j]
    return totals
