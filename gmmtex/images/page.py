"""One picture's values as they are stored, and the ways in which channels can say the same thing."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gmmtex.arrays import Bools
from gmmtex.errors import InputError
from gmmtex.limits import IMAGE_PIXELS

Values = NDArray[Any]
"""(height, width) or (height, width, channels), of any type of number and in any units."""

TOO_MANY_PIXELS = f"it has more than {IMAGE_PIXELS // 10**6} megapixels; crop it or scale it down"


@dataclass(frozen=True)
class Page:
    values: Values
    """Upright and without alpha. RGB with equal channels is grey."""
    valid: Bools | None = None
    """False where the source says that there is nothing: transparent, NaN, or its no-data value."""
    palette: Values | None = None
    """The RGB colour of each index, if `values` are indices."""
    tagged_as_bands: bool = False
    """Whether the source says that its several channels are not red, green and blue."""


def check_area(height: int, width: int) -> None:
    if height * width > IMAGE_PIXELS:
        raise InputError(TOO_MANY_PIXELS)


def page_of(values: Values, *, alpha: bool = False, missing: Bools | None = None) -> Page:
    """`alpha` says that the last channel is opacity. Otherwise it is so only if it looks like a mask."""
    values = values[..., None] if values.ndim == 2 else values
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    valid = None if missing is None else np.asarray(~np.atleast_3d(missing).any(axis=2))
    if alpha or (values.shape[2] in (2, 4) and _is_mask(values[..., -1])):
        values, opacity = values[..., :-1], values[..., -1]
        # Some programs leave the whole channel at zero to mean opaque.
        valid = both(valid, opacity > 0) if opacity.any() else valid
    if values.dtype.kind == "f":
        valid = both(valid, np.asarray(np.isfinite(values).all(axis=2)))
    if values.shape[2] == 1 or (values.shape[2] == 3 and _is_grey(values[:1]) and _is_grey(values)):
        values = values[..., 0]  # one row has settled most colour images
    return Page(np.ascontiguousarray(values), both(valid, None))


def both(first: Bools | None, second: Bools | None) -> Bools | None:
    """The pixels that are valid in both, with None for all."""
    valid = first if second is None else second if first is None else first & second
    return None if valid is None or valid.all() else valid


def upright(values: Values, orientation: object) -> Values:
    """The values turned as an EXIF or TIFF orientation, 1 to 8, asks."""
    values = values.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else values
    values = values[::-1] if orientation in (3, 4, 7, 8) else values
    return values[:, ::-1] if orientation in (2, 3, 6, 7) else values


def _is_mask(channel: Values) -> bool:
    peak = channel.max()
    at_peak = np.count_nonzero(channel == peak)
    if peak > 0 and at_peak == channel.size:
        return True
    return bool(peak in (1, 255, 65535) and at_peak >= 0.75 * np.count_nonzero(channel))


def _is_grey(values: Values) -> bool:
    has_nan = values.dtype.kind == "f"
    return all(np.array_equal(values[..., 0], values[..., c], equal_nan=has_nan) for c in (1, 2))
