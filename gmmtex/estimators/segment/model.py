"""A segmenter's model: an encoder and a head. Training and prediction are written here, once."""

import logging
import threading
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import DTypeLike, NDArray

from gmmtex.arrays import Arrays, Floats, Indices
from gmmtex.config.schema import Config
from gmmtex.datasets.label_images import Classes
from gmmtex.datasets.labelled import Labelled
from gmmtex.errors import InputError, counted, listed
from gmmtex.estimators.encoder import EncoderState
from gmmtex.estimators.model_file import ModelFile, write_model_file
from gmmtex.estimators.segment.encoder import WindowEncoder
from gmmtex.estimators.segment.pieces import cut_in_turn, cuttings
from gmmtex.heads.segment.head import SegmentationHead
from gmmtex.heads.segment.marks import Piece, class_counts
from gmmtex.images.exposure import Exposure
from gmmtex.images.image import Image
from gmmtex.images.pictures import Demands, Picture, pixel_format_of
from gmmtex.images.tiles import Tile, tiles_of
from gmmtex.planes import highest
from gmmtex.runtime.cache import Cache
from gmmtex.runtime.parallel import run_tasks, single_threaded
from gmmtex.runtime.progress import tracked
from gmmtex.runtime.workspace import Workspace

logger = logging.getLogger(__name__)

TASK = "segment"
KEPT_PIXELS = 7 * 10**6
"""Training keeps the windows of so many pixels. Of the rest it keeps only the points that it draws."""
STEP, MARGIN = 1152, 256
"""Of tiles. Every grid of points, the blocks that place borders and the network's windows fit these."""

MOST_SCORES = 16 * (STEP + 2 * MARGIN) ** 2
"""A tile's pixels times the classes. With more, there is memory for one tile at a time."""
_one_tile = threading.Lock()
LOST = (
    "All marks of %s lie on pixels that are left out, such as a border or a scale bar. "
    "To keep those pixels, set dataset.clean to false."
)


class Segmented(NamedTuple):
    labels: Indices
    """At the stored size, each pixel's class counted from 1; or 0 if the pixel does not count."""
    fractions: Floats
    """Each class's share of the pixels that count."""
    probabilities: NDArray[Any] | None
    """(classes, height, width), if they were asked for."""


@dataclass(frozen=True)
class _Summary:
    classes: Classes
    n_images: int
    exposure: Exposure | None = None


