"""Scores for every point of an image from the windows round it: a network with one hidden layer."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from gmmtex.arrays import Floats, Indices, slices
from gmmtex.planes import enlarged, projected, softmax

Levels = list[Floats]
"""Planes (n, rows, columns), at the strides 2, 4, 8 and so on."""

HIDDEN, BATCH = 32, 256
RATE, DECAY = 0.01, 0.4
DETAIL_GAIN = 4
"""Its few weights must grow large, and so learn this much faster."""


class Sample(NamedTuple):
    """Marked pixels."""

    X: Floats
    detail: Floats
    y: Indices
    """Classes, counted from 0."""


def features_at(levels: Levels, rows: Indices, columns: Indices) -> Floats:
    """All levels' values at these pixels, (points, n)."""
    found, sheet = [], (len(rows) // 1024 + 1, 1024)
    # OpenCV takes fewer than 2¹⁵ points in a row, and at most 128 channels.
    x, y = (np.resize(at, sheet).astype(np.float32) for at in (columns, rows))
    for planes in levels:
        x /= 2
        y /= 2
        for some in slices(len(planes), 128):
            channels = cv2.transpose(planes[some].reshape(-1, planes[0].size)).reshape(*planes.shape[1:], -1)
            read = cv2.remap(channels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            found.append(read.reshape(x.size, -1)[: len(rows)])
    return np.concatenate(found, axis=1)


def standardising(X: Floats) -> tuple[Floats, Floats]:
    """Each column's mean, and the gain that gives it unit variance; 0 for a column that never varies."""
    some = X[:: len(X) // 2000 + 1].astype(np.float64)
    spread = some.std(axis=0)
    return some.mean(axis=0).astype(np.float32), ((spread > 1e-4) / (spread + 1e-4)).astype(np.float32)


@dataclass(frozen=True)
class Perceptron:
    hidden: Floats
    """(units, n)"""
    hidden_bias: Floats
    output: Floats
    """(classes, units)"""
    output_bias: Floats
    direct: Floats
    """(classes, d): weights of each pixel's own detail, which bypasses the hidden layer."""

    @classmethod
    def fit(cls, sample: Sample, n_classes: int, steps: int, rng: np.random.Generator) -> Self:
        """Cross-entropy, by a fixed number of AdamW's steps. The rate falls to 0 in the second half."""
        (mean, gain), unit = standardising(sample.X), DETAIL_GAIN * standardising(sample.detail)[1]
        X, detail = sample.X - mean, sample.detail * unit
        X *= gain
        labels, n, d = np.arange(n_classes)[:, None], len(mean), len(unit)
        shapes = [(HIDDEN, n), (HIDDEN, 1), (n_classes, HIDDEN), (n_classes, 1), (n_classes, d)]
        ends = np.cumsum([rows * columns for rows, columns in shapes])
        weights, first, second = np.zeros((3, ends[-1]), np.float32)
        W, b, V, c, D = map(np.reshape, np.split(weights, ends[:-1]), shapes)
        W[:], V[:] = rng.normal(0, 0.5 / n**0.5, W.shape), rng.normal(0, HIDDEN**-0.5, V.shape)
        for step, batch in enumerate(rng.integers(len(X), size=(steps, BATCH)), 1):
            x, own = X.take(batch, axis=0), detail[batch]
            units = np.maximum(W @ x.T + b, 0)
            error = softmax(V @ units + c + D.dot(own.T)) - (sample.y[batch] == labels)
            back = (V.T @ error) * (units > 0)
            parts = back @ x, back.sum(axis=1), error @ units.T, error.sum(axis=1), error @ own
            gradient = np.concatenate(parts, axis=None)
            first += 0.1 * (gradient - first)
            second += 0.01 * (gradient * gradient - second)
            rate = RATE * min(1, 2 * (1 - step / (steps + 1)))
            weights *= 1 - rate * DECAY
            weights -= rate * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step) * first / (np.sqrt(second) + 1e-6)
        return cls(W * gain, b[:, 0] - (W * gain) @ mean, V.copy(), c[:, 0].copy(), D * unit)

    def scores(self, levels: Levels, *, is_coarse: bool = False) -> Floats:
        """Logits at the first level's points, or if `is_coarse` the second's, (classes, rows, columns)."""
        levels = [levels[0][:, ::2, ::2], *levels[1:]] if is_coarse else levels
        # The first layer is linear, so it meets each level at that level's own size.
        parts = np.split(self.hidden, np.cumsum([len(planes) for planes in levels])[:-1], axis=1)
        units: Floats = projected(parts[-1], levels[-1]) + self.hidden_bias[:, None, None]
        for part, planes in zip(parts[-2::-1], levels[-2::-1], strict=True):
            units = units if is_coarse and planes is levels[0] else enlarged(units, planes.shape[1:])
            units += projected(part, planes)
        return projected(self.output, np.maximum(units, 0, out=units)) + self.output_bias[:, None, None]

    def pixel_scores(self, scores: Floats, detail: Floats) -> Floats:
        """The scores at every pixel, which lets phases of a pixel or two through."""
        found = enlarged(scores, detail.shape[1:])
        for (label, band), weight in np.ndenumerate(self.direct):
            found[label] += weight * detail[band]
        return found
