"""Cross-validation of a segmenter over whole images, and the figures that it gives."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import BaseModel

from gmmtex.arrays import Floats, Indices, slices
from gmmtex.config.schema import Config
from gmmtex.datasets.collection import Collection
from gmmtex.datasets.label_images import Runs
from gmmtex.datasets.labelled import Labelled, read_labelled
from gmmtex.datasets.splits import Split, Splits
from gmmtex.errors import InputError, listed
from gmmtex.estimators.segment.model import TASK, SegmentationModel
from gmmtex.estimators.streaming import for_each, size_class
from gmmtex.experiments.metrics import Accuracy
from gmmtex.experiments.results import FORMAT, StoredResults
from gmmtex.images.pictures import Picture
from gmmtex.runtime.cache import Cache
from gmmtex.runtime.parallel import cluster, run_tasks, thread_count
from gmmtex.runtime.progress import tracked
from gmmtex.runtime.versions import versions
from gmmtex.runtime.workspace import Workspace

logger = logging.getLogger(__name__)

SECTIONS = ("dataset", "features", "mixture", "splits")
"""Those of a config that a segmenter reads."""
FOLDS = 5
WHOLE = 0.75
"""An image with labels on this share of its pixels has true area fractions."""


class Tested(NamedTuple):
    """One held-out image in one split."""

    split: int
    image: int
    confusion: Indices
    """Labelled pixels: a row for each true class, a column for each predicted one."""
    predicted: Runs


@dataclass(frozen=True)
class SegmentationEvaluation:
    config: Config
    collection: Collection
    data: Labelled
    tested: list[Tested]


class ClassFigures(BaseModel):
    iou: float | None
    """Over all held-out pixels; None if the class never occurred among them."""
    fraction: float
    """Its share of the labelled pixels."""
    fraction_error: float | None
    """The mean absolute error of its share of an image; None without whole masks."""
    fraction_bias: float | None


class SegmentationResults(StoredResults):
    config: dict[str, Any]
    accuracy: Accuracy
    """Of pixels."""
    mean_iou: Accuracy
    fraction_error: float | None
    per_class: dict[str, ClassFigures]
    confusion: list[list[int]]
    images: int
    skipped: dict[str, str]
    versions: dict[str, str]

    @classmethod
    def of(cls, evaluation: SegmentationEvaluation) -> Self:
        data, tested = evaluation.data, evaluation.tested
        by_split = [
            np.sum([t.confusion for t in tested if t.split == n], axis=0)
            for n in sorted({t.split for t in tested})
        ]
        total = np.sum(by_split, axis=0)
        whole = [t.confusion for t in tested if is_whole(data.labels[t.image])]
        errors = np.array([(own.sum(axis=0) - own.sum(axis=1)) / own.sum() for own in whole])
        per_class = {
            name: ClassFigures(
                iou=None if np.isnan(iou) else iou,
                fraction=total[label].sum() / total.sum(),
                fraction_error=np.abs(errors[:, label]).mean() if whole else None,
                fraction_bias=errors[:, label].mean() if whole else None,
            )
            for label, (name, iou) in enumerate(zip(data.classes.names, ious(total), strict=True))
        }
        return cls(
            format=FORMAT,
            task=TASK,
            config={name: evaluation.config.resolved()[name] for name in SECTIONS},
            accuracy=Accuracy.over([pixel_accuracy(own) for own in by_split]),
            mean_iou=Accuracy.over([float(np.nanmean(ious(own))) for own in by_split]),
            fraction_error=np.abs(errors).mean() if whole else None,
            per_class=per_class,
            confusion=total.tolist(),
            images=len(data.pictures),
            skipped=evaluation.collection.skipped,
            versions=versions(),
        )


def evaluate_segmenter(config: Config, work: Workspace) -> SegmentationEvaluation:
    """Unless the config chooses a protocol, each image is tested once, in one of `FOLDS` folds."""
    collection, data = read_labelled(config.dataset, config.demands(), work.n_jobs)
    folds = min(FOLDS, collection.n_groups, int(np.bincount(collection.labels).max()))
    if config.splits.model_fields_set <= {"seed"} and collection.given_test is None and folds > 1:
        config = replace(config, splits=Splits(folds=folds, seed=config.splits.seed))
    splits, threads = _splits(config, collection), thread_count(work.n_jobs)
    paired = len(splits) // 2 * 2 if threads > 1 and _gains_by_pairs(config, data) else 0

    def test(number: int) -> list[Tested]:
        own = (threads + number % 2) // 2 if number < paired else threads
        return _test(config, data, number, splits[number], replace(work, n_jobs=own))

    pairs = run_tasks(test, range(paired), n_jobs=2, local=True)
    found = chain(pairs, map(test, range(paired, len(splits))))
    tested = [image for own in tracked(found, len(splits), "splits") for image in own]
    if not tested:
        raise InputError("No held-out image has a labelled pixel. Label more of the images.")
    return SegmentationEvaluation(config, collection, data, tested)


def confusion_of(truth: Indices, predicted: Indices, n_classes: int) -> Indices:
    """Both count classes from 1. A pixel that is 0 in either is left out."""
    size, counts = n_classes + 1, np.zeros((n_classes + 1) ** 2, np.int64)
    for rows in slices(len(truth), 512):
        counts += np.bincount(
            (truth[rows].astype(np.intp) * size + predicted[rows]).ravel(), minlength=size**2
        )
    return counts.reshape(size, size)[1:, 1:]


def pixel_accuracy(confusion: Indices) -> float:
    return float(confusion.trace() / confusion.sum())


def ious(confusion: Indices) -> Floats:
    """Each class's intersection over union; NaN for a class that has no true pixel."""
    true, both = confusion.sum(axis=1), confusion.diagonal()
    return np.where(true > 0, both / np.maximum(true + confusion.sum(axis=0) - both, 1), np.nan)


