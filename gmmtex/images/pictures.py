"""A first look at every image, so that bad ones are named before any long work starts."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import cv2
import numpy as np

from gmmtex.arrays import Pixels, chunks
from gmmtex.errors import InputError, counted, listed
from gmmtex.images.cleaning import Cleaned, clean
from gmmtex.images.decoding import Source as Source
from gmmtex.images.decoding import read_pages
from gmmtex.images.display import THUMBNAIL_SIDE, thumbnail
from gmmtex.images.image import Box, Image
from gmmtex.images.levels import Levels
from gmmtex.images.page import Page, Values, check_area
from gmmtex.images.pixel_format import PixelFormat, rescaled
from gmmtex.images.preparation import Guess, Preparation
from gmmtex.runtime.parallel import run_tasks

logger = logging.getLogger(__name__)

KEPT_BYTES = 320 * 10**6  # decoded pixels stay in memory up to this total; the rest are read again


@dataclass(frozen=True)
class Demands:
    """What the pipeline needs of each image, and what to do with one that fails."""

    preparation: Preparation
    regions: Callable[[Pixels], list[Pixels]]
    smallest_side: int
    skip_bad: bool
    pixel_format: PixelFormat | None = None
    """A trained model's, whose channels the images must have."""
    allows_stacks: bool = True
    may_skip: bool = True

    def aligned_with(self, sources: Sized) -> Self:
        """For answers that have no names, and so must be one for each source, or a lone stack's pages."""
        return replace(self, allows_stacks=len(sources) == 1, may_skip=False)


