"""A stroke shows little of its texture and none of its borders. The region round it shows both."""

from collections.abc import Sequence
from functools import partial, reduce

import cv2
import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.heads.segment.marks import Piece, all_survive, class_counts, hits, thinned
from gmmtex.heads.segment.perceptron import Levels, features_at, standardising
from gmmtex.heads.segment.smoothing import STRONGEST, regions, smoothed
from gmmtex.planes import enlarged, highest
from gmmtex.runtime.parallel import map_on_threads

ROUNDS = 3
STRIDE, LEVEL = 2**STRONGEST, STRONGEST - 1
"""Regions grow on the grid of the strongest smoothing."""
SHRINKAGE, TEMPERATURE = 0.5, 2


def grown(pieces: Sequence[Piece], n_classes: int, n_jobs: int | None) -> list[Piece] | None:
    """The pieces with each stroke grown to its region; None if a class is too fine to form regions.

    A linear discriminant labels a coarse grid, and the regions that hold a stroke of their own class
    teach the next one.
    """
    spread = partial(map_on_threads, n_jobs=n_jobs)
    halves, seeds = (spread(partial(thinned, step=step), [p.marks for p in pieces]) for step in (2, STRIDE))
    windows, reached = spread(_wide_windows, [piece.windows.levels for piece in pieces]), seeds
    mean, gain = standardising(np.concatenate([X[:: 2 * len(pieces) + 1] for X in windows]))
    spread(lambda X: np.multiply(np.subtract(X, mean, out=X), gain, out=X), windows)
    for turn in range(ROUNDS):
        moments = spread(partial(_moments, n_classes), windows, reached)
        slopes, intercepts = _discriminant(*map(partial(reduce, np.add), zip(*moments, strict=True)))
        scores = spread(partial(_scores, slopes, intercepts), windows, seeds)
        if turn == ROUNDS - 1:
            break
        smooth = spread(partial(regions, stride=STRIDE, smoothing=STRONGEST), scores)
        if not turn:
            marked = [class_counts(half, n_classes) for half in halves]
            if not all_survive(spread(partial(hits, stride=STRIDE), smooth, halves), marked):
                return None
        reached = spread(_reached, smooth, seeds)
    return spread(_with_regions, pieces, scores, halves)


def _wide_windows(levels: Levels) -> Floats:
    """The levels from the coarse grid's on, at each of its points."""
    return features_at(levels[LEVEL:], *2 * np.indices(levels[LEVEL].shape[1:]).reshape(2, -1))


def _with_regions(piece: Piece, scores: Floats, half: Indices) -> Piece:
    windows, marks = piece
    beliefs, stride = smoothed(scores, STRIDE, windows.fine, STRONGEST)
    found = _reached(enlarged(beliefs, half.shape, stride // 2), half).repeat(2, axis=0).repeat(2, axis=1)
    return Piece(windows, np.where(marks > 0, marks, found[: len(marks), : marks.shape[1]]))


def _moments(n_classes: int, X: Floats, marks: Indices) -> tuple[Floats, Floats, Floats]:
    """Of the marked points: each class's count and sum, and the sum of all their outer products."""
    marked, members = X[marks.ravel() > 0], np.eye(n_classes, dtype=np.float32)[:, marks[marks > 0] - 1]
    return members.sum(axis=1, keepdims=True), members @ marked, marked.T @ marked


def _discriminant(counts: Floats, sums: Floats, products: Floats) -> tuple[Floats, Floats]:
    """The slopes and intercepts of the logits of Gaussians with one shrunk covariance."""
    means = sums / np.maximum(counts, 1)
    covariance = (products - sums.T @ means) / counts.sum()
    covariance[np.diag_indices_from(covariance)] += SHRINKAGE
    slopes = np.linalg.solve(covariance, means.T).T / TEMPERATURE
    return slopes, np.where(counts > 0, -0.5 * np.sum(slopes * means, axis=1, keepdims=True), -1e4)


def _scores(slopes: Floats, intercepts: Floats, X: Floats, grid: Indices) -> Floats:
    return (slopes @ X.T + intercepts).reshape(-1, *grid.shape)


def _reached(scores: Floats, marks: Indices) -> Indices:
    """The marks, extended over the connected regions of their own class."""
    reached, believed = marks.copy(), np.where(marks > 0, marks, highest(scores) + 1)
    for label in range(1, len(scores) + 1):
        count, parts = cv2.connectedComponents((believed == label).view(np.uint8), connectivity=4)
        reached[np.bincount(parts[marks == label], minlength=count).astype(bool).take(parts)] = label
    return reached
