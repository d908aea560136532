"""Probabilities and a flag for unfamiliar images, from any classifier's verdicts on held-out images."""

import numpy as np

from gmmtex.arrays import Arrays, Bools, Floats, Indices
from gmmtex.classifiers.base import HeldOut, Verdicts

FALSE_ALARMS = 0.05
"""The share of held-out images of known classes that the flag would mark."""
SHARPNESSES = np.geomspace(0.5, 200, 120)
USUAL_SHARPNESS = 8.0


def calibrate(held_out: HeldOut, labels: Indices) -> Arrays:
    """The `sharpness` of the softmax over scores, and the `threshold` of strangeness.

    `labels` are those of all training images. With no held-out image, nothing is flagged.
    """
    verdicts, truth = held_out.verdicts, labels[held_out.images]
    if not len(truth):
        return {"sharpness": np.array(USUAL_SHARPNESS), "threshold": np.array(np.finfo(float).max)}
    doubt = 1 / (len(truth) + 2)
    targets = np.eye(verdicts.scores.shape[1])[truth] * (1 - doubt) + doubt / verdicts.scores.shape[1]
    losses = [-(targets * _log_softmax(sharpness * verdicts.scores)).sum() for sharpness in SHARPNESSES]
    threshold = np.quantile(verdicts.strangeness, 1 - FALSE_ALARMS, method="higher")
    return {"sharpness": np.array(SHARPNESSES[np.argmin(losses)]), "threshold": np.array(threshold)}


def probabilities(calibration: Arrays, verdicts: Verdicts) -> Floats:
    """Each class's probability, (images, classes), in the order of the scores."""
    return np.exp(_log_softmax(calibration["sharpness"] * verdicts.scores))


def unfamiliar(calibration: Arrays, verdicts: Verdicts) -> Bools:
    """Which images are less like the training classes than nearly all held-out images were."""
    return verdicts.strangeness > calibration["threshold"]


def _log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
