"""What a segmenter trains on: pieces of bounded size, cut from labelled images or patched from examples."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import cycle, zip_longest
from typing import NamedTuple

import numpy as np

from gmmtex.arrays import Indices, Pixels
from gmmtex.datasets.labelled import Labelled
from gmmtex.datasets.mosaics import cells, pieced
from gmmtex.heads.segment.marks import class_counts
from gmmtex.images.image import Image
from gmmtex.images.pixel_format import PixelFormat
from gmmtex.images.tiles import Tile, tiles_of

STEP, MARGIN = 512, 128
SIDE, PATCHES, MOST_PATCHWORKS = 512, 12, 20
EXPOSURE = 0.15
"""Examples are photographs of their own, so a patchwork's brightness varies by up to this share."""

Marked = tuple[Pixels, Indices]
Cuts = Iterator[tuple[Callable[[], Marked], Indices]]
"""How to read each piece, and its marks."""
Load = Callable[[int], tuple[Image, Indices]]


class Cutting(NamedTuple):
    cut: Callable[[], Marked]
    """Reads the pixels and their marks."""
    counts: Indices
    """Marks of each class."""
    area: int
    place: int
    """Cuttings of one image follow each other in this order."""


def cuttings(data: Labelled, pixel_format: PixelFormat, rng: np.random.Generator) -> list[Cutting]:
    """All that holds marks. The classes take turns, the rarest first, so that the first few show them all."""
    load = lru_cache(maxsize=1)(partial(data.marked, pixel_format=pixel_format))
    found, n_classes = [], len(data.classes.names)
    cuts = _patchworks(data, load, rng) if data.are_examples else _tiles(data, pixel_format, load)
    for place, (cut, marks) in enumerate(cuts):
        if marks.any():
            found.append(Cutting(cut, class_counts(marks, n_classes), marks.size, place))
    counts = np.array([cutting.counts for cutting in found]).reshape(-1, n_classes)
    queues = [
        np.argsort(-own, kind="stable") for own in counts.T[np.argsort(counts.sum(axis=0))] if own.any()
    ]
    return [found[i] for i in dict.fromkeys(i for turn in zip_longest(*queues) for i in turn)]


def cut_in_turn(chosen: Sequence[Cutting]) -> list[Marked]:
    """Their pixels and marks. They are cut image by image, so that none is read twice."""
    cuts = {cutting.place: cutting.cut() for cutting in sorted(chosen, key=lambda cutting: cutting.place)}
    return [cuts[cutting.place] for cutting in chosen]


def _tiles(data: Labelled, pixel_format: PixelFormat, load: Load) -> Cuts:
    for index in range(len(data.pictures)):
        marks = data.marks(index, pixel_format)
        for tile in tiles_of(marks.shape, STEP, MARGIN):
            yield partial(_cut, load, index, tile), _inner(marks, tile)


def _cut(load: Load, index: int, tile: Tile) -> Marked:
    image, marks = load(index)
    return np.ascontiguousarray(image.pixels[tile.outer]), _inner(marks, tile)


def _inner(marks: Indices, tile: Tile) -> Indices:
    own = np.zeros_like(marks[tile.outer])
    own[tile.within] = marks[tile.inner]
    return own


def _patchworks(data: Labelled, load: Load, rng: np.random.Generator) -> Cuts:
    """Examples show no borders, and a window across one would look like some third texture.

    So a sheet of each class is stacked and cut into patches, and each patch's stack is shuffled.
    """
    labels = np.array([runs.values[0] for runs in data.labels])
    present = np.unique(labels)
    sheets_each = sum(int(runs.lengths[0]) for runs in data.labels) / len(present) / SIDE**2
    for _ in range(max(1, min(round(sheets_each), MOST_PATCHWORKS // len(present)))):
        sheets = [_sheet(load, rng.permutation(np.flatnonzero(labels == label)), rng) for label in present]
        layers = [np.ascontiguousarray(layer) for layer in np.broadcast_arrays(*(own for own, _ in sheets))]
        patches = cells((SIDE, SIDE), rng.uniform(0, SIDE, (PATCHES, 2)))
        for order in rng.permuted(np.tile(np.arange(len(sheets), dtype=np.uint8), (PATCHES, 1)), axis=1).T:
            choice = order.take(patches)
            pixels, marks = pieced(layers, choice), pieced([marks for _, marks in sheets], choice)
            pixels *= rng.uniform(1 - EXPOSURE, 1 + EXPOSURE)
            yield partial(_as_given, pixels[..., 0] if pixels.shape[2] == 1 else pixels, marks), marks


def _as_given(pixels: Pixels, marks: Indices) -> Marked:
    return pixels, marks


def _sheet(load: Load, examples: Indices, rng: np.random.Generator) -> Marked:
    """A square of one class: a crop of one example, or rows of smaller ones. Pixels are (SIDE, SIDE, n)."""
    pixels, marks = np.zeros((SIDE, SIDE, 1), np.float32), np.zeros((SIDE, SIDE), np.uint8)
    queue, top = cycle(examples.tolist()), 0
    while top < SIDE:
        left, height = 0, SIDE - top
        while left < SIDE:
            image, own = load(next(queue))
            height, width = min(height, len(own)), min(SIDE - left, own.shape[1])
            row, column = rng.integers(len(own) - height + 1), rng.integers(own.shape[1] - width + 1)
            source = np.s_[row : row + height, column : column + width]
            target = np.s_[top : top + height, left : left + width]
            crop = np.atleast_3d(image.pixels[source])
            if crop.shape[2] > pixels.shape[2]:
                pixels = pixels.repeat(crop.shape[2], axis=2)
            pixels[target], marks[target] = crop, own[source]
            left += width
        top += height
    return pixels, marks
