"""Pixels, and which of them count."""

from dataclasses import dataclass
from typing import Self

from gmmtex.arrays import Bools, Pixels

Box = tuple[slice, slice]
"""Rows and columns."""


@dataclass(frozen=True)
class Image:
    pixels: Pixels
    """Finite everywhere: an invalid pixel holds a stand-in from the texture nearby, so filters see no edge."""
    valid: Bools | None = None
    """(height, width), or None if every pixel counts."""
    origin: tuple[int, int] = (0, 0)
    """The row and column of its first pixel in the picture that it was cut from."""

    def crop(self, box: Box) -> Self:
        top, left = (start + (cut.start or 0) for start, cut in zip(self.origin, box, strict=True))
        return type(self)(self.pixels[box], None if self.valid is None else self.valid[box], (top, left))
