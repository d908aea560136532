"""Cross-validation: for each split, a model of its training images answers for its test images."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.config.schema import Config
from gmmtex.datasets.collection import Collection
from gmmtex.datasets.splits import Split
from gmmtex.estimators.classify.model import Model
from gmmtex.estimators.embedded import Embedded
from gmmtex.estimators.encoder import Encoder
from gmmtex.estimators.encoding import encode, fit_encoder, key_of
from gmmtex.estimators.rehearsal import compiling_ahead
from gmmtex.runtime.parallel import run_tasks, single_threaded, thread_count
from gmmtex.runtime.workspace import Workspace

NEIGHBOURS_SHOWN = 3
MISTAKES_EXPLAINED = 64
CALIBRATION_IMAGES = 64
"""For a head that pays for each held-out image. A split needs only its temperature from them."""
SPLITS_AT_ONCE = 4
"""Each holds a kernel matrix."""


@dataclass(frozen=True)
class Outcome:
    """One split's predictions for its test images."""

    split: Split
    predicted: Indices
    confidences: Floats
    neighbours: dict[int, list[int]]
    """For the first misclassified images, the nearest training images."""


@dataclass(frozen=True)
class Evaluation:
    config: Config
    collection: Collection
    outcomes: list[Outcome]
    work: Workspace

    @property
    def accuracies(self) -> Floats:
        labels = self.collection.labels
        return np.array([np.mean(o.predicted == labels[o.split.test]) for o in self.outcomes])


def evaluate(
    config: Config,
    collection: Collection | None = None,
    work: Workspace | None = None,
    *,
    prune: bool = False,
) -> Evaluation:
    """Train and test on each split of the config's data. Splits that fit equal encoders share the encoding.

    `prune` skips the distances that this head cannot need, and leaves none for another to use.
    The predictions are the same.
    """
    work = work or Workspace()
    collection = collection or config.dataset.read(config.demands(), work.n_jobs)
    splits, outcomes = config.splits.draw(collection), dict[int, Outcome]()
    work.lap("read")
    with single_threaded(), compiling_ahead(config, n_jobs=work.n_jobs):
        encoders = [fit_encoder(config, collection.select(split.train), work) for split in splits]
        keys = [key_of(config, encoder) for encoder in encoders]
        work.lap("fit")
        for key, encoder in dict(zip(keys, encoders, strict=True)).items():
            shared = {number: split for number, split in enumerate(splits) if keys[number] == key}
            embedded = _embedded(config, encoder, collection, list(shared.values()), work, prune)
            # Splits run side by side, unless each has distances of its own to spread over the workers.
            is_light = config.head_gets_vectors or bool(embedded.tables)
            side_by_side = min(thread_count(work.n_jobs), SPLITS_AT_ONCE, len(shared)) if is_light else 1
            test = partial(
                _test, config, encoder, embedded, collection, work.n_jobs if side_by_side == 1 else 1
            )
            found = run_tasks(test, list(shared.values()), n_jobs=side_by_side, label="splits", local=True)
            outcomes.update(zip(shared, found, strict=True))
            work.lap("classify" if is_light else "distances")
    return Evaluation(config, collection, [outcomes[number] for number in range(len(splits))], work)


def _embedded(
    config: Config,
    encoder: Encoder,
    collection: Collection,
    splits: list[Split],
    work: Workspace,
    prune: bool,
) -> Embedded:
    """All images, with the distances among them if these splits are served best by computing those once."""
    embedded = Embedded.of(encoder.measure, encode(config, encoder, collection.pictures, work))
    head, labels, groups = config.classifier, collection.labels, collection.groups
    if config.head_gets_vectors or not embedded.is_worth_tabulating:
        return embedded
    are_apart = not any(np.isin(groups[split.test], groups[split.train]).any() for split in splits)
    if prune and head.nearest_only and are_apart:
        n, searches = embedded.n_mixtures(encoder.views[0]), []
        for train, test in ((split.train, split.test) for split in splits):
            held = head.plan(labels[train], groups[train], n, CALIBRATION_IMAGES).rows
            searches.append((np.union1d(test, train[held]), train))
        embedded = embedded.pruned(head.nearest_only, searches, groups, work.n_jobs)
    elif len(splits) > 1 or not encoder.measure.learns:
        embedded = embedded.tabulated(key_of(config, encoder), [p.digest for p in collection.pictures], work)
    work.lap("distances")
    return embedded


def _test(
    config: Config,
    encoder: Encoder,
    embedded: Embedded,
    collection: Collection,
    n_jobs: int | None,
    split: Split,
) -> Outcome:
    train, training = embedded.take(split.train), collection.take(split.train)
    model = Model.fit(config, encoder, train, training, n_jobs, CALIBRATION_IMAGES)
    probabilities = model.answers(embedded.take(split.test), n_jobs).probabilities
    predicted = probabilities.argmax(axis=1)
    wrong = split.test[predicted != collection.labels[split.test]][:MISTAKES_EXPLAINED]
    neighbours = {}
    if len(wrong):
        nearest = model.distances(embedded.take(wrong), train, n_jobs, np.min).argsort(axis=1, kind="stable")
        neighbours = dict(
            zip(wrong.tolist(), split.train[nearest[:, :NEIGHBOURS_SHOWN]].tolist(), strict=True)
        )
    return Outcome(split, predicted, probabilities.max(axis=1), neighbours)
