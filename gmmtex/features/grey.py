"""Colour to grey."""

import numpy as np

from gmmtex.arrays import Floats, Pixels, slices

RED, BLUE = np.float32(0.299), np.float32(0.114)
BAND_VALUES = 30_000  # a large colour image is never held whole as floats


def to_grey(pixels: Pixels) -> Floats:
    """Luma by ITU-R BT.601, as a new float32 array (height, width). Equal channels keep their exact value."""
    if pixels.ndim == 2:
        return np.array(pixels, np.float32, order="C")
    grey = np.empty(pixels.shape[:2], np.float32)
    for rows in slices(len(pixels), BAND_VALUES // pixels[0].size + 1):
        red, green, blue = np.moveaxis(pixels[rows].astype(np.float32), -1, 0)
        grey[rows] = green + RED * (red - green) + BLUE * (blue - green)
    return grey
