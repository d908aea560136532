"""Label images as paint programs, Fiji and napari save them, read into one table of classes."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from gmmtex.arrays import Indices
from gmmtex.errors import InputError, counted, listed
from gmmtex.images.decoding import Source, read_pages
from gmmtex.images.page import Page, Values
from gmmtex.limits import SEGMENT_CLASSES

logger = logging.getLogger(__name__)

UNLABELLED = -1
WHITE, GREY_STEP = 0xFFFFFF, 0x010101
LEAST_SHADE = 32
"""Grey values below this look black, so they are numbers of classes and no brush has blended them."""


@dataclass(frozen=True)
class Runs:
    """An image of few values, as runs along its rows. Many fit in memory, and are quick to relabel."""

    shape: tuple[int, ...]
    values: Indices
    lengths: Indices

    @classmethod
    def of(cls, image: Indices) -> Self:
        flat = image.reshape(-1)
        starts = np.append(0, np.flatnonzero(flat[1:] != flat[:-1]) + 1)
        return cls(image.shape, flat[starts].astype(np.int64), np.diff(starts, append=len(flat)))

    def image(self) -> Indices:
        """For values from 0 to 255."""
        return np.repeat(self.values.astype(np.uint8), self.lengths).reshape(self.shape)

    def areas(self) -> dict[int, int]:
        values = np.unique(self.values)
        areas = np.bincount(values.searchsorted(self.values), self.lengths).astype(int)
        return dict(zip(values.tolist(), areas.tolist(), strict=True))

    def without(self, values: Sequence[int]) -> Self:
        return replace(self, values=np.where(np.isin(self.values, values), UNLABELLED, self.values))


@dataclass(frozen=True)
class Classes:
    names: list[str]
    values: list[int]
    """What a label image holds for each: the user's own numbers, or else 1, 2, 3 and so on."""
    colours: list[int] | None = None
    """As 0xRRGGBB, if the user's label images told the classes apart by colour."""

    def take(self, kept: Sequence[int]) -> Self:
        colours = self.colours and [self.colours[i] for i in kept]
        return type(self)([self.names[i] for i in kept], [self.values[i] for i in kept], colours)


@dataclass(frozen=True)
class LabelImage:
    """One page, read in each way that it allows."""

    name: str
    numbers: Runs | None
    colours: Runs | None

    @property
    def is_empty(self) -> bool:
        return any(not _labelled(runs) for runs in (self.numbers, self.colours) if runs)


def read_label_images(name: str, source: Source, *, strokes: bool) -> list[LabelImage]:
    """Each page. Transparency is unlabelled; among `strokes`, so are 0, black and a white canvas."""
    try:
        if isinstance(source, Path) and source.suffix.lower() in (".jpg", ".jpeg"):
            raise InputError("JPEG changes the values along every edge; save the labels as PNG or TIFF")
        return [
            _label_image(name, source, number, page, strokes)
            for number, page in enumerate(read_pages(source, indices=True))
        ]
    except InputError as error:
        raise InputError(f"The label image {name} cannot be used: {error}.") from None


def classes_of(images: Sequence[LabelImage]) -> tuple[Classes, list[Runs]]:
    """The classes, and each image as its class counted from 1, with 0 for unlabelled.

    A palette's numbers differ between a paint program's files, and its colours between Fiji's.
    So numbers count if they give fewer classes than colours do, or the very same.
    """
    readings = {}
    for by_colour in False, True:
        runs = [r for image in images if (r := image.colours if by_colour else image.numbers)]
        if len(runs) == len(images):
            keys = np.unique(np.concatenate([np.unique(own.values) for own in runs]))
            readings[by_colour] = keys[keys != UNLABELLED], runs
    if not readings:
        coloured = [image.name for image in images if not image.numbers]
        raise InputError(f"Some label images hold numbers, but {listed(coloured)} colours. Save all alike.")
    by_colour = False not in readings
    if len(readings) == 2 and len(readings[False][0]) >= len(readings[True][0]):
        by_colour = _sorted_areas(readings[False][1]) != _sorted_areas(readings[True][1])
    keys, runs = readings[by_colour]
    if len(keys) > SEGMENT_CLASSES:
        raise InputError(f"The label images hold {_too_many(len(keys))}.")
    _check_binary_masks_agree(images, runs)
    classes = Classes([str(key) for key in keys], keys.tolist())
    if by_colour:
        classes = Classes([f"#{key:06x}" for key in keys], list(range(1, len(keys) + 1)), keys.tolist())
    return classes, [replace(own, values=np.searchsorted(keys, own.values, "right")) for own in runs]


def _check_binary_masks_agree(images: Sequence[LabelImage], runs: Sequence[Runs]) -> None:
    names = {
        frozenset(own.areas()) - {UNLABELLED, 0}: image.name
        for image, own in zip(images, runs, strict=True)
        if 0 in own.values
    }
    one, full = frozenset({1}), frozenset({255})
    if names.keys() - {frozenset()} == {one, full}:
        raise InputError(
            f"{names[one]} holds 0 and 1, but {names[full]} holds 0 and 255. Save all masks alike."
        )


