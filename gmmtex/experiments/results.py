"""A run's figures, and the file that stores them."""

import json
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from gmmtex.arrays import Indices
from gmmtex.datasets.collection import Collection
from gmmtex.datasets.splits import untested_classes
from gmmtex.errors import InputError, check_format
from gmmtex.experiments.evaluation import Evaluation
from gmmtex.experiments.metrics import Accuracy, Reliability, balanced_accuracy, majority_baseline, recalls
from gmmtex.experiments.migration import from_format_1
from gmmtex.experiments.statistics import accuracy_interval
from gmmtex.limits import JSON_BYTES
from gmmtex.runtime.versions import versions

FORMAT = 2
FILE_NAME = "results.json"


class StoredResults(BaseModel):
    """What the results file of every task has."""

    format: int
    task: str = "classify"

    def write(self, path: Path) -> None:
        text = json.dumps(self.model_dump(), indent=1, ensure_ascii=False)
        path.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")

    @classmethod
    def read(cls, path: Path) -> Self:
        if path.stat().st_size > JSON_BYTES:
            raise InputError(
                f"{path} is larger than {JSON_BYTES // 10**6} MB, so it holds no gmmtex results."
            )
        try:
            stored = json.loads(path.read_bytes())
            check_format(path, stored["format"], FORMAT)
            return cls.model_validate(stored)
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
            raise InputError(
                f"{path} is damaged, or holds no gmmtex results. Run the experiment again."
            ) from None


class ClassResults(BaseModel):
    precision: float | None
    """None if it was never predicted."""
    recall: float | None
    images: int | None
    groups: int | None
    untested: str | None
    """Why no split tested it."""


class Protocol(BaseModel):
    """What the splits came to."""

    train: float
    test: float
    """The mean numbers of images in a split."""
    images_tested: int
    groups_tested: int
    related: int
    """Images that were tested while another of their group was trained on."""

    @classmethod
    def of(cls, evaluation: Evaluation) -> Self:
        groups, splits = evaluation.collection.groups, [outcome.split for outcome in evaluation.outcomes]
        tested = np.unique(np.concatenate([split.test for split in splits]))
        related = [split.test[np.isin(groups[split.test], groups[split.train])] for split in splits]
        return cls(
            train=sum(len(split.train) for split in splits) / len(splits),
            test=sum(len(split.test) for split in splits) / len(splits),
            images_tested=len(tested),
            groups_tested=len(np.unique(groups[tested])),
            related=len(np.unique(np.concatenate(related))),
        )


class Data(BaseModel):
    digest: str
    images: int
    groups: int | None
    grouped: bool | None
    """False if only equal pixels made a group, as under a published protocol."""
    classes: list[str]
    duplicates: list[tuple[str, str]]
    skipped: dict[str, str]
    unused: dict[str, list[str]]
    """By reason, the files that were not taken for images of a class, such as masks."""
    left_out: dict[str, str]
    """By image, the pixels that did not count as texture."""

    @classmethod
    def of(cls, collection: Collection) -> Self:
        return cls(
            digest=collection.digest,
            images=len(collection.pictures),
            groups=collection.n_groups,
            grouped=collection.is_grouped,
            classes=collection.classes,
            duplicates=collection.duplicates,
            skipped=collection.skipped,
            unused=collection.left_out,
            left_out=dict(sorted((p.name, p.left_out) for p in collection.pictures if p.left_out)),
        )


class Results(StoredResults):
    """A classifier's figures, as fractions. docs/formats.md describes each."""

    config: dict[str, Any]
    accuracy: Accuracy
    interval: tuple[float, float] | None
    balanced_accuracy: float
    baseline: float
    per_class: dict[str, float | None]
    classes: dict[str, ClassResults] = Field(min_length=1)
    confusion: list[list[int]]
    """Counts over all splits: a row for each true class, a column for each predicted one."""
    calibration: Reliability | None
    protocol: Protocol | None
    repaired_fits: dict[str, int]
    seconds: dict[str, float]
    versions: dict[str, str]
    data: Data

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, stored: dict[str, Any]) -> dict[str, Any]:
        return from_format_1(stored) if stored["format"] == 1 else stored

    @classmethod
    def of(cls, evaluation: Evaluation) -> Self:
        work, collection, outcomes = evaluation.work, evaluation.collection, evaluation.outcomes
        n_classes, protocol = len(collection.classes), Protocol.of(evaluation)
        truths = [collection.labels[outcome.split.test] for outcome in outcomes]
        hits = [outcome.predicted == truth for outcome, truth in zip(outcomes, truths, strict=True)]
        confusion = np.zeros((n_classes, n_classes), int)
        np.add.at(confusion, (np.concatenate(truths), np.concatenate([o.predicted for o in outcomes])), 1)
        return cls(
            format=FORMAT,
            config=evaluation.config.resolved(),
            accuracy=Accuracy.over(evaluation.accuracies.tolist()),
            interval=accuracy_interval(
                [collection.groups[o.split.test] for o in outcomes], hits, protocol.train
            ),
            balanced_accuracy=balanced_accuracy(confusion),
            baseline=majority_baseline(np.array([np.bincount(t, minlength=n_classes) for t in truths])),
            per_class=dict(zip(collection.classes, recalls(confusion), strict=True)),
            classes=_by_class(evaluation, confusion),
            confusion=confusion.tolist(),
            calibration=Reliability.of(
                np.concatenate([o.confidences for o in outcomes]), np.concatenate(hits)
            ),
            protocol=protocol,
            repaired_fits={name: n for name, n in sorted(work.repairs.items()) if n},
            seconds={stage: round(seconds, 4) for stage, seconds in work.seconds.items()},
            versions=versions(),
            data=Data.of(collection),
        )


def _by_class(evaluation: Evaluation, confusion: Indices) -> dict[str, ClassResults]:
    collection, classes = evaluation.collection, {}
    untested = untested_classes(collection, [outcome.split for outcome in evaluation.outcomes])
    figures = zip(collection.classes, recalls(confusion.T), recalls(confusion), strict=True)
    for label, (name, precision, recall) in enumerate(figures):
        groups = collection.groups[collection.labels == label]
        sizes = {"images": len(groups), "groups": len(np.unique(groups))}
        classes[name] = ClassResults(precision=precision, recall=recall, untested=untested.get(name), **sizes)
    return classes
