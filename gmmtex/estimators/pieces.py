"""What a segmenter trains on: pieces of bounded size, cut from labelled images or patched from examples."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import cycle, zip_longest
from typing import NamedTuple

import numpy as np

from gmmtex.arrays import Indices, Pixels
from gmmtex.datasets.labelled import Labelled
from gmmtex.datasets.mosaics import cells, pieced
from gmmtex.heads.marks import class_counts
from gmmtex.images.image import Image
from gmmtex.images.pixel_format import PixelFormat
from gmmtex.images.tiles import Tile, tiles_of

STEP, MARGIN = 512, 128
PATCHWORK_SIDE, PATCHES, MOST_PATCHWORKS = 512, 12, 20

Marked = tuple[Pixels, Indices]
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
    cuts = _patchworks(data, load, rng) if data.are_examples else _tiles(data, load)
    for place, cut in enumerate(cuts):
        if (marks := cut()[1]).any():
            found.append(Cutting(cut, class_counts(marks, n_classes), marks.size, place))
    counts = np.array([cutting.counts for cutting in found]).reshape(-1, n_classes)
    queues = [
        np.argsort(-own, kind="stable") for own in counts.T[np.argsort(counts.sum(axis=0))] if own.any()
    ]
    return [found[i] for i in dict.fromkeys(i for turn in zip_longest(*queues) for i in turn)]


def _tiles(data: Labelled, load: Load) -> Iterator[Callable[[], Marked]]:
    for index in range(len(data.pictures)):
        for tile in tiles_of(load(index)[1].shape, STEP, MARGIN):
            yield partial(_cut, load, index, tile)


def _cut(load: Load, index: int, tile: Tile) -> Marked:
    image, marks = load(index)
    own = np.zeros_like(marks[tile.outer])
    own[tile.within] = marks[tile.inner]
    return np.ascontiguousarray(image.pixels[tile.outer]), own


def _patchworks(data: Labelled, load: Load, rng: np.random.Generator) -> Iterator[Callable[[], Marked]]:
    """Examples show no borders, and a window across one would look like some third texture.

    So sheets of the classes are stacked and cut into patches, and each patch's stack is shuffled.
    """
    labels = np.array([runs.values[0] for runs in data.labels])
    present = np.unique(labels)
    area = sum(int(runs.lengths[0]) for runs in data.labels) / max(len(present), 1)
    for _ in range(max(1, min(round(area / PATCHWORK_SIDE**2), MOST_PATCHWORKS // max(len(present), 1)))):
        sheets = [_sheet(load, rng.permutation(np.flatnonzero(labels == label)), rng) for label in present]
        channels = max(pixels.shape[2] for pixels, _ in sheets)
        kind = np.result_type(*(pixels for pixels, _ in sheets))
        layers = [np.broadcast_to(p, (*p.shape[:2], channels)).astype(kind, order="C") for p, _ in sheets]
        patches = cells(layers[0].shape, rng.uniform(0, PATCHWORK_SIDE, (PATCHES, 2)))
        for order in rng.permuted(np.tile(np.arange(len(sheets), dtype=np.uint8), (PATCHES, 1)), axis=1).T:
            choice = order[patches]
            pixels, marks = pieced(layers, choice), pieced([marks for _, marks in sheets], choice)
            yield partial(_as_given, pixels[..., 0] if channels == 1 else pixels, marks)


def _as_given(pixels: Pixels, marks: Indices) -> Marked:
    return pixels, marks


def _sheet(load: Load, examples: Indices, rng: np.random.Generator) -> Marked:
    """A square of one class: a crop of one example, or rows of smaller ones. Pixels are (side, side, n)."""
    queue, side = cycle(examples.tolist()), PATCHWORK_SIDE
    pixels, marks = np.zeros((side, side, 1), np.uint8), np.zeros((side, side), np.uint8)
    top = 0
    while top < side:
        left, height = 0, side - top
        while left < side:
            image, own = load(next(queue))
            height, width = min(height, len(own)), min(side - left, own.shape[1])
            row, column = rng.integers(len(own) - height + 1), rng.integers(own.shape[1] - width + 1)
            source, target = (
                np.s_[row : row + height, column : column + width],
                np.s_[top : top + height, left : left + width],
            )
            crop = np.atleast_3d(image.pixels[source])
            pixels = (
                pixels + np.zeros_like(crop[0, 0])
                if crop.shape[2] > pixels.shape[2] or crop.dtype != pixels.dtype
                else pixels
            )
            pixels[target], marks[target] = crop, own[source]
            left += width
        top += height
    return pixels, marks
