"""What an image's numbers are: their kind, their range, and whether its channels tell one story."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gmmtex.images.page import Values

Kind = Literal["bytes", "words", "reals"]
"""Unsigned integers of 8 and of 16 bits, and all other numbers."""

SAMPLE_SIDE = 32
UNIT_PEAK = 1.5  # filters overshoot 1 a little
RELATED = 0.3  # the least correlation between the detail of a photograph's channels


@dataclass(frozen=True)
class Levels:
    kind: Kind
    step: float | None
    """For a picture that is held in 8 bits without loss, the stored size of one grey level."""
    low: float
    high: float
    """The range of nearly all of its values, as stored."""
    channels: int
    are_unrelated: bool
    """Whether the detail of its first three channels differs more than that of a photograph's."""
    tagged_as_bands: bool

    @property
    def has_bands(self) -> bool:
        """Whether each channel holds a texture of its own, unlike the red, green and blue of a photograph."""
        return self.channels not in (1, 3) or self.are_unrelated


def kind_of(values: Values) -> Kind:
    if values.dtype == np.uint8 or values.dtype == bool:
        return "bytes"
    return "words" if values.dtype == np.uint16 else "reals"


def narrowed(values: Values) -> tuple[Values, float | None]:
    """The values in 8 bits, and the stored size of a grey level, if that loses nothing."""
    if kind_of(values) == "bytes":
        return (values * np.uint8(255) if values.dtype == bool else values), 1.0
    low, high = float(values.min()), float(values.max())
    is_unit = values.dtype.kind == "f" and high <= UNIT_PEAK
    step = 257.0 if values.dtype == np.uint16 else 1 / 255 if is_unit else 1.0
    if low / step > -1e-3 and high / step < 255.001 and (high / step > 0.999 or low == high == 0):
        for part in sample_of(values), values:  # the sample settles most
            levels = part / np.float32(step)
            if np.abs(levels - (rounded := np.rint(levels))).max() >= 1e-3:
                break
        else:
            return rounded.astype(np.uint8), step
    if values.dtype == np.uint16 or values.dtype == np.float32:
        return values, None
    return values.astype(np.float32 if values.itemsize <= 2 else np.float64), None


def sample_of(values: Values, side: int = SAMPLE_SIDE) -> Values:
    """A view of about `side` by `side` pixels from all over the image."""
    return values[:: len(values) // side | 1, :: values.shape[1] // side | 1]  # odd, as periods seldom are


def levels_of(values: Values, kind: Kind, step: float | None, *, tagged_as_bands: bool) -> Levels:
    channels = math.prod(values.shape[2:])
    are_unrelated = channels >= 3 and _are_unrelated(values[..., :3])
    low, high = 0, 255
    if kind != "bytes":
        low, high = np.percentile(sample_of(values, 128), [0.1, 99.9]) * (step or 1)
    return Levels(kind, step, float(low), float(high), channels, are_unrelated, tagged_as_bands)


def _are_unrelated(values: Values) -> bool:
    if min(values.shape[:2]) < 3:
        return False
    detail = np.subtract(sample_of(values[2:, 2:]), sample_of(values[:-2, :-2]), dtype=float).reshape(-1, 3)
    products = detail.T @ detail
    norms = np.sqrt(products.diagonal())
    return bool(norms.any() and (products <= RELATED * norms * norms[:, None]).any())
