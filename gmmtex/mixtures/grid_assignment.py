"""Equal Gaussians on a one-dimensional grid, and the soft assignment of a point to those near it."""

import math

from gmmtex.arrays import Floats
from gmmtex.runtime.compiled import kernel


@kernel(forceinline=True)
def nearby_responsibilities(
    position: float, n_units: int, width: float, responsibilities: Floats
) -> tuple[int, int]:
    """Share one point among the units nearest to it, in proportion to their densities there.

    Unit i is centred at low + (i + ½)·spacing. `position` is (x − low) / spacing and `width` is σ / spacing.
    At most `len(responsibilities)` units are touched. Returns the first one and their count;
    `responsibilities[:count]` sums to 1, also for a point far outside the grid.
    """
    nearest = int(min(max(position, 0.0), n_units - 1.0))
    count = min(len(responsibilities), n_units)
    first = min(max(nearest - count // 2, 0), n_units - count)
    offset, precision = position - nearest - 0.5, 1 / (width * width)
    decay = math.exp(-precision)
    responsibilities[nearest - first] = total = 1.0
    # From one unit to the next, the density changes by a ratio that itself shrinks by `decay`.
    # The first ratios up and down multiply to `decay` too, so one exponential gives both.
    toward = math.exp((abs(offset) - 0.5) * precision)
    away = decay / max(toward, 1e-300)
    density, ratio = 1.0, toward if offset > 0 else away
    for unit in range(nearest - first + 1, count):
        density *= ratio
        ratio *= decay
        responsibilities[unit] = density
        total += density
    density, ratio = 1.0, away if offset > 0 else toward
    for unit in range(nearest - first - 1, -1, -1):
        density *= ratio
        ratio *= decay
        responsibilities[unit] = density
        total += density
    scale = 1 / total
    for unit in range(count):
        responsibilities[unit] *= scale
    return first, count
