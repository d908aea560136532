"""Where the grid lies, and how samples are read onto it block by block."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gmmtex.arrays import Bools, Floats, slices
from gmmtex.errors import InputError

logger = logging.getLogger(__name__)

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
            covered = self._covers(positions)
            if covered.all():
                yield positions, positions[:0]
            else:
                on_grid = np.asarray(covered.all(axis=1))
                yield positions.compress(on_grid, axis=0), positions.compress(~on_grid, axis=0)

    def _covers(self, positions: Floats) -> Bools:
        # The slack keeps a sample at `high` on the grid, however its position was rounded.
        return (positions >= 0) & (positions <= self.n_units * (1 + 1e-12))


def sorted_glimpse(points: Floats) -> Floats:
    """Each axis of at most `BLOCK` points in ascending order, as (n, m). The same points every time."""
    if len(points) > BLOCK:
        points = points[np.random.default_rng(0).choice(len(points), BLOCK, replace=False)]
    return np.sort(points.T.astype(np.float64, order="C"))


def around_bulk(glimpse: Floats, extremes: Floats, n_units: int) -> Layout:
    """A grid from each axis's least value to its greatest (`extremes`, (n, 2)), short of far outliers."""
    with np.errstate(over="ignore", invalid="ignore"):
        ends = [_ends(*axis, FENCES[len(glimpse)]) for axis in zip(glimpse, extremes, strict=True)]
    low, high = np.array(ends).T
    return Layout(low, high, n_units)


def warn_if_coarse(layout: Layout, glimpse: Floats) -> None:
    """Say so if a fine grid still lumps the data together, as it does with tight clusters far apart."""
    for axis, values in enumerate(map(_distinct, glimpse)):
        quarter = len(values) // 4
        if min(quarter, layout.n_units) < 20:
            continue
        if np.any(values[quarter:] - layout.spacing[axis] < values[:-quarter]):
            logger.warning(
                f"On axis {axis}, a quarter of the distinct values lie within one grid spacing, "
                f"{layout.spacing[axis]:.3g}. For more detail, give more components or narrower bounds."
            )


def _ends(values: Floats, extremes: Floats, fence: float) -> tuple[float, float]:
    # One value that fills much of the data, such as a code for "missing", must not set the scale.
    pairs = _quartiles(values), _quartiles(_distinct(values))
    lower, upper = min(pairs, key=lambda pair: pair[1] - pair[0]) if pairs[0][0] < pairs[0][1] else pairs[1]
    values = np.concatenate([extremes[:1], values, extremes[1:]])
    reach = fence * (upper - lower)
    near = values[(values >= lower - reach) & (values <= upper + reach)]
    margin = 0 if near[0] < near[-1] else 1e-6 * (abs(near[0]) or 1)
    return near[0] - margin, near[-1] + margin


def _distinct(ascending: Floats) -> Floats:
    return ascending[np.append(True, ascending[1:] > ascending[:-1])]


def _quartiles(ascending: Floats) -> tuple[float, float]:
    quarter = len(ascending) // 4
    return ascending[quarter], ascending[-1 - quarter]
