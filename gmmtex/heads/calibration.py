"""Probabilities and a flag for unfamiliar images, from any head's scores on held-out images."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gmmtex.arrays import Bools, Floats, Indices
from gmmtex.heads.softmax import fit_weights, log_softmax

FALSE_ALARMS = 0.05
"""The share of new images of known classes that the flag should mark."""
USUAL_TEMPERATURE = 1 / 6
HIGHEST_TEMPERATURE = 100.0
"""Scores that tell nothing give nearly even probabilities, still in the scores' order."""


class Scores(NamedTuple):
    decision: Floats
    """(images, classes). The highest wins."""
    novelty: Floats
    """(images,). Larger for an image that is less like every training class."""


@dataclass(frozen=True)
class Calibration:
    temperature: float
    threshold: float
    """Of novelty."""

    @classmethod
    def fit(cls, held_out: Scores, truth: Indices) -> Self:
        """With no held-out image, nothing is ever flagged."""
        if not len(truth):
            return cls(USUAL_TEMPERATURE, float(np.finfo(float).max))
        (weight,), _ = fit_weights(held_out.decision[None], truth, np.ones(len(truth)))
        return cls(1 / max(float(weight), 1 / HIGHEST_TEMPERATURE), _threshold(held_out.novelty))

    def probabilities(self, scores: Scores) -> Floats:
        """Each class's probability, (images, classes). The highest score has the highest."""
        return np.exp(log_softmax(scores.decision / self.temperature))

    def unfamiliar(self, scores: Scores) -> Bools:
        """Which images are less like the training classes than nearly all held-out images were."""
        return scores.novelty > self.threshold


def _threshold(novelty: Floats) -> float:
    """A new value passes the k-th largest of n with the chance k / (n + 1)."""
    rank = int(FALSE_ALARMS * (len(novelty) + 1))
    # Even the largest of a few values is passed too often, so it gets a margin.
    return float(np.sort(novelty)[-rank] if rank else novelty.max() + novelty.std())
