"""The temperature at which the softmax of some scores best predicts the true classes."""

import numpy as np
from scipy.special import log_softmax

from gmmtex.arrays import Floats, Indices

SCALE = 25.0
"""The standard deviation of the inverse temperature's prior, for scores that make no mistake."""
TEMPERATURES = 1e-3, 100.0
"""At the highest, scores that tell nothing give nearly even probabilities, still in the scores' order."""


def fit_temperature(scores: Floats, truth: Indices, importance: Floats) -> tuple[float, float]:
    """The most probable temperature for scores (images, classes), and the penalised log loss in nats."""
    rows, (low, high) = np.arange(len(truth)), TEMPERATURES
    for _ in range(24):  # the loss is convex in the inverse temperature, so its slope changes sign once
        temperature = (low * high) ** 0.5
        logs = log_softmax(scores / temperature, axis=1)
        slope = importance @ ((np.exp(logs) * scores).sum(axis=1) - scores[rows, truth])
        low, high = (temperature, high) if slope + 1 / (temperature * SCALE**2) > 0 else (low, temperature)
    return temperature, float(0.5 / (temperature * SCALE) ** 2 - importance @ logs[rows, truth])
