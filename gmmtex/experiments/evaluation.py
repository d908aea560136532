"""Held-out predictions over seeded splits."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gmmtex.arrays import Arrays, Floats, Indices, slices
from gmmtex.datasets.collection import Collection
from gmmtex.datasets.splits import Split
from gmmtex.estimators.distances import (
    BAND_DISTANCES,
    Lookup,
    Side,
    Table,
    is_worth_holding,
    lookup_between,
    training_of,
)
from gmmtex.estimators.pipeline import Pipeline
from gmmtex.heads.base import Classifier, regions_of
from gmmtex.runtime.parallel import single_threaded
from gmmtex.runtime.progress import tracked

NEIGHBOURS_SHOWN = 3


@dataclass(frozen=True)
class Outcome:
    """One split's predictions for its test images."""

    split: Split
    predicted: Indices
    neighbours: dict[int, list[int]]
    """For each misclassified image, the nearest training images."""


@dataclass(frozen=True)
class Evaluation:
    pipeline: Pipeline
    collection: Collection
    outcomes: list[Outcome]

    @property
    def accuracies(self) -> Floats:
        labels = self.collection.labels
        return np.array([np.mean(o.predicted == labels[o.split.test]) for o in self.outcomes])


def evaluate(pipeline: Pipeline, collection: Collection | None = None, *, prune: bool = False) -> Evaluation:
    """Train and test on each split of the config's data.

    `prune` skips the distances that this classifier cannot need, and leaves none for another to use.
    The predictions are the same.
    """
    collection = collection or pipeline.read()
    splits = pipeline.config.splits.draw(collection)
    with pipeline.stopwatch.stage("classify"), single_threaded():
        table = _table_for_all_splits(pipeline, collection, splits, prune)
        outcomes = [
            _with_shared_table(table, collection, split) if table else _alone(pipeline, collection, split)
            for split in tracked(splits, len(splits), "splits")
        ]
    return Evaluation(pipeline, collection, outcomes)


def _table_for_all_splits(
    pipeline: Pipeline, collection: Collection, splits: list[Split], prune: bool
) -> Table | None:
    if pipeline.config.learns:
        return None
    side = Side(pipeline, pipeline.learn([]), collection.pictures)
    if not is_worth_holding(side, side):
        return None
    table, n = Table(side, side), pipeline.n_regions
    if prune and (k := pipeline.config.classifier.nearest_only):
        table.prune(0, k, [(regions_of(split.test, n), regions_of(split.train, n)) for split in splits])
    return table


def _with_shared_table(table: Table, collection: Collection, split: Split) -> Outcome:
    pipeline = table.rows.pipeline
    train, test = (regions_of(images, pipeline.n_regions) for images in (split.train, split.test))
    training = training_of(pipeline, collection, split.train, lambda v, r, c: table(v, train[r], train[c]))
    state = pipeline.config.classifier.fit(training)
    return _tested(pipeline, collection, split, state, lambda v, r, c: table(v, test[r], train[c]))


def _alone(pipeline: Pipeline, collection: Collection, split: Split) -> Outcome:
    config, pictures = pipeline.config, collection.select(split.train)
    train = Side(pipeline, pipeline.learn(pictures), pictures)
    state = config.classifier.fit(
        training_of(pipeline, collection, split.train, lookup_between(train, train))
    )
    views = [config.features.views[view] for view in state["views"]]
    test = Side(pipeline, train.learned.only(views), collection.select(split.test))
    lookup = lookup_between(test, train, nearest=config.classifier.nearest_only)
    return _tested(pipeline, collection, split, state, lookup)


def _tested(
    pipeline: Pipeline, collection: Collection, split: Split, state: Arrays, lookup: Lookup
) -> Outcome:
    classifier, predicted, neighbours = pipeline.config.classifier, np.empty_like(split.test), {}
    for band, distances in _bands(len(split.test), pipeline.n_regions, state, lookup):
        predicted[band] = classifier.judge(state, distances).scores.argmax(axis=1)
        wrong = np.flatnonzero(predicted[band] != collection.labels[split.test[band]])
        for row in wrong:
            nearest = _nearest_images(classifier, state, distances[:, [row]])
            neighbours[int(split.test[band[row]])] = split.train[nearest].tolist()
    return Outcome(split, predicted, neighbours)


def _bands(n_images: int, n_regions: int, state: Arrays, lookup: Lookup) -> Iterator[tuple[Indices, Floats]]:
    views, gallery = state["views"].tolist(), state["gallery"]
    for rows in slices(n_images, BAND_DISTANCES // (len(views) * n_regions * len(gallery)) + 1):
        band = np.arange(n_images)[rows]
        distances = np.stack([lookup(view, regions_of(band, n_regions), gallery) for view in views])
        yield band, distances.reshape(len(views), len(band), n_regions, len(gallery))


def _nearest_images(classifier: Classifier, state: Arrays, distances: Floats) -> list[int]:
    """The training images that hold the regions nearest to any region of one image."""
    remoteness = classifier.remoteness(state, distances)[0].min(axis=0)
    n_regions = distances.shape[2]
    ranked = np.argsort(remoteness, kind="stable")[: NEIGHBOURS_SHOWN * n_regions]
    images = state["gallery"][ranked[np.isfinite(remoteness[ranked])]] // n_regions
    return list(dict.fromkeys(images.tolist()))[:NEIGHBOURS_SHOWN]