@dataclass(frozen=True)
class Picture:
    """An image, or a page of a stack, that is known to be usable."""

    name: str
    digest: str
    """The identity of its pixels as stored, before any preparation."""
    source: Source
    page: int | None
    """Its position in its stack, from 0."""
    shape: tuple[int, int]
    """Its height and width as stored, upright."""
    box: Box
    """The part of it that `image` covers."""
    left_out: str
    """What does not count, such as "64 rows at the bottom; 5 hot pixels"."""
    levels: Levels
    preparation: Preparation
    kept: Image | None
    sketch: Any
    """What the survey's `sketch` made of its pixels."""
    has_flat_region: bool
    guessed: tuple[Guess, ...] = ()

    @property
    def file_name(self) -> str:
        """Its name without the page's number."""
        return self.name if self.page is None else self.name.rpartition("#")[0]

    def image(self, pixel_format: PixelFormat) -> Image:
        """The prepared image."""
        image = self._prepared()
        try:
            return replace(image, pixels=pixel_format.pixels(image.pixels, self.levels))
        except InputError as error:
            raise InputError(f"{self.name}: {error}.") from None

    def pixels(self) -> Pixels:
        """The prepared pixels, in the format of this picture alone."""
        return self.image(pixel_format_of([self])).pixels

    @property
    def is_as_stored(self) -> bool:
        """Whether `image` is neither cropped nor resized, so that `cut` and `place` would change nothing."""
        sides = tuple(len(range(side)[span]) for side, span in zip(self.shape, self.box, strict=True))
        return sides == self.shape == self.preparation.size(*sides)[::-1]

    def cut(self, labels: Values) -> Values:
        """Labels for the stored picture's pixels, as labels for those of `image`."""
        part = labels[self.box]
        return _nearest(part, self.preparation.size(*part.shape[:2])[::-1])

    def place(self, found: Values, fill: float = 0, *, smooth: bool = False) -> Values:
        """A map over `image`, of any resolution, at the stored size, with `fill` on what was cropped."""
        placed = np.full((*self.shape, *found.shape[2:]), fill, found.dtype)
        shape = placed[self.box].shape[:2]
        placed[self.box] = cv2.resize(found, shape[::-1]) if smooth else _nearest(found, shape)
        return placed

    def thumbnail(self, side: int = THUMBNAIL_SIDE) -> bytes:
        """A small JPEG of the whole picture, with what was left out in pink."""
        if not self.left_out:
            return thumbnail(self._prepared().pixels, None, self.shape, side)
        page, cleaned = self._read()
        counts = np.zeros(self.shape, bool)
        counts[self.box] = True if cleaned.image.valid is None else cleaned.image.valid
        reach = max(self.shape) // 64
        for row, column in np.transpose(cleaned.hot) + cleaned.image.origin:
            counts[max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1] = False
        inside, some = cleaned.image.pixels, (slice(None, None, max(self.shape) // 2048 + 1),) * 2
        values = np.nan_to_num(page.values[some]) / np.float64(self.levels.step or 1)
        values = values.clip(inside.min(), inside.max()).astype(inside.dtype)
        return thumbnail(values, counts[some], self.shape, side)

    def _prepared(self) -> Image:
        return self.kept or _sized(self._read()[1].image, self.preparation)

    def _read(self) -> tuple[Page, Cleaned]:
        name = self.source if isinstance(self.source, Path) else self.name
        try:
            with closing(read_pages(self.source, start=self.page or 0)) as pages:
                page = next(pages, None)
            cleaned = page and clean(page, self.preparation)
        except InputError as error:
            raise InputError(f"{name} was read earlier in this run, but now {error}.") from None
        if not page or not cleaned or cleaned.digest != self.digest:
            raise InputError(f"{name} changed during the run. Run the command again.")
        return page, cleaned


def pixel_format_of(pictures: Sequence[Picture]) -> PixelFormat:
    """What these training images share."""
    pixel_format = PixelFormat.learn([picture.levels for picture in pictures])
    odd = [p.name for p in pictures if p.levels.channels not in (1, 3) or pixel_format.would_garble(p.levels)]
    if odd and not pixel_format.bands:
        raise InputError(f"Most images are grey or RGB, but not {listed(odd)}. Give all the same channels.")
    return pixel_format


Sketch = Callable[[Pixels], Any]


class Unusable(NamedTuple):
    """A source or a page that was left out."""

    place: int
    """How many usable pictures come before it."""
    name: str
    reason: str


class Survey(NamedTuple):
    pictures: list[Picture]
    origins: list[int]
    """Each picture's position among the sources. The pages of a stack share one."""
    unusable: list[Unusable]


def survey(
    named: Sequence[tuple[str, Source]], demands: Demands, *, n_jobs: int | None, sketch: Sketch | None = None
) -> Survey:
    """The usable images, in the order of `named`. `sketch` gets their texture, grey or RGB, from 0 to 255."""
    inspect = partial(_inspect_all, demands, KEPT_BYTES // max(len(named), 1), sketch)
    tasks = chunks(list(with_absolute_paths(named)), 32)
    found = [item for chunk in run_tasks(inspect, tasks, n_jobs=n_jobs, label="reading") for item in chunk]
    pictures, origins, unusable = list[Picture](), list[int](), list[Unusable]()
    for origin, pages in enumerate(found):
        if len(pages) > 1 and not demands.allows_stacks:
            raise InputError(
                f"{named[origin][0]} has {len(pages)} pages, so the answers would not line up with the "
                "images. Give it in a call of its own, or give its pages as arrays."
            )
        for name, page in pages.items():
            if isinstance(page, str):
                unusable.append(Unusable(len(pictures), name, page))
            else:
                pictures.append(page)
                origins.append(origin)
    bad = reasons_of(unusable)
    if bad and not demands.skip_bad:
        lines = [f"  {name}: {reason}" for name, reason in list(bad.items())[:20]]
        remedy = "Mend or remove them, or pass --skip-bad (in a config, dataset.skip_bad) to leave them out."
        if not demands.may_skip or not all(isinstance(source, Path) for _, source in named):  # from Python
            remedy = "Mend or remove them."
        raise InputError("\n".join([f"{counted(len(bad), 'image')} cannot be used:", *lines, remedy]))
    if bad:
        logger.warning("Skipped %s: %s.", counted(len(bad), "unusable image"), listed(list(bad)))
    if flat := [picture.name for picture in pictures if picture.has_flat_region]:
        logger.warning("A flat region, with no texture to describe, is in %s.", listed(flat))
    return Survey(pictures, origins, unusable)


def reasons_of(unusable: Iterable[Unusable]) -> dict[str, str]:
    return {name: reason for _, name, reason in unusable}


def with_absolute_paths(named: Iterable[tuple[str, Source]]) -> Iterator[tuple[str, Source]]:
    """For workers elsewhere, which have another working directory."""
    return ((name, source.absolute() if isinstance(source, Path) else source) for name, source in named)


def _inspect_all(
    demands: Demands, kept_bytes: int, sketch: Sketch | None, chunk: Sequence[tuple[str, Source]]
) -> list[dict[str, Picture | str]]:
    """For each source, its pages by name: each a picture, or what is wrong with it."""
    found: list[dict[str, Picture | str]] = []
    for name, source in chunk:
        pages: list[Picture | str] = []
        room = kept_bytes
        try:
            for page in read_pages(source):
                try:
                    picture = _inspect(name, source, page, demands, sketch)
                except InputError as error:
                    pages.append(str(error))
                    continue
                room -= picture.kept.pixels.nbytes if picture.kept else 0
                pages.append(picture if room >= 0 else replace(picture, kept=None))
        except InputError as error:
            pages = [str(error)]
        names = [name] if len(pages) == 1 else [f"{name}#{number + 1}" for number in range(len(pages))]
        if len(pages) > 1:
            pages = [
                own if isinstance(own, str) else replace(own, name=names[number], page=number)
                for number, own in enumerate(pages)
            ]
        found.append(dict(zip(names, pages, strict=True)))
    return found


def _inspect(name: str, source: Source, page: Page, demands: Demands, sketch: Sketch | None) -> Picture:
    cleaned = clean(page, demands.preparation)
    if demands.pixel_format:
        demands.pixel_format.check(cleaned.levels)
    image = _sized(cleaned.image, demands.preparation)
    regions = demands.regions(image.pixels)
    _check_size(regions[0], demands.smallest_side, cleaned.left_out, is_whole=len(regions) == 1)
    return Picture(
        name=name,
        digest=cleaned.digest,
        source=source,
        page=None,
        shape=page.values.shape[:2],
        box=cleaned.image.box,
        left_out=cleaned.left_out,
        guessed=cleaned.guessed,
        levels=cleaned.levels,
        preparation=demands.preparation,
        kept=image,
        sketch=sketch(_unitless(cleaned)) if sketch else None,
        has_flat_region=any((r[0] == r[0, 0]).all() and (r == r[0, 0]).all() for r in regions),
    )


def _sized(image: Image, preparation: Preparation) -> Image:
    size = preparation.size(*image.pixels.shape[:2])
    check_area(*size)
    return image.resize(size)


def _unitless(cleaned: Cleaned) -> Pixels:
    pixels, levels = cleaned.image.pixels, cleaned.levels
    if pixels.dtype != np.uint8:
        high = levels.high if levels.high > levels.low else levels.low + (float(np.ptp(pixels)) or 1)
        pixels = rescaled(pixels, levels, (levels.low, high))
    return pixels if levels.channels in (1, 3) else pixels.mean(axis=2, dtype=np.float32)


def _nearest(values: Values, shape: Sequence[int]) -> Values:
    rows, columns = (
        (2 * np.arange(n) + 1) * old // (2 * n) for n, old in zip(shape, values.shape, strict=False)
    )
    return values[rows][:, columns]


def _check_size(region: Pixels, side: int, left_out: str, *, is_whole: bool) -> None:
    height, width = region.shape[:2]
    if min(height, width) < side:
        found = f"{'it has' if is_whole else 'its quadrants have'} {width}×{height} pixels"
        found += f" without {left_out}" if left_out else ""
        raise InputError(f"{found}, below the {side}×{side} patch; enlarge it with dataset.scale")