@dataclass(frozen=True, repr=False)
class SegmentationModel:
    config: Config
    classes: Classes
    encoder: WindowEncoder
    head: SegmentationHead
    n_images: int
    exposure: Exposure | None

    @classmethod
    def fit(cls, config: Config, data: Labelled, work: Workspace) -> Self:
        """The model of the classes that have marks in `data`."""
        _check_classes(marked := data.marked_classes)
        rng, pixel_format = np.random.default_rng(config.splits.seed), pixel_format_of(data.pictures)
        encoder = WindowEncoder.unfitted(config, pixel_format)
        with single_threaded():
            found = cuttings(data, pixel_format, rng)
            present = np.flatnonzero(sum(cutting.counts for cutting in found)).tolist()
            classes = data.classes.take(present)
            if lost := [name for name in marked if name not in classes.names]:
                logger.warning(LOST, listed(lost))
            _check_classes(classes.names)
            renumbered = np.zeros(256, np.uint8)
            renumbered[np.add(present, 1)] = np.arange(1, len(present) + 1)
            n_kept = max(1, int(np.searchsorted(np.cumsum([c.area for c in found]), KEPT_PIXELS)))
            describe = partial(_describe, encoder, renumbered, work.cache)
            spread = partial(run_tasks, n_jobs=work.n_jobs, local=True)
            kept = list(spread(describe, cut_in_turn(found[:n_kept]), label="describing"))
            encoder = encoder.fitted([views for views, _ in kept], rng)
            pieces = list(spread(partial(_piece, encoder), kept))
            further = sorted(found[n_kept:], key=lambda cutting: cutting.place)
            counts = sum((cutting.counts[present] for cutting in further), np.zeros(len(present), int))
            makers = (
                partial(lambda cut: _piece(encoder, describe(cut)), cutting.cut())
                for cutting in tracked(further, len(further), "sampling")
            )
            head = SegmentationHead.fit(pieces, makers, counts, rng, work.n_jobs)
        return cls(
            config, classes, encoder, head, len(data.pictures), Exposure.of(data.pictures, pixel_format)
        )

    def demands(self, *, skip_bad: bool = False) -> Demands:
        return self.config.demands(skip_bad=skip_bad, pixel_format=self.encoder.state.pixel_format)

    def segment(
        self,
        picture: Picture,
        n_jobs: int | None,
        probabilities: DTypeLike | None = None,
        cache: Cache | None = None,
    ) -> Segmented:
        """`probabilities` is their type: float32, or uint8 for 0 to 255."""
        image, n_classes = picture.image(self.encoder.state.pixel_format), len(self.classes.names)
        image = self.exposure.matched(picture, image) if self.exposure else image
        labels = np.empty(image.pixels.shape[:2], np.uint8)
        planes = None if probabilities is None else np.empty((n_classes, *labels.shape), probabilities)
        tiles = tiles_of(labels.shape, STEP, MARGIN)
        found = run_tasks(
            partial(self._tile, image, probabilities, cache),
            tiles,
            n_jobs=n_jobs,
            label="tiles",
            local=True,
        )
        for tile, (own, odds) in zip(tiles, found, strict=True):
            labels[tile.inner] = own
            if planes is not None:
                planes[:, *tile.inner] = odds
        counts = class_counts(labels, n_classes)
        if not picture.is_as_stored:
            labels = picture.place(labels)
            planes = None if planes is None else np.stack([picture.place(plane) for plane in planes])
        return Segmented(labels, counts / max(counts.sum(), 1), planes)

    def label_image(self, labels: Indices) -> Indices:
        """With the user's own numbers. Pixels that do not count get 0, or a new number if 0 is a class."""
        values = [max(self.classes.values) + 1 if 0 in self.classes.values else 0, *self.classes.values]
        return np.array(values, np.min_scalar_type(max(values)))[labels]

    def write(self, path: Path) -> None:
        states = {
            "summary": _Summary(self.classes, self.n_images, self.exposure),
            "encoder": self.encoder.state,
            "head": self.head,
        }
        write_model_file(path, TASK, self.config.for_model_file(), **states)

    @classmethod
    def read(cls, path: Path) -> Self:
        file = ModelFile.open(path, TASK)
        with file.reading():
            config, summary = file.config(), file.state("summary", _Summary)
            encoder = WindowEncoder.of(config, file.state("encoder", EncoderState))
            head = file.state("head", SegmentationHead)
            return cls(config, summary.classes, encoder, head, summary.n_images, summary.exposure)

    def _tile(
        self, image: Image, kind: DTypeLike | None, cache: Cache | None, tile: Tile
    ) -> tuple[Indices, NDArray[Any] | None]:
        pixels, counts = image.pixels[tile.outer], True if image.valid is None else image.valid[tile.inner]
        n_scores = len(self.classes.names) * pixels.shape[0] * pixels.shape[1]
        with _one_tile if n_scores > MOST_SCORES else nullcontext():
            odds = self.head.probabilities(self.encoder.pool(self.encoder.describe(pixels, cache)))
            odds = odds[:, *tile.within]
            labels = (highest(odds) + 1) * counts
            if kind is None:
                return labels, None
            return labels, (odds * 255 + 0.5 if kind == np.uint8 else odds).astype(kind) * counts

    def __repr__(self) -> str:
        sizes = f"{counted(len(self.classes.names), 'class', 'classes')}, {counted(self.n_images, 'image')}"
        return f"SegmentationModel({sizes}, smoothing: {self.head.smoothing})"


def _check_classes(names: list[str]) -> None:
    if len(names) < 2:
        found = f"only the class {listed(names)}" if names else "nothing"
        raise InputError(
            f"The training labels mark {found}. Mark two or more classes; in strokes, 0 is unlabelled."
        )


def _describe(
    encoder: WindowEncoder, renumbered: Indices, cache: Cache, cut: tuple[Any, Indices]
) -> tuple[Arrays, Indices]:
    return encoder.describe(cut[0], cache), np.asarray(cv2.LUT(cut[1], renumbered), np.uint8)


def _piece(encoder: WindowEncoder, described: tuple[Arrays, Indices]) -> Piece:
    return Piece(encoder.pool(described[0]), described[1])
