"""Scores for every point of an image from the windows round it: a network with one hidden layer."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.planes import FAINTEST, enlarged, projected
from gmmtex.runtime.compiled import inlined, kernel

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
    ends = np.cumsum([0, *map(len, levels)])
    found = np.empty((len(rows), ends[-1]), np.float32)
    for level, planes in enumerate(levels):
        y, x = (np.float32(0.5 ** (level + 1)) * at.astype(np.float32) for at in (rows, columns))
        _interpolate(np.ascontiguousarray(planes, np.float32), y, x, found, ends[level])
    return found


@kernel(fastmath={"contract"})
def _interpolate(planes: Floats, ys: Floats, xs: Floats, found: Floats, first: int) -> None:
    """Each plane's values between its points, into the columns of `found` from `first` on."""
    last_row, last_column = planes.shape[1] - 1, planes.shape[2] - 1
    for p in range(len(ys)):
        top, left, row = min(int(ys[p]), last_row), min(int(xs[p]), last_column), found[p, first:]
        bottom, right = min(top + 1, last_row), min(left + 1, last_column)
        down, across = ys[p] - np.float32(top), xs[p] - np.float32(left)
        for i in range(len(planes)):
            above = planes[i, top, left] + across * (planes[i, top, right] - planes[i, top, left])
            below = planes[i, bottom, left] + across * (planes[i, bottom, right] - planes[i, bottom, left])
            row[i] = above + down * (below - above)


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
        n, d = len(mean), len(unit)
        W, V = np.zeros((3, HIDDEN, n + 1), np.float32), np.zeros((3, n_classes, HIDDEN + d + 1), np.float32)
        W[0, :, :n] = rng.normal(0, 0.5 / n**0.5, (HIDDEN, n))
        V[0, :, :HIDDEN] = rng.normal(0, HIDDEN**-0.5, (n_classes, HIDDEN))
        X, detail = (np.ascontiguousarray(own, np.float32) for own in (sample.X, sample.detail * unit))
        batches = rng.integers(len(X), size=(steps, BATCH))
        _descend(W, V, X, mean, gain, detail, sample.y.astype(np.uint8), batches)
        hidden, (output, direct, bias) = W[0, :, :n] * gain, np.split(V[0], [HIDDEN, HIDDEN + d], axis=1)
        return cls(hidden, W[0, :, n] - hidden @ mean, output.copy(), bias[:, 0].copy(), direct * unit)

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


@kernel(fastmath={"contract"})
def _descend(
    W: Floats, V: Floats, X: Floats, mean: Floats, gain: Floats, detail: Floats, y: Indices, batches: Indices
) -> None:
    """W acts on (standardised x, 1), and V on (units, detail, 1). Each is stacked with Adam's two moments.

    NumPy would pass the GIL to and fro at every small step, so that two splits could not train at once.
    """
    x, inner = np.empty((BATCH, W.shape[2]), np.float32), np.empty((V.shape[2], BATCH), np.float32)
    error, back = np.empty((V.shape[1], BATCH), np.float32), np.empty(inner.shape, np.float32)
    dW, dV = np.empty(W.shape[1:], np.float32), np.empty(V.shape[1:], np.float32)
    for step in range(len(batches)):
        batch = batches[step]
        for p in range(BATCH):
            source, row = X[batch[p]], x[p]
            for i in range(len(mean)):
                row[i] = (source[i] - mean[i]) * gain[i]
            for i in range(detail.shape[1]):
                inner[HIDDEN + i, p] = detail[batch[p], i]
            row[-1] = inner[-1, p] = 1
        np.dot(W[0], x.T, inner[:HIDDEN])
        _where_active(inner, inner)
        np.dot(V[0], inner, error)
        for p in range(BATCH):
            _softmax_column(error, p)
            error[y[batch[p]], p] -= 1
        np.dot(V[0].T, error, back)
        _where_active(back, inner)
        _adamw(W, np.dot(back[:HIDDEN], x, dW), step + 1, len(batches))
        _adamw(V, np.dot(error, inner.T, dV), step + 1, len(batches))


@inlined
def _where_active(values: Floats, units: Floats) -> None:
    for i in range(HIDDEN):
        for p in range(BATCH):
            values[i, p] *= np.float32(units[i, p] > 0)


@inlined
def _softmax_column(logits: Floats, p: int) -> None:
    peak, total = logits[0, p], np.float32(0)
    for c in range(len(logits)):
        peak = max(peak, logits[c, p])
    for c in range(len(logits)):
        logits[c, p] = np.exp(max(logits[c, p] - peak, np.float32(FAINTEST)))
        total += logits[c, p]
    for c in range(len(logits)):
        logits[c, p] /= total


@inlined
def _adamw(state: Floats, gradient: Floats, step: int, steps: int) -> None:
    rate = RATE * min(1.0, 2 * (1 - step / (steps + 1)))
    kept, length = np.float32(1 - rate * DECAY), np.float32(rate * np.sqrt(1 - 0.99**step) / (1 - 0.9**step))
    for row in range(len(gradient)):
        weights, first, second, own = state[0, row], state[1, row], state[2, row], gradient[row]
        for i in range(len(own)):
            first[i] += np.float32(0.1) * (own[i] - first[i])
            second[i] += np.float32(0.01) * (own[i] * own[i] - second[i])
            weights[i] = kept * weights[i] - length * first[i] / (np.sqrt(second[i]) + np.float32(1e-6))
