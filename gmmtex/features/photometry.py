"""Brightness, contrast and colour: taken out of an image, and described on their own."""

import math

import numpy as np

from gmmtex.arrays import Floats, Pixels
from gmmtex.features.jets import halve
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
    """Descriptors (points, 2), log brightness and log slope, from a standardised image's jets."""
    levels = np.stack([np.maximum(jets[0] * spread + mean, 0), np.hypot(jets[1], jets[2]) * (4 * spread)])
    return np.log(levels + DARK).T


def chromaticities(region: Pixels, zooms: int) -> list[Floats]:
    """Descriptors (points, 2), log(R/G) and log(B/G). Every second zoom averages over twice the distance."""
    if region.ndim == 2:
        return [np.zeros((1, 2), np.float32)] * zooms
    step = max(1, round(math.sqrt(region.size / 3) / COLOUR_SIDE))
    planes = np.array(np.moveaxis(region[::step, ::step], -1, 0), np.float32, order="C")
    described: list[Floats] = []
    while len(described) < zooms:
        planes = np.stack([halve(plane) for plane in planes])
        logs = np.log(np.maximum(planes, 0) + DARK).reshape(3, -1)
        described += [(logs[::2] - logs[1]).T] * 2
    return described[:zooms]
