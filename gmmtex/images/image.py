"""Pixels, and which of them count."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from gmmtex.arrays import Bools, Pixels

Box = tuple[slice, slice]
"""Rows and columns."""


@dataclass(frozen=True)
class Image:
    pixels: Pixels
    """Finite everywhere: an invalid pixel holds a stand-in from nearby texture, so filters see no edge."""
    valid: Bools | None = None
    """(height, width), or None if every pixel counts."""
    origin: tuple[int, int] = (0, 0)
    """The row and column of its first pixel in the picture that it was cut from."""

    @property
    def box(self) -> Box:
        """Where it lies in that picture, unless it has been resized."""
        (top, left), (height, width) = self.origin, self.pixels.shape[:2]
        return slice(top, top + height), slice(left, left + width)

    def crop(self, box: Box) -> Self:
        top, left = (start + (cut.start or 0) for start, cut in zip(self.origin, box, strict=True))
        return type(self)(self.pixels[box], None if self.valid is None else self.valid[box], (top, left))

    def resize(self, size: tuple[int, int]) -> Self:
        """The image at `size`, (width, height)."""
        valid = None if self.valid is None else resized(self.valid * np.uint8(255), size) > 127
        return type(self)(resized(self.pixels, size), valid, self.origin)


def resized(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    """The pixels at `size`, (width, height)."""
    if pixels.shape[1::-1] == size:
        return pixels
    if pixels.ndim == 3 and pixels.shape[2] > 4:  # more than OpenCV takes at once
        return np.dstack([resized(plane, size) for plane in np.moveaxis(pixels, 2, 0)])
    shrinking = pixels.shape[0] * pixels.shape[1] > size[0] * size[1]
    pixels = pixels.astype(np.float32) if pixels.dtype == np.uint16 else pixels
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)
