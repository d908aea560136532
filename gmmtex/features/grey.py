"""Colour to grey."""

import numpy as np

from gmmtex.arrays import Floats, Pixels

RED, BLUE = np.float32(0.299), np.float32(0.114)


def to_grey(pixels: Pixels) -> Floats:
    """Luma by ITU-R BT.601, as contiguous float32 (height, width). Equal channels keep their exact value."""
    pixels = np.require(pixels, np.float32, ["C", "W"])
    if pixels.ndim == 2:
        return pixels
    red, green, blue = np.moveaxis(pixels, -1, 0)
    return green + RED * (red - green) + BLUE * (blue - green)
