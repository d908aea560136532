"""Brightness, contrast and colour: taken out of an image, and described on their own."""

import math

import numpy as np

from gmmtex.arrays import Floats, Pixels
from gmmtex.features.grey import band_of
from gmmtex.features.jets import halve
from gmmtex.features.maps import FeatureMap, Grid
from gmmtex.runtime.compiled import kernel

DARK = 2.0
"""Grey levels added before a ratio or a logarithm, so that noise in the shadows does not rule them."""
COLOUR_SIDE = 128
"""Colour is read from every so many pixels, which leaves about the square of this number."""


@kernel(fastmath={"contract", "reassoc"})
def standardise(grey: Floats) -> tuple[float, float]:
    """Give the image a mean of 0 and a standard deviation of 1, and return those it had. Flat stays flat."""
    values, total, squares = grey.reshape(-1), 0.0, 0.0
    for i in range(len(values)):
        offset = float(values[i]) - float(values[0])
        total, squares = total + offset, squares + offset * offset
    mean = float(values[0]) + total / len(values)
    spread = math.sqrt(max(squares / len(values) - (total / len(values)) ** 2, 0.0))
    gain = 1 / spread if spread else 0.0
    for i in range(len(values)):
        values[i] = (values[i] - mean) * gain
    return mean, spread


def tones(jets: Floats, mean: float, spread: float) -> Floats:
    """Log brightness and log slope (zooms, 2, …), from a standardised image's first jets (zooms, 3, …)."""
    level, x, y = jets.swapaxes(0, 1)
    levels = np.stack([np.maximum(level * spread + mean, 0), np.sqrt(x * x + y * y) * (4 * spread)], axis=1)
    return np.log(levels + DARK)


def chromaticities(pixels: Pixels, zooms: int, bands: int) -> list[FeatureMap]:
    """Each band's log ratio to the second, as log(R/G) and log(B/G). Every other zoom halves the map."""
    if pixels.ndim == 2:
        return [FeatureMap(np.zeros((1, bands - 1), np.float32))] * zooms
    step = max(1, round(math.sqrt(pixels[..., 0].size) / COLOUR_SIDE))
    grid = Grid(*(np.arange(0, side, step) for side in pixels.shape[:2]))
    planes = [band_of(pixels[::step, ::step], band, bands) for band in range(bands)]
    maps: list[FeatureMap] = []
    while len(maps) < zooms:
        planes, grid, step = [halve(plane) for plane in planes], grid.every(2), 2 * step
        logs = np.log(np.maximum([plane.T for plane in planes], 0) + DARK)
        maps += [FeatureMap((np.delete(logs, 1, axis=0) - logs[1]).T, grid, step)] * 2
    return maps[:zooms]
