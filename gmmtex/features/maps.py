"""Descriptors that know where in the image they are."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from gmmtex.arrays import Bools, Floats, Indices

GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Grid:
    """Points at every pairing of these pixel rows and columns."""

    rows: Indices
    columns: Indices

    @classmethod
    def even(cls, shape: tuple[int, ...], cells: tuple[int, ...]) -> Self:
        """The centres of so many equal cells, down and across an image of this shape."""
        return cls(*((2 * np.arange(n) + 1) * side // (2 * n) for side, n in zip(shape, cells, strict=False)))

    @classmethod
    def jittered(cls, shape: tuple[int, ...], cells: tuple[int, ...]) -> Self:
        """A point in each cell, at offsets with a flat spectrum, so that no weave beats against the grid."""

        def places(side: int, n: int) -> Indices:
            cell = np.arange(n)
            return ((cell + (0.5 + GOLDEN * cell**2) % 1) * side / n).astype(np.int64)

        return cls(*map(places, shape, cells))

    def every(self, step: int) -> Self:
        return type(self)(self.rows[::step], self.columns[::step])


def cells_of(shape: tuple[int, ...], stride: float) -> tuple[int, ...]:
    """How many cells of about `stride` pixels fit down and across, with at most one to a pixel."""
    return tuple(max(1, int(side / max(stride, 1))) for side in shape[:2])


@dataclass(frozen=True)
class FeatureMap:
    """Descriptors (rows, columns, n) on a grid; or (m, n) with no grid, if they have no place."""

    descriptors: Floats
    grid: Grid | None = None
    scale: float = 1.0
    """About how many pixels a descriptor reaches from its point."""

    @property
    def points(self) -> Floats:
        """The descriptors as a list, (m, n)."""
        return self.descriptors.reshape(-1, self.descriptors.shape[-1], order=self._order)

    def weights(self, area: Floats | Bools | None) -> Floats | None:
        """What a mask or window over the pixels gives each of `points`; None if all count alike."""
        if area is None or self.grid is None:
            return None
        weights = area[np.ix_(self.grid.rows, self.grid.columns)].astype(np.float32).ravel(self._order)
        return None if weights.min() == weights.max() else weights

    @property
    def _order(self) -> Literal["C", "F"]:
        """As the descriptors lie in memory, which spares a copy."""
        return "F" if self.descriptors.flags.fnc else "C"
