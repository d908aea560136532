"""A run's figures, and the file that stores them."""

import json
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ValidationError

from gmmtex.errors import InputError, check_format
from gmmtex.experiments.evaluation import Evaluation
from gmmtex.limits import JSON_BYTES
from gmmtex.runtime.versions import versions

FORMAT = 1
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
        except (json.JSONDecodeError, UnicodeError, ValidationError, KeyError, TypeError, RecursionError):
            raise InputError(
                f"{path} is damaged, or holds no gmmtex results. Run the experiment again."
            ) from None


class Accuracy(BaseModel):
    mean: float
    sd: float
    """The sample standard deviation over splits; 0 for a single split."""
    splits: list[float]

    @classmethod
    def over(cls, splits: list[float]) -> Self:
        sd = float(np.std(splits, ddof=1)) if len(splits) > 1 else 0.0
        return cls(mean=float(np.mean(splits)), sd=sd, splits=splits)

    def __str__(self) -> str:
        return f"{100 * self.mean:.2f} ± {100 * self.sd:.2f}"


class Data(BaseModel):
    digest: str
    images: int
    classes: list[str]
    duplicates: list[tuple[str, str]]
    skipped: dict[str, str]


class Results(StoredResults):
    config: dict[str, Any]
    accuracy: Accuracy
    per_class: dict[str, float | None]
    confusion: list[list[int]]
    """Counts over all splits: a row for each true class, a column for each predicted one."""
    repaired_fits: dict[str, int]
    seconds: dict[str, float]
    versions: dict[str, str]
    data: Data

    @classmethod
    def of(cls, evaluation: Evaluation) -> Self:
        work, collection = evaluation.work, evaluation.collection
        confusion = np.zeros((len(collection.classes),) * 2, int)
        for outcome in evaluation.outcomes:
            np.add.at(confusion, (collection.labels[outcome.split.test], outcome.predicted), 1)
        recalls = [row[label] / row.sum() if row.any() else None for label, row in enumerate(confusion)]
        return cls(
            format=FORMAT,
            config=evaluation.config.resolved(),
            accuracy=Accuracy.over(evaluation.accuracies.tolist()),
            per_class=dict(zip(collection.classes, recalls, strict=True)),
            confusion=confusion.tolist(),
            repaired_fits={name: n for name, n in sorted(work.repairs.items()) if n},
            seconds={stage: round(seconds, 4) for stage, seconds in work.seconds.items()},
            versions=versions(),
            data=Data(
                digest=collection.digest,
                images=len(collection.pictures),
                classes=collection.classes,
                duplicates=collection.duplicates,
                skipped=collection.skipped,
            ),
        )
