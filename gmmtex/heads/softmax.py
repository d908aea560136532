"""Weights for sets of scores, fitted so that the softmax of their sum predicts the true classes."""

import numpy as np

from gmmtex.arrays import Floats, Indices

SCALE = 25.0
"""The standard deviation of the weights' prior. It keeps them finite when the scores make no mistake."""


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def fit_weights(scores: Floats, truth: Indices, importance: Floats) -> tuple[Floats, Floats]:
    """The most probable weights ≥ 0 for scores (sets, images, classes), and each image's loss in nats."""
    from scipy.optimize import minimize

    rows = np.arange(len(truth))

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax(np.tensordot(weights, scores, 1))
        errors = np.exp(logs)
        errors[rows, truth] -= 1
        loss = weights @ weights / (2 * SCALE**2) - importance @ logs[rows, truth]
        return float(loss), weights / SCALE**2 + np.tensordot(scores, errors * importance[:, None], 2)

    best = minimize(loss_and_gradient, np.ones(len(scores)), jac=True, bounds=[(0, None)] * len(scores))
    return best.x, -importance * log_softmax(np.tensordot(best.x, scores, 1))[rows, truth]
