"""A stroke shows little of its texture and none of its borders. The region round it shows both."""

from collections.abc import Sequence

import cv2
import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.heads.marks import Piece, all_survive, drawn, hits, thinned, total_counts
from gmmtex.heads.perceptron import features_at, standardising
from gmmtex.heads.smoothing import STRONGEST, regions, smoothed
from gmmtex.planes import enlarged, highest

ROUNDS, STROKE_POINTS = 3, 1500
OCTAVE = 2
"""Regions grow on the grid that so many halvings of the first level give."""
STRIDE = 2 * 2**OCTAVE
SHRINKAGE, TEMPERATURE = 0.5, 2


def grown(pieces: Sequence[Piece], n_classes: int, rng: np.random.Generator) -> Sequence[Piece]:
    """The pieces with each stroke grown to its region, unless a class is too fine to form regions.

    A linear discriminant labels a coarse grid, and the regions that hold a stroke of their own class
    teach the next one.
    """
    halves, seeds = ([thinned(piece.marks, stride) for piece in pieces] for stride in (2, STRIDE))
    strokes = drawn(pieces, total_counts((piece.marks for piece in pieces), n_classes), STROKE_POINTS, rng)
    grids = (STRIDE * np.indices(own.shape).reshape(2, -1) for own in seeds)
    X = np.concatenate(
        [*(features_at(p.windows.levels, *at) for p, at in zip(pieces, grids, strict=True)), strokes.X]
    )
    mean, gain = standardising(X)
    X -= mean
    X *= gain
    ends = np.cumsum([own.size for own in seeds])
    reached = [np.zeros_like(own) for own in seeds]
    for turn in range(ROUNDS):
        logits = _discriminant_scores(X, np.concatenate([*reached, strokes.y + 1], axis=None), n_classes)
        scores = [
            own.reshape(-1, *s.shape) for own, s in zip(np.split(logits, ends, axis=1), seeds, strict=False)
        ]
        beliefs = [regions(own, STRONGEST, OCTAVE) for own in scores]
        if not turn and not all_survive(
            hits(_finer(beliefs, halves), halves), total_counts(halves, n_classes)
        ):
            return pieces
        reached = list(map(_reached, beliefs, seeds))
    return list(map(_with_regions, pieces, _finer(scores, halves), halves))


def _finer(planes: Sequence[Floats], halves: Sequence[Indices]) -> list[Floats]:
    return [enlarged(own, half.shape, 2**OCTAVE) for own, half in zip(planes, halves, strict=True)]


def _with_regions(piece: Piece, scores: Floats, half: Indices) -> Piece:
    windows, marks = piece
    found = _reached(smoothed(scores, windows.fine, STRONGEST), half).repeat(2, axis=0).repeat(2, axis=1)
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


def _reached(beliefs: Floats, marks: Indices) -> Indices:
    """The marks, extended over the connected regions of their own class."""
    reached, believed = marks.copy(), np.where(marks > 0, marks, highest(beliefs) + 1)
    for label in range(1, len(beliefs) + 1):
        count, parts = cv2.connectedComponents((believed == label).view(np.uint8), connectivity=4)
        reached[np.bincount(parts[marks == label], minlength=count).astype(bool)[parts]] = label
    return reached
