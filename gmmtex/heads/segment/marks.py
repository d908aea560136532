"""Marks, which are each pixel's class counted from 1 or else 0, and the windows that they teach."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.heads.segment.perceptron import Levels, Sample, features_at
from gmmtex.planes import enlarged, highest

BALANCE = 0.3
"""A class is drawn in proportion to its area to the power 1 − BALANCE, so that a rare one is not lost."""
FEWEST_DRAWN = 50
SURVIVING = 0.85
"""The share of each class's marks that smoothing must leave to it."""


class Windows(NamedTuple):
    """What the encoder makes of an image."""

    levels: Levels
    fine: Floats
    """Descriptors at the first level's points that reach only a pixel or two."""
    detail: Floats
    """(d, height, width)"""


class Piece(NamedTuple):
    """Part of a training image."""

    windows: Windows
    marks: Indices


def class_counts(marks: Indices, n_classes: int) -> Indices:
    """Without the eight bytes a pixel that `bincount` would take."""
    return np.array([np.count_nonzero(marks == label) for label in range(1, n_classes + 1)])


def total_counts(marked: Iterable[Indices], n_classes: int) -> Indices:
    return sum((class_counts(marks, n_classes) for marks in marked), np.zeros(n_classes, int))


def drawn(pieces: Iterable[Piece], counts: Indices, size: int, rng: np.random.Generator) -> Sample:
    """About `size` of the marked pixels, of which each class has `counts`."""
    counts = np.maximum(counts, 1)
    rates = np.maximum(counts**-BALANCE * size / np.sum(counts ** (1 - BALANCE)), FEWEST_DRAWN / counts)
    chances, parts = np.pad(rates, (1, 255 - len(rates))).astype(np.float32), []
    for windows, marks in pieces:
        is_drawn = rng.random(marks.shape, np.float32) < cv2.LUT(marks, chances)
        at = np.divmod(np.flatnonzero(is_drawn), marks.shape[1])
        parts.append((features_at(windows.levels, *at), windows.detail[:, *at].T, marks[at] - 1))
    return Sample(*map(np.concatenate, zip(*parts, strict=True)))


def thinned(marks: Indices, step: int) -> Indices:
    """The marks at every so many pixels, or beside them, so that a thin stroke cannot slip between."""
    own, beside = marks[::step, ::step], cv2.dilate(marks, np.ones((step, step), np.uint8))[::step, ::step]
    return np.where(own > 0, own, beside)


def hits(scores: Sequence[Floats], stride: int, marked: Sequence[Indices]) -> Indices:
    """How many marks of each class score highest for it. The marks are at the stride 2."""
    right = (
        marks * (highest(enlarged(own, marks.shape, stride // 2)) + 1 == marks)
        for own, marks in zip(scores, marked, strict=True)
    )
    return total_counts(right, len(scores[0]))


def all_survive(after: Indices, before: Indices) -> bool:
    return bool(np.all(after >= SURVIVING * before))
