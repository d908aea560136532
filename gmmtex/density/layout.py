"""Where the grid lies, and how samples are read onto it block by block."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gmmtex.arrays import Bools, Floats, slices
from gmmtex.errors import InputError

BLOCK = 32_768
"""Rows converted at a time, and rows looked at to lay the grid out."""

FENCES = {1: 10, 2: 6, 3: 3}
"""Interquartile ranges beyond the quartiles that a grid may cover. Coarser grids can spare fewer units."""

FARTHEST = 1e100
"""Positions are held within this many spacings, so that their squares stay finite."""


@dataclass(frozen=True)
class Layout:
    """`n_units` cells on each axis from `low` to `high`, with a unit at the centre of each."""

    low: Floats
    high: Floats
    n_units: int

    def __post_init__(self) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            if not np.all(np.isfinite(self.spacing) & (self.spacing > 0)):
                raise InputError(
                    f"No grid fits between {self.low} and {self.high}. Give finite bounds with each low "
                    "below its high, or rescale the data."
                )

    @property
    def spacing(self) -> Floats:
        return (self.high - self.low) / self.n_units

    def positions(self, points: Floats, axis: int | slice = slice(None)) -> Floats:
        """(x − low) / spacing in float64, for whole points or for values on one axis."""
        with np.errstate(over="ignore"):
            positions = np.subtract(points, self.low[axis], dtype=np.float64, order="C")
            positions /= self.spacing[axis]
        return np.clip(positions, -FARTHEST, FARTHEST, out=positions)

    def blocks(self, points: Floats) -> Iterator[tuple[Floats, Floats]]:
        """For each block of points, the positions on the grid and those beyond it."""
        for rows in slices(len(points), BLOCK):
            positions = self.positions(points[rows])
            on_grid = self._covers(positions)
            if on_grid.all():
                yield positions, positions[:0]
            else:
                on_grid = on_grid.all(axis=1)
                yield positions.compress(on_grid, axis=0), positions.compress(~on_grid, axis=0)

    def _covers(self, positions: Floats) -> Bools:
        # The slack keeps a sample at `high` on the grid, however its position was rounded.
        return (positions >= 0) & (positions <= self.n_units * (1 + 1e-12))


def sorted_glimpse(points: Floats) -> Floats:
    """Each axis of at most `BLOCK` points in ascending order, as (n, m). The same points every time."""
    if len(points) > BLOCK:
        points = points[np.random.default_rng(0).integers(len(points), size=BLOCK)]
    return np.sort(points.T.astype(np.float64, order="C"))


def around_bulk(glimpse: Floats, extremes: Floats, n_units: int) -> Layout:
    """A grid from each axis's least value to its greatest (`extremes`, (n, 2)), short of far outliers."""
    with np.errstate(over="ignore", invalid="ignore"):
        ends = [_ends(*axis, FENCES[len(glimpse)]) for axis in zip(glimpse, extremes, strict=True)]
    low, high = np.array(ends).T
    return Layout(low, high, n_units)


def _ends(values: Floats, extremes: Floats, fence: float) -> tuple[float, float]:
    lower, upper = _quartiles(values)
    if lower == upper:  # one value holds half the data, so the others must give the scale
        lower, upper = _quartiles(np.unique(values))
    values = np.concatenate([extremes[:1], values, extremes[1:]])
    reach = fence * (upper - lower)
    near = values[(values >= lower - reach) & (values <= upper + reach)]
    margin = 0 if near[0] < near[-1] else 1e-6 * (abs(near[0]) or 1)
    return near[0] - margin, near[-1] + margin


def _quartiles(ascending: Floats) -> tuple[float, float]:
    quarter = len(ascending) // 4
    return ascending[quarter], ascending[-1 - quarter]
