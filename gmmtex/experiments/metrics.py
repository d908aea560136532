"""Figures from predictions. scikit-learn has them too, but takes as long to import as a whole run."""

from typing import Self

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

from gmmtex.arrays import Bools, Floats, Indices

CONFIDENCE_BINS = 10


class Accuracy(BaseModel):
    mean: FiniteFloat
    sd: FiniteFloat
    """The sample standard deviation over splits; 0 for a single split."""
    splits: list[FiniteFloat] = Field(min_length=1)

    @classmethod
    def over(cls, splits: list[float]) -> Self:
        sd = float(np.std(splits, ddof=1)) if len(splits) > 1 else 0.0
        return cls(mean=float(np.mean(splits)), sd=sd, splits=splits)

    def __str__(self) -> str:
        return f"{100 * self.mean:.2f}" + (f" ± {100 * self.sd:.2f}" if len(self.splits) > 1 else "")


class ConfidenceBin(BaseModel):
    tests: int
    confidence: float
    accuracy: float


class Reliability(BaseModel):
    """How well the confidences match the share of right answers."""

    confidence: float
    error: float
    """The expected calibration error: the mean gap between confidence and accuracy in the bins."""
    bins: list[ConfidenceBin]
    """Those of ten equal bins that hold a prediction."""

    @classmethod
    def of(cls, confidences: Floats, hits: Bools) -> Self:
        places = np.searchsorted(np.linspace(0, 1, CONFIDENCE_BINS + 1)[1:-1], confidences)
        bins = [
            ConfidenceBin(
                tests=inside.sum(), confidence=confidences[inside].mean(), accuracy=hits[inside].mean()
            )
            for inside in places == np.unique(places)[:, None]
        ]
        error = sum(b.tests * abs(b.confidence - b.accuracy) for b in bins) / len(hits)
        return cls(confidence=confidences.mean(), error=error, bins=bins)


def recalls(confusion: Indices) -> list[float | None]:
    """For each row, the share on the diagonal; None for an empty row. The transpose gives precisions."""
    return [float(row[label] / row.sum()) if row.any() else None for label, row in enumerate(confusion)]


def balanced_accuracy(confusion: Indices) -> float:
    """The mean recall of the classes that were tested."""
    return float(np.mean([recall for recall in recalls(confusion) if recall is not None]))


def majority_baseline(counts: Indices) -> float:
    """The mean accuracy of the best constant answer, from the test images' counts, (splits, classes)."""
    return float((counts / counts.sum(axis=1, keepdims=True)).mean(axis=0).max())