def is_whole(labels: Runs) -> bool:
    return bool(labels.lengths[labels.values > 0].sum() >= WHOLE * labels.lengths.sum())


def _splits(config: Config, collection: Collection) -> Sequence[Split]:
    if collection.groups.max() == 0:
        raise InputError(
            "Whole images are held out, so two different labelled images are needed; copies and the pages "
            "of a stack are one, unless you pass --groups none. `gmmtex train` needs only one."
        )
    return config.splits.draw(collection)


def _gains_by_pairs(config: Config, data: Labelled) -> bool:
    """Parts of training are serial, so two splits at once, each with half the threads, keep more cores busy.

    But both would compute a network's tokens, larger images leave no memory, and a cluster would go unused.
    """
    are_small = all(size_class(picture) == "small" for picture in data.pictures)
    return are_small and not config.features.network_views and not cluster.get()


def _test(config: Config, data: Labelled, number: int, split: Split, work: Workspace) -> list[Tested]:
    model, names = SegmentationModel.fit(config, data.take(split.train), work), data.classes.names
    if missing := [name for name in names if name not in model.classes.names]:
        logger.warning(
            "No training image of split %d shows %s, which scores 0 there.", number, listed(missing)
        )
    renumbered = np.array([0, *(names.index(name) + 1 for name in model.classes.names)], np.uint8)
    segment = partial(_segment, model, renumbered, work.cache)
    found = for_each(segment, data.take(split.test).pictures, work.n_jobs)
    tested = (
        Tested(
            number, image, confusion_of(data.labels[image].image(), predicted, len(names)), Runs.of(predicted)
        )
        for image, predicted in zip(split.test.tolist(), found, strict=True)
    )
    return [own for own in tested if own.confusion.any()]


def _segment(
    model: SegmentationModel, renumbered: Indices, cache: Cache, picture: Picture, n_jobs: int
) -> Indices:
    return renumbered[model.segment(picture, n_jobs, cache=cache).labels]
