"""From each point's scores to whole regions, with borders where the image has them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gmmtex.arrays import Floats
from gmmtex.planes import blurred, enlarged, halved, softmax

STRONGEST = 3
"""Smoothing s > 0 asks neighbours within about σ = 3·2^s pixels to agree."""
SIGMA = 3.0
MOST_EVIDENCE = 4.0
"""No single point speaks against a class by more than this, in nats."""
AGREEMENT, ROUNDS = 8.0, 5
BLOCK = 32
"""Points each way that share their classes' Gaussians. Those come from five blocks each way."""
BORDER_EVIDENCE, BORDER_AGREEMENT, BORDER_ROUNDS = 1.5, 16.0, 3
PRIOR_POINTS = 20
CERTAINTY = 4.0
"""The nats that the neighbours' full agreement is worth in a probability. Mean field overstates it."""


def smoothed(scores: Floats, stride: int, fine: Floats, smoothing: int) -> tuple[Floats, int]:
    """Each class's probability and its grid's stride, from logits at `stride` and the finest descriptors."""
    logits, coarse = regions(scores, stride, smoothing), 2**smoothing
    if smoothing == 1:
        return softmax(logits * (CERTAINTY / AGREEMENT)), coarse
    beliefs = softmax(logits)
    # Wide windows tell what a region is, but blur where it ends. Its finest descriptors tell that.
    likelihoods = _log_likelihoods(
        fine[fine.any(axis=(1, 2))], enlarged(beliefs, fine.shape[1:], coarse // 2)
    )
    evidence = BORDER_EVIDENCE * halved(_limited(likelihoods, 6), smoothing - 2)
    evidence += enlarged(np.log(blurred(beliefs, SIGMA / 2) + 1e-3), evidence.shape[1:])
    logits = _mean_field(evidence, 2, BORDER_AGREEMENT, BORDER_ROUNDS)
    return softmax(logits * (CERTAINTY / BORDER_AGREEMENT)), coarse // 2


def regions(scores: Floats, stride: int, smoothing: int) -> Floats:
    """Logits under a Potts prior, at the stride 2^smoothing."""
    evidence = halved(_limited(scores, MOST_EVIDENCE), smoothing - int(np.log2(stride)))
    return _mean_field(evidence, SIGMA, AGREEMENT, ROUNDS)


def _limited(scores: Floats, most: float) -> Floats:
    below = scores - scores.max(axis=0)
    return np.maximum(below, -most, out=below)


def _mean_field(evidence: Floats, sigma: float, agreement: float, rounds: int) -> Floats:
    logits = blurred(evidence, sigma)
    for _ in range(rounds):
        logits = evidence + agreement * blurred(softmax(logits), sigma)
    return logits


def _log_likelihoods(fine: Floats, beliefs: Floats) -> Floats:
    """Of each point under each class's Gaussian, fitted to the points nearby that are believed to be of it.

    The moments of u = (1, x) are a Gaussian's SPD embedding S, and its log-density is −(uᵀS⁻¹u + log|S|)/2
    up to a constant. So the products uuᵀ serve for fitting and for scoring.
    """
    size, (rows, columns) = len(fine) + 1, fine.shape[1:]
    lifted, weights = _blocks(np.concatenate([np.ones_like(fine[:1]), fine])), _blocks(beliefs)
    i, j = np.tril_indices(size)
    sums = np.array([own @ _products(strip).mT for own, strip in zip(weights, lifted, strict=True)], float)
    for _ in range(2):
        padded = np.pad(sums, [(2, 2), (0, 0), (0, 0), (0, 0)])
        sums = (sliding_window_view(padded, 5, axis=0) @ [0.5, 1, 1, 1, 0.5]).swapaxes(0, 1)
    together = sums.sum(axis=2, keepdims=True)
    sums += PRIOR_POINTS * together / together[..., :1]
    embedded = np.empty((*sums.shape[:3], size, size))
    embedded[..., i, j] = embedded[..., j, i] = sums / sums[..., :1]
    embedded = embedded * (1 + 2e-5 * np.eye(size)) + np.diag([0] + [1e-4] * (size - 1))
    forms = np.linalg.inv(embedded)[..., i, j] * np.where(i == j, -0.5, -1)
    forms[..., 0] -= 0.5 * np.linalg.slogdet(embedded)[1]
    found = np.empty((len(beliefs), len(lifted), BLOCK, lifted.shape[1], BLOCK), np.float32)
    for row, (own, strip) in enumerate(zip(forms.astype(np.float32), lifted, strict=True)):
        found[:, row] = (own @ _products(strip)).reshape(*own.shape[:2], BLOCK, BLOCK).transpose(1, 2, 0, 3)
    return found.reshape(len(beliefs), len(lifted) * BLOCK, -1)[:, :rows, :columns]


def _products(strip: Floats) -> Floats:
    """The lower triangle of uuᵀ for a row of blocks. To make it twice is quicker than to keep all rows'."""
    count, size, points = strip.shape
    products = np.empty((size * (size + 1) // 2, count, points), np.float32)
    factors = strip.swapaxes(0, 1)
    for row in range(size):
        start = row * (row + 1) // 2
        np.multiply(factors[: row + 1], factors[row], out=products[start : start + row + 1])
    return products.swapaxes(0, 1)


def _blocks(planes: Floats) -> Floats:
    """(block rows, block columns, n, points of a block), with zeros past the edge."""
    padded = np.pad(planes, [(0, 0), *((0, -side % BLOCK) for side in planes.shape[1:])])
    split = padded.reshape(len(planes), -1, BLOCK, padded.shape[2] // BLOCK, BLOCK).transpose(1, 3, 0, 2, 4)
    return split.reshape(*split.shape[:3], -1)
