"""Probabilities and a flag for unfamiliar images, from any classifier's verdicts on held-out images."""

import numpy as np

from gmmtex.arrays import Arrays, Bools, Floats, Indices
from gmmtex.heads.base import HeldOut, Verdicts
from gmmtex.heads.softmax import fit_weights, log_softmax

FALSE_ALARMS = 0.05
"""The share of new images of known classes that the flag should mark."""
USUAL_SHARPNESS = 6.0
LEAST_SHARPNESS = 0.01
"""Scores that tell nothing give nearly even probabilities, still in the scores' order."""


def calibrate(held_out: HeldOut, labels: Indices) -> Arrays:
    """The `sharpness` of a softmax over the scores, and the `threshold` of strangeness.

    `labels` are those of all training images. With no held-out image, nothing is ever flagged.
    """
    verdicts, truth = held_out.verdicts, labels[held_out.images]
    if not len(truth):
        return {"sharpness": np.array(USUAL_SHARPNESS), "threshold": np.array(np.finfo(float).max)}
    (sharpness,), _ = fit_weights(verdicts.scores[None], truth, np.ones(len(truth)))
    return {
        "sharpness": np.array(max(sharpness, LEAST_SHARPNESS)),
        "threshold": np.array(_threshold(verdicts.strangeness)),
    }


def _threshold(strangeness: Floats) -> float:
    """A new value passes the k-th largest of n with the chance k / (n + 1)."""
    rank = int(FALSE_ALARMS * (len(strangeness) + 1))
    # Even the largest of a few values is passed too often, so it gets a margin.
    return float(np.sort(strangeness)[-rank] if rank else strangeness.max() + strangeness.std())


def probabilities(calibration: Arrays, verdicts: Verdicts) -> Floats:
    """Each class's probability, (images, classes). The highest score has the highest."""
    return np.exp(log_softmax(calibration["sharpness"] * verdicts.scores))


def unfamiliar(calibration: Arrays, verdicts: Verdicts) -> Bools:
    """Which images are less like the training classes than nearly all held-out images were."""
    return verdicts.strangeness > calibration["threshold"]
