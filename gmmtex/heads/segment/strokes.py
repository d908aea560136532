"""A stroke shows little of its texture and none of its borders. The region round it shows both."""

from collections.abc import Sequence

import cv2
import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.heads.segment.marks import Piece, all_survive, hits, thinned, total_counts
from gmmtex.heads.segment.perceptron import Levels, features_at, standardising
from gmmtex.heads.segment.smoothing import STRONGEST, regions, smoothed
from gmmtex.planes import enlarged, highest

ROUNDS = 3
STRIDE, LEVEL = 2**STRONGEST, STRONGEST - 1
"""Regions grow on the grid of the strongest smoothing."""
SHRINKAGE, TEMPERATURE = 0.5, 2


def grown(pieces: Sequence[Piece], n_classes: int) -> list[Piece] | None:
    """The pieces with each stroke grown to its region; None if a class is too fine to form regions.

    A linear discriminant labels a coarse grid, and the regions that hold a stroke of their own class
    teach the next one.
    """
    halves, seeds = ([thinned(piece.marks, stride) for piece in pieces] for stride in (2, STRIDE))
    X = np.concatenate([_wide_windows(piece.windows.levels) for piece in pieces])
    mean, gain = standardising(X)
    X -= mean
    X *= gain
    ends, reached = np.cumsum([own.size for own in seeds])[:-1], seeds
    for turn in range(ROUNDS):
        logits = np.split(
            _discriminant_scores(X, np.concatenate(reached, axis=None), n_classes), ends, axis=1
        )
        scores = [own.reshape(-1, *seed.shape) for own, seed in zip(logits, seeds, strict=True)]
        smooth = [regions(own, STRIDE, STRONGEST) for own in scores]
        if not turn:
            kept = hits(smooth, STRIDE, halves)
            if not all_survive(kept, total_counts(halves, n_classes)):
                return None
        reached = list(map(_reached, smooth, seeds))
    return list(map(_with_regions, pieces, scores))


def _wide_windows(levels: Levels) -> Floats:
    """The levels from the coarse grid's on, at each of its points."""
    return features_at(levels[LEVEL:], *2 * np.indices(levels[LEVEL].shape[1:]).reshape(2, -1))


def _with_regions(piece: Piece, scores: Floats) -> Piece:
    windows, marks = piece
    beliefs, stride = smoothed(scores, STRIDE, windows.fine, STRONGEST)
    half = thinned(marks, 2)
    found = _reached(enlarged(beliefs, half.shape, stride // 2), half).repeat(2, axis=0).repeat(2, axis=1)
    return Piece(windows, np.where(marks > 0, marks, found[: len(marks), : marks.shape[1]]))


def _discriminant_scores(X: Floats, marks: Indices, n_classes: int) -> Floats:
    """Logits (classes, points) of Gaussians with one shrunk covariance, fitted to the marked points."""
    marked, members = X[marks > 0], np.eye(n_classes, dtype=np.float32)[:, marks[marks > 0] - 1]
    counts = members.sum(axis=1, keepdims=True)
    means = members @ marked / np.maximum(counts, 1)
    covariance = (marked.T @ marked - (counts * means).T @ means) / len(marked)
    covariance[np.diag_indices_from(covariance)] += SHRINKAGE
    slopes = np.linalg.solve(covariance, means.T).T / TEMPERATURE
    intercepts = np.where(counts > 0, -0.5 * np.sum(slopes * means, axis=1, keepdims=True), -1e4)
    return slopes @ X.T + intercepts


def _reached(scores: Floats, marks: Indices) -> Indices:
    """The marks, extended over the connected regions of their own class."""
    reached, believed = marks.copy(), np.where(marks > 0, marks, highest(scores) + 1)
    for label in range(1, len(scores) + 1):
        count, parts = cv2.connectedComponents((believed == label).view(np.uint8), connectivity=4)
        reached[np.bincount(parts[marks == label], minlength=count).astype(bool).take(parts)] = label
    return reached
