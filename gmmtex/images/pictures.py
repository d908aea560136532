"""A first look at every image, so that bad ones are named before any long work starts."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gmmtex.arrays import Pixels, slices
from gmmtex.errors import InputError, listed
from gmmtex.images.decoding import as_pixels, digest_of, encode, read_image, resized
from gmmtex.images.image import Image
from gmmtex.images.pixel_format import PixelFormat
from gmmtex.images.preparation import Preparation
from gmmtex.runtime.parallel import run_tasks

logger = logging.getLogger(__name__)

KEPT_BYTES = 320 * 10**6  # decoded pixels stay in memory up to this total; the rest are read again
THUMBNAIL = (96, 96)

Source = Path | Pixels


@dataclass(frozen=True)
class Demands:
    """What the pipeline needs of each image, and what to do with one that fails."""

    preparation: Preparation
    regions: Callable[[Pixels], list[Pixels]]
    smallest_side: int
    skip_bad: bool


@dataclass(frozen=True)
class Picture:
    """An image that is known to be usable."""

    name: str
    digest: str
    """The identity of its pixels as stored, before any resizing."""
    source: Source
    kept: Pixels | None
    resize: tuple[int, int] | None
    sketch: Any
    """What the survey's `sketch` made of its pixels."""
    has_flat_region: bool

    def image(self, pixel_format: PixelFormat) -> Image:
        """The prepared image."""
        return Image(self.pixels())

    def pixels(self) -> Pixels:
        """The pixels that the pipeline works on."""
        if self.kept is not None:
            return resized(self.kept, self.resize)
        if not isinstance(self.source, Path):
            return resized(as_pixels(self.source, self.name), self.resize)
        try:
            pixels = read_image(self.source)
        except InputError as error:
            raise InputError(f"{self.source} was read earlier in this run, but now {error}.") from None
        if digest_of(pixels) != self.digest:
            raise InputError(f"{self.source} changed during the run. Run the command again.")
        return resized(pixels, self.resize)

    def thumbnail(self) -> bytes:
        """A small JPEG of the central square."""
        height, width = (pixels := self.pixels()).shape[:2]
        top, left = max(height - width, 0) // 2, max(width - height, 0) // 2
        return encode(resized(pixels[top : top + width, left : left + height], THUMBNAIL), ".jpg")


def pixel_format_of(pictures: Sequence[Picture]) -> PixelFormat:
    """What these training images share."""
    return PixelFormat()


Sketch = Callable[[Pixels], Any]


class Survey(NamedTuple):
    pictures: list[Picture]
    origins: list[int]
    """Each picture's position among the sources. The pages of a stack share one."""
    skipped: dict[str, str]
    """Why each unusable source was left out."""


def survey(
    named: Sequence[tuple[str, Source]], demands: Demands, *, n_jobs: int | None, sketch: Sketch | None = None
) -> Survey:
    """The usable images, in the order of `named`."""
    inspect = partial(_inspect_all, demands, KEPT_BYTES // max(len(named), 1), sketch)
    # Workers elsewhere have another working directory.
    sources = [(name, s.absolute() if isinstance(s, Path) else s) for name, s in named]
    chunks = [sources[rows] for rows in slices(len(sources), min(32, len(sources) // 8 + 1))]
    found = [item for chunk in run_tasks(inspect, chunks, n_jobs=n_jobs, label="reading") for item in chunk]
    pictures = {i: item for i, item in enumerate(found) if isinstance(item, Picture)}
    bad = {named[i][0]: item for i, item in enumerate(found) if isinstance(item, str)}
    if bad and not demands.skip_bad:
        lines = [f"  {name}: {reason}" for name, reason in list(bad.items())[:20]]
        remedy = "Mend or remove them, or pass --skip-bad (in a config, dataset.skip_bad) to leave them out."
        raise InputError("\n".join([f"{len(bad)} image(s) cannot be used:", *lines, remedy]))
    if bad:
        logger.warning("Skipped %d unusable image(s): %s.", len(bad), listed(list(bad)))
    if flat := [picture.name for picture in pictures.values() if picture.has_flat_region]:
        logger.warning("A flat region, with no texture to describe, is in %s.", listed(flat))
    return Survey(list(pictures.values()), list(pictures), bad)


def _inspect_all(
    demands: Demands, kept_bytes: int, sketch: Sketch | None, chunk: Sequence[tuple[str, Source]]
) -> list[Picture | str]:
    found: list[Picture | str] = []
    for name, source in chunk:
        try:
            pixels = read_image(source) if isinstance(source, Path) else as_pixels(source, name)
            regions = demands.regions(resized(pixels, demands.preparation.resize))
            _check_size(regions[0], demands.smallest_side, is_whole=len(regions) == 1)
        except InputError as error:
            found.append(str(error))
            continue
        kept = pixels if pixels.nbytes <= kept_bytes else None
        flat = any(np.all(r[0] == r[0, 0]) and np.all(r == r[0, 0]) for r in regions)
        found.append(
            Picture(
                name,
                digest_of(pixels),
                source,
                kept,
                demands.preparation.resize,
                sketch(pixels) if sketch else None,
                flat,
            )
        )
    return found


def _check_size(region: Pixels, side: int, *, is_whole: bool) -> None:
    height, width = region.shape[:2]
    if min(height, width) < side:
        found = f"{'it has' if is_whole else 'its quadrants have'} {width}×{height} pixels"
        raise InputError(f"{found}, below the {side}×{side} patch; use a smaller patch or dataset.resize")