def _sorted_areas(images: Sequence[Runs]) -> list[int]:
    return sorted(sum((Counter(runs.areas()) for runs in images), Counter[int]()).values())


def _label_image(name: str, source: Source, number: int, page: Page, strokes: bool) -> LabelImage:
    numbers = colours = None
    if page.palette is not None:
        shown = next(read_pages(source, start=number))
        numbers, colours = _runs(page.values, shown), _runs(_packed(shown.values), shown)
        if strokes:
            numbers, colours = numbers.without([0]), _without_canvas(colours, WHITE)
            if _labelled(numbers) != _labelled(colours) < page.values.size / 2:
                numbers = None  # the canvas is not the palette's first colour
    else:
        is_grey = page.values.ndim == 2
        codes = _whole(page.values) if is_grey else _packed(page.values)
        runs = _runs(codes, page)
        # An array of numbers comes from a program, and not from a brush.
        is_painted = page.values.dtype == np.uint8 and (isinstance(source, Path) or not is_grey)
        if is_painted and runs.values.max() >= LEAST_SHADE:
            runs = _without_blends(name, runs, page.values, codes)
        if strokes and is_grey and 0.25 < np.mean(codes[::4, ::4] > 0) < 1 and not is_painted:
            logger.warning("%s looks like a whole mask, but 0 is unlabelled. If 0 is a class, add 1.", name)
        if strokes:
            runs = _without_canvas(runs, 255 if is_grey else WHITE) if is_painted else runs.without([0])
        numbers, colours = (runs, _as_greys(runs) if is_painted else None) if is_grey else (None, runs)
    if (count := min(len(own.areas()) for own in (numbers, colours) if own)) > SEGMENT_CLASSES + 1:
        raise InputError(f"it holds {_too_many(count)}")
    return LabelImage(name, numbers, colours)


def _too_many(count: int) -> str:
    return (
        f"{count:,} different values; give each of at most {SEGMENT_CLASSES} classes one value or colour, "
        "and save the labels without the picture"
    )


def _whole(values: Values) -> Indices:
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, nan=UNLABELLED, posinf=UNLABELLED, neginf=UNLABELLED)
        if np.any(values % 1):
            raise InputError("it holds fractions; give each class a whole number")
    return values.view(np.uint8) if values.dtype == bool else values


def _packed(values: Values) -> Indices:
    """Grey or RGB as 0xRRGGBB."""
    if values.shape[2:] not in ((), (3,)):
        raise InputError(f"it has {values.shape[2]} channels; give one value or one colour for each class")
    if values.dtype != np.uint8:
        peak = 65535 if values.max() > 255 else 1 if values.dtype.kind in "bf" and values.max() <= 1 else 255
        values = np.rint(values * (255 / peak)).astype(np.uint8)
    bgra = cv2.cvtColor(values, cv2.COLOR_RGB2BGRA if values.ndim == 3 else cv2.COLOR_GRAY2BGRA)
    bgra[..., 3] = 0
    return bgra.view("<i4")[..., 0]


def _runs(codes: Indices, page: Page) -> Runs:
    runs = Runs.of(codes if page.valid is None else np.where(page.valid, codes, np.int8(UNLABELLED)))
    return replace(runs, values=np.maximum(runs.values, UNLABELLED))


def _as_greys(numbers: Runs) -> Runs:
    return replace(numbers, values=np.maximum(numbers.values * GREY_STEP, UNLABELLED))


def _labelled(runs: Runs) -> int:
    return int(runs.lengths[runs.values != UNLABELLED].sum())


def _without_canvas(runs: Runs, white: int) -> Runs:
    """The canvas is transparent or white if most of the image is, and otherwise black."""
    half = runs.lengths.sum() / 2
    if runs.lengths[runs.values == white].sum() > half:
        return runs.without([white])
    return runs if _labelled(runs) < half else runs.without([0])


def _without_blends(name: str, runs: Runs, values: Values, codes: Indices) -> Runs:
    """A soft brush's shades mostly lie on slopes between other values, or fill no 2×2 pixels."""
    square, areas = np.ones((3, 3), np.uint8), runs.areas()
    between = (cv2.erode(values, square) < values) & (values < cv2.dilate(values, square))
    found, counts = np.unique(codes[np.atleast_3d(between).any(axis=2)], return_counts=True)
    blends = {
        code
        for code, count in zip(found.tolist(), counts, strict=True)
        if 2 * count > areas.get(code, np.inf)
    }
    if not blends:
        return runs
    corner = codes[1:, 1:]
    is_solid = (corner == codes[:-1, 1:]) & (corner == codes[1:, :-1]) & (corner == codes[:-1, :-1])
    if 2 * np.count_nonzero(is_solid) < corner.size:
        raise InputError(f"it holds {_too_many(len(areas))}")
    blends |= areas.keys() - set(np.unique(corner[is_solid]).tolist()) - {UNLABELLED}
    logger.warning("%s has soft edges, in %s. They count as unlabelled.", name, counted(len(blends), "shade"))
    return runs.without(list(blends))
