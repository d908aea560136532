"""From a stored page to the part of it that is texture."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

from gmmtex.arrays import Bools
from gmmtex.errors import InputError, counted
from gmmtex.images.borders import inside_borders
from gmmtex.images.corners import outside_black_corners
from gmmtex.images.filling import filled
from gmmtex.images.image import Box, Image
from gmmtex.images.levels import Levels, kind_of, levels_of, narrowed
from gmmtex.images.outliers import NOWHERE, Places, repair_hot_pixels, without_codes
from gmmtex.images.page import Page, Values, both
from gmmtex.images.preparation import Guess, Preparation


@dataclass(frozen=True)
class Cleaned:
    image: Image
    """Cropped, filled and repaired, but still at its stored size and in the units of `levels`."""
    levels: Levels
    digest: str
    hot: Places
    left_out: str
    guessed: tuple[Guess, ...]
    """The kinds of area that were left out although the file did not mark them."""


def clean(page: Page, preparation: Preparation) -> Cleaned:
    values, valid, kind = page.values, page.valid, kind_of(page.values)
    guessed: list[Guess] = []
    if preparation.clean is False and values.dtype.kind != "f":
        valid = None
    if preparation.allows("codes") and kind != "bytes" and (valid is None or valid.any()):
        marked, valid = valid, without_codes(values, valid)
        guessed += ["codes"] if valid is not marked else []
    values, step = narrowed(values if valid is None else _zeroed(values, valid))
    digest = digest_of(values, valid)
    image = Image(values, valid)
    image = image.crop(preparation.crop.box(*values.shape[:2])) if preparation.crop else image
    image = _filled(image)
    if preparation.allows("borders"):
        shape, image = image.pixels.shape, image.crop(inside_borders(image.pixels))
        guessed += ["borders"] if image.pixels.shape != shape else []
    if preparation.allows("corners") and (valid := outside_black_corners(image.pixels)) is not None:
        image = _filled(replace(image, valid=both(image.valid, valid)))
        guessed.append("corners")
    pixels, hot = (
        repair_hot_pixels(image.pixels) if preparation.allows("hot-pixels") else (image.pixels, NOWHERE)
    )
    image = Image(np.ascontiguousarray(pixels), both(image.valid, None), image.origin)
    left_out = _describe(image, values.shape, len(hot[0]))
    levels = levels_of(pixels, kind, step, tagged_as_bands=page.tagged_as_bands)
    return Cleaned(image, levels, digest, hot, left_out, tuple(guessed))


def digest_of(values: Values, valid: Bools | None = None) -> str:
    """A picture's identity, which its file's name and format do not change."""
    digest = hashlib.sha256(f"{values.shape}{values.dtype}".encode())
    digest.update(values.data)
    if valid is not None:
        digest.update(np.packbits(valid).data)
    return digest.hexdigest()


def _zeroed(values: Values, valid: Bools) -> Values:
    return np.where(valid if values.ndim == 2 else valid[..., None], values, values.dtype.type(0))


def _filled(image: Image) -> Image:
    """The part that holds valid pixels, with stand-ins for the others."""
    if image.valid is not None:
        image = image.crop(_bounds(image.valid))
    valid = both(image.valid, None)
    return image if valid is None else Image(filled(image.pixels, valid), valid, image.origin)


def _bounds(valid: Bools) -> Box:
    rows, columns = np.flatnonzero(valid.any(axis=1)).tolist(), np.flatnonzero(valid.any(axis=0)).tolist()
    if not rows:
        raise InputError("all of its pixels are transparent, NaN or marked as missing; export it again")
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def _describe(image: Image, stored: tuple[int, ...], hot: int) -> str:
    rows, columns = image.box
    edges = [
        (rows.start, "row", "top"),
        (stored[0] - rows.stop, "row", "bottom"),
        (columns.start, "column", "left"),
        (stored[1] - columns.stop, "column", "right"),
    ]
    parts = [", ".join(f"{counted(lines, noun)} at the {edge}" for lines, noun, edge in edges if lines)]
    if image.valid is not None:
        parts.append(counted(int(np.count_nonzero(~image.valid)), "pixel") + " without data")
    return "; ".join(filter(None, [*parts, counted(hot, "hot pixel") if hot else ""]))
