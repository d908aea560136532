"""A pipeline trained on all of a collection, and what it says of new images."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from gmmtex.arrays import Arrays, Bools, Floats, Indices, count, take
from gmmtex.config.schema import Config
from gmmtex.datasets.collection import Collection
from gmmtex.datasets.dataset import Dataset
from gmmtex.estimators.distances import BAND_DISTANCES, Side, measured, streamed, training_of
from gmmtex.estimators.pipeline import Learned, Pipeline
from gmmtex.estimators.tasks import ByView
from gmmtex.heads.base import Verdicts
from gmmtex.heads.calibration import calibrate, probabilities, unfamiliar
from gmmtex.images.pictures import Picture, Source, survey
from gmmtex.runtime.parallel import single_threaded

LARGEST_BAND = 256  # images that are read, described and judged together


@dataclass(frozen=True)
class Estimate:
    """How many training images were labelled correctly while their own group was held out."""

    correct: int
    held_out: int

    def __str__(self) -> str:
        if not self.held_out:
            return "unknown, as no class has a second image to hold out"
        return (
            f"{100 * self.correct / self.held_out:.1f}% ({self.correct} of {self.held_out} held-out images)"
        )


@dataclass(frozen=True)
class Predictions:
    names: list[str]
    probabilities: Floats
    """(images, classes)"""
    unfamiliar: Bools


@dataclass(frozen=True)
class Model:
    config: Config
    classes: list[Any]
    """Folder names; or the labels that `TextureClassifier` was given, which may be numbers."""
    names: list[str]
    """The training images' names. `labels`, `thumbnails` and the rows of `embedded` are in this order."""
    labels: Indices
    thumbnails: list[bytes]
    learned: Learned
    """Like `embedded`, it has only the views that the classifier kept."""
    embedded: ByView
    state: Arrays
    calibration: Arrays
    estimate: Estimate

    @cached_property
    def _gallery(self) -> ByView:
        regions = self.state["gallery"]
        return {
            view: arrays if np.array_equal(regions, np.arange(count(arrays))) else take(arrays, regions)
            for view, arrays in self.embedded.items()
        }

    def pipeline(self, n_jobs: int | None, *, skip_bad: bool = False) -> Pipeline:
        dataset = self.config.dataset.model_copy(update={"skip_bad": skip_bad})
        return Pipeline(replace(self.config, dataset=dataset), n_jobs)

    def bands(self, pipeline: Pipeline, named: Iterable[tuple[str, Source]]) -> Iterator[list[Picture]]:
        """The usable images, a bounded number at a time."""
        per_image = len(self.embedded) * pipeline.n_regions * len(self.state["gallery"])
        remaining = iter(named)
        while band := list(islice(remaining, min(LARGEST_BAND, BAND_DISTANCES // per_image + 1))):
            if pictures := survey(band, pipeline.demands, n_jobs=pipeline.n_jobs)[0]:
                yield pictures

    def predict(self, pipeline: Pipeline, named: Iterable[tuple[str, Source]]) -> Iterator[Predictions]:
        """Predictions as the images come, in memory that does not grow with their number."""
        with single_threaded():
            for pictures in self.bands(pipeline, named):
                verdicts = self.judge(pipeline, pictures)
                flags = unfamiliar(self.calibration, verdicts)
                yield Predictions(
                    [p.name for p in pictures], probabilities(self.calibration, verdicts), flags
                )

    def judge(self, pipeline: Pipeline, pictures: list[Picture]) -> Verdicts:
        """The classifier's verdicts on one band, before calibration."""
        classifier = self.config.classifier
        distances = self._distances(pipeline, pictures, self._gallery, classifier.nearest_only)
        return classifier.judge(self.state, distances)

    def remoteness(self, pipeline: Pipeline, picture: Picture) -> Floats:
        """To each training image, the mean distance from the picture's regions to their nearest one there."""
        distances = self._distances(pipeline, [picture], self.embedded, None)
        merged = self.config.classifier.remoteness(self.state, distances)[0]
        return merged.reshape(len(merged), len(self.names), -1).min(axis=2).mean(axis=0)

    def _distances(
        self, pipeline: Pipeline, pictures: list[Picture], to: ByView, nearest: int | None
    ) -> Floats:
        queries = pipeline.embed(pictures, self.learned)
        distances = np.stack([measured(pipeline, queries[view], to[view], nearest=nearest) for view in to])
        return distances.reshape(len(to), len(pictures), pipeline.n_regions, -1)


def train(pipeline: Pipeline, collection: Collection) -> Model:
    config, pictures = pipeline.config, collection.pictures
    with single_threaded():
        side = Side(pipeline, pipeline.learn(pictures), pictures)
        training = training_of(pipeline, collection, np.arange(len(pictures)), streamed(side, side))
        state = config.classifier.fit(training)
        held_out = config.classifier.hold_out(state, training)
        views = [config.features.views[view] for view in state["views"]]
        correct = held_out.verdicts.scores.argmax(axis=1) == collection.labels[held_out.images]
        return Model(
            config=replace(config, dataset=Dataset(resize=config.dataset.resize)),
            classes=collection.classes,
            names=[picture.name for picture in pictures],
            labels=collection.labels,
            thumbnails=pipeline.thumbnails(pictures),
            learned=side.learned.only(views),
            embedded={view: side.embedded[view] for view in views},
            state=state,
            calibration=calibrate(held_out, collection.labels),
            estimate=Estimate(int(correct.sum()), len(correct)),
        )
