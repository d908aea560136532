"""From several channels to one."""

import numpy as np

from gmmtex.arrays import Floats, Pixels, slices

RED, BLUE = np.float32(0.299), np.float32(0.114)
BAND_VALUES = 30_000  # a large colour image is never held whole as floats


def to_grey(pixels: Pixels) -> Floats:
    """Luma by ITU-R BT.601, or the mean of channels that are no RGB, as a new float32 array (height, width).

    Equal colours keep their exact value.
    """
    if pixels.shape[2:] != (3,):
        return band_of(pixels, 0, 1)
    grey = np.empty(pixels.shape[:2], np.float32)
    for rows in slices(len(pixels), BAND_VALUES // pixels[0].size + 1):
        red, green, blue = np.moveaxis(pixels[rows].astype(np.float32), -1, 0)
        grey[rows] = green + RED * (red - green) + BLUE * (blue - green)
    return grey


def band_of(pixels: Pixels, band: int, bands: int) -> Floats:
    """The mean of one of `bands` runs of neighbouring channels, as a new float32 array (height, width)."""
    channels = np.atleast_3d(pixels)
    first, last = (edge * channels.shape[2] // bands for edge in (band, band + 1))
    if last - first <= 1:
        return np.array(channels[..., first], np.float32, order="C")
    return np.ascontiguousarray(channels[..., first:last].mean(axis=2, dtype=np.float32))
