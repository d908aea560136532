"""Probabilities and a flag for unfamiliar images, from any head's scores on held-out images."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from gmmtex.arrays import Bools, Floats, Indices
from gmmtex.heads.softmax import fit_temperature

FALSE_ALARMS = 0.05
"""The share of new images of each known class that the flag should mark."""
NORMAL_QUANTILE = 1.645
POOLED_IMAGES = 3
"""A class's spread of novelty is drawn towards that of all classes, with the weight of so many images."""
USUAL_TEMPERATURE = 1 / 6


class Scores(NamedTuple):
    decision: Floats
    """(images, classes). The highest wins."""
    novelty: Floats
    """(images,). Larger for an image that is less like the training images."""


@dataclass(frozen=True)
class Calibration:
    temperature: float
    thresholds: Floats
    """Of novelty, by the winning class: a rare or varied class has its images further apart."""

    @classmethod
    def fit(cls, held_out: Scores, truth: Indices) -> Self:
        """With no held-out image, nothing is ever flagged."""
        n_classes = held_out.decision.shape[1]
        if not len(truth):
            return cls(USUAL_TEMPERATURE, np.full(n_classes, np.finfo(float).max))
        temperature, _ = fit_temperature(held_out.decision, truth, np.ones(len(truth)))
        return cls(temperature, _thresholds(held_out.novelty, truth, n_classes))

    def probabilities(self, scores: Scores) -> Floats:
        """Each class's probability, (images, classes). The highest score has the highest."""
        return softmax(scores.decision / self.temperature, axis=1)

    def unfamiliar(self, scores: Scores) -> Bools:
        """Which images are more novel than nearly all held-out images of their winning class were."""
        return scores.novelty > self.thresholds[scores.decision.argmax(axis=1)]


def _thresholds(novelty: Floats, truth: Indices, n_classes: int) -> Floats:
    """Each class's mean plus a multiple of its spread, which is widened if the class has few images."""
    present, labels, sizes = np.unique(truth, return_inverse=True, return_counts=True)
    means = np.bincount(labels, novelty) / sizes
    offsets = novelty - means[labels]
    squares = np.bincount(labels, np.square(offsets))
    pooled = squares.sum() / max(len(truth) - len(present), 1) + np.finfo(float).tiny
    spreads = np.sqrt((squares + POOLED_IMAGES * pooled) / (sizes - 1 + POOLED_IMAGES))
    # A tail that is clearly heavier than the normal's raises every threshold.
    standard_error = (FALSE_ALARMS / len(truth)) ** 0.5
    observed = np.quantile(offsets / spreads[labels], 1 - FALSE_ALARMS - standard_error)
    known = means + spreads * np.maximum(NORMAL_QUANTILE * (1 + 1 / sizes), observed)
    # Nothing shows how much a class of one specimen varies, so it gets the most room.
    thresholds = np.full(n_classes, known.max() + NORMAL_QUANTILE * pooled**0.5)
    thresholds[present] = known
    return thresholds
