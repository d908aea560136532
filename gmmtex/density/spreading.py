"""Spreading points onto a product grid, and collecting from it. A point touches only the units near it.

Positions and widths are in units of the grid's spacing, as in `nearby_responsibilities`.
"""

import math

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.mixtures.grid_assignment import nearby_responsibilities
from gmmtex.runtime.compiled import inlined, kernel
from gmmtex.runtime.lanes import LANES, exp, lane_sum, load, scratch, splat, store

RESPONSIBILITIES, DENSITIES, MID_SIDE = range(3)
UPDATES = {"em": RESPONSIBILITIES, "pooled": DENSITIES, "mid-side": MID_SIDE}
"""What a point gives to each unit near it, by the name that users type."""

REACH = 7
"""Standard deviations within which a unit is near. Beyond, its density is under 3e-11 of its peak."""

Factors = tuple[Floats, Floats, Floats]
_STEPS = np.arange(LANES, dtype=np.float64)


def spread(positions: Floats, amounts: Floats, widths: Floats, rule: int, mass: Floats) -> None:
    """Add `amounts[d]` times what point d gives to each unit, to `mass`. `positions` is (m, n)."""
    _spread(positions, amounts, widths, _windows(widths), rule, _as_cube(mass))


def collect(positions: Floats, widths: Floats, rule: int, weights: Floats) -> Floats:
    """For each point, the sum of what it gives to each unit times that unit's weight."""
    windows = _windows(widths)
    windows[-1] += -windows[-1] % LANES  # whole vectors are faster than shorter runs of single numbers
    return _collect(positions, widths, windows, rule, _as_cube(weights))


def _windows(widths: Floats) -> Indices:
    """The most units near a point on each axis of the cube."""
    sides = [max(math.ceil(REACH * width - 0.5), 1) for width in widths]
    return 2 * np.array([0] * (3 - len(widths)) + sides) + 1


def _as_cube(grid: Floats) -> Floats:
    """Leading axes of length one let the same kernels serve one, two and three dimensions."""
    return grid.reshape((1,) * (3 - grid.ndim) + grid.shape)


@kernel(inline="always")
def _axis_factors(
    position: float, n_units: int, width: float, window: int, rule: int, factors: Floats
) -> tuple[int, int]:
    """What a point gives to at most `window` units on one axis. Returns the first unit and their count."""
    if rule == RESPONSIBILITIES:
        return nearby_responsibilities(position, n_units, width, factors[:window])
    nearest = int(min(max(position, 0.0), n_units - 1.0))
    if rule == MID_SIDE:
        unit = 1 / (math.sqrt(2) * width)
        mid, side = math.erf(unit / 2), (math.erf(unit) - math.erf(unit / 2)) / 2
        neighbour = min(max(nearest + (1 if position > nearest + 0.5 else -1), 0), n_units - 1)
        factors[0], factors[1] = (side, mid) if neighbour < nearest else (mid, side)
        return min(nearest, neighbour), 1 + abs(neighbour - nearest)
    count = min(window, n_units)
    first = min(max(nearest - count // 2, 0), n_units - count)
    for vector in range(-(-count // LANES)):
        offsets = (load(_STEPS, 0) + (first + vector * LANES + 0.5 - position)) * (1 / width)
        store(factors, vector, exp(-0.5 * offsets * offsets) * (1 / (math.sqrt(2 * math.pi) * width)))
    return first, count


@kernel(inline="always")
def _room(windows: Indices) -> Factors:
    """Space for each axis's factors. An axis that the data lacks keeps a single factor of 1."""
    vectors = windows.max() // LANES + 1
    planes, rows, columns = scratch(vectors), scratch(vectors), scratch(vectors)
    planes[0] = rows[0] = 1
    return planes, rows, columns


# Without `_nrt=False`, counting references to the arrays would take longer than the sums.
@inlined
def _box(
    positions: Floats, point: int, n_units: int, widths: Floats, windows: Indices, rule: int, factors: Factors
) -> tuple[int, int, int, int]:
    """Fill one point's factors. Returns the first near unit's flat index, and the three counts."""
    plane, n_planes, row, n_rows = 0, 1, 0, 1
    if len(widths) > 2:
        plane, n_planes = _axis_factors(
            positions[point, -3], n_units, widths[-3], windows[0], rule, factors[0]
        )
    if len(widths) > 1:
        row, n_rows = _axis_factors(positions[point, -2], n_units, widths[-2], windows[1], rule, factors[1])
    column, n_columns = _axis_factors(positions[point, -1], n_units, widths[-1], windows[2], rule, factors[2])
    return (plane * n_units + row) * n_units + column, n_planes, n_rows, n_columns


@kernel(fastmath={"contract"})
def _spread(
    positions: Floats, amounts: Floats, widths: Floats, windows: Indices, rule: int, mass: Floats
) -> None:
    n_units, flat = mass.shape[2], mass.reshape(-1)
    planes, rows, columns = factors = _room(windows)
    for point in range(len(positions)):
        corner, n_planes, n_rows, n_columns = _box(positions, point, n_units, widths, windows, rule, factors)
        for i in range(n_planes):
            for j in range(n_rows):
                amount = amounts[point] * planes[i] * rows[j]
                # Unsigned indices spare numba its test for negative ones, so the loop is vectorised.
                start = np.uint64(corner + (i * n_units + j) * n_units)
                for k in range(np.uint64(n_columns)):
                    flat[start + k] += amount * columns[k]


@kernel(fastmath={"contract"})
def _collect(positions: Floats, widths: Floats, windows: Indices, rule: int, weights: Floats) -> Floats:
    n_units, flat, totals = weights.shape[2], weights.reshape(-1), np.empty(len(positions))
    planes, rows, columns = factors = _room(windows)
    for point in range(len(positions)):
        corner, n_planes, n_rows, n_columns = _box(positions, point, n_units, widths, windows, rule, factors)
        vectors, total = n_columns // LANES, 0.0
        for k in range(vectors):
            sums = splat(0.0)
            for i in range(n_planes):
                in_plane = splat(0.0)
                for j in range(n_rows):
                    start = np.uint64(corner + (i * n_units + j) * n_units)
                    in_plane += rows[j] * load(flat[start:], k)
                sums += planes[i] * in_plane
            total += lane_sum(sums * load(columns, k))
        for i in range(n_planes if n_columns % LANES else 0):
            for j in range(n_rows):
                start = np.uint64(corner + (i * n_units + j) * n_units)
                for rest in range(np.uint64(vectors * LANES), np.uint64(n_columns)):
                    total += planes[i] * rows[j] * columns[rest] * flat[start + rest]
        totals[point] = total
    return totals
