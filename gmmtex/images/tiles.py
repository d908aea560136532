"""Overlapping tiles, so that a large image needs no more working memory than a small one."""

from itertools import product
from typing import NamedTuple

from gmmtex.images.image import Box


class Tile(NamedTuple):
    outer: Box
    """What is read. It starts at a multiple of the step, so grids of points agree between tiles."""
    inner: Box
    """What it answers for. The inner boxes cover the image once."""

    @property
    def within(self) -> Box:
        """The inner box, counted from the outer one's corner."""
        rows, columns = (
            slice(inner.start - outer.start, inner.stop - outer.start)
            for inner, outer in zip(self.inner, self.outer, strict=True)
        )
        return rows, columns


def tiles_of(shape: tuple[int, ...], step: int, margin: int) -> list[Tile]:
    """Tiles of at most `step + 2 * margin` pixels each way. Inner edges have `margin` pixels of context."""

    def spans(length: int) -> list[tuple[slice, slice]]:
        starts = range(0, max(length - 2 * margin, 1), step)
        edges = [0, *(start + margin for start in starts[1:]), length]
        return [
            (slice(start, min(start + step + 2 * margin, length)), slice(edges[i], edges[i + 1]))
            for i, start in enumerate(starts)
        ]

    return [
        Tile((rows[0], columns[0]), (rows[1], columns[1]))
        for rows, columns in product(spans(shape[0]), spans(shape[1]))
    ]
