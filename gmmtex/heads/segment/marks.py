"""Marks, which are each pixel's class counted from 1 or else 0, and the windows that they teach."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import cv2
import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.heads.segment.perceptron import Levels, Sample, features_at
from gmmtex.planes import enlarged, highest
from gmmtex.runtime.parallel import run_tasks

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


def drawn(
    pieces: Iterable[Callable[[], Piece]], counts: Indices, size: int, seed: int, n_jobs: int | None
) -> Sample:
    """About `size` of the marked pixels, of which each class has `counts`. A thread makes each piece."""
    counts = np.maximum(counts, 1)
    rates = np.maximum(counts**-BALANCE * size / np.sum(counts ** (1 - BALANCE)), FEWEST_DRAWN / counts)
    chances = np.pad(rates, (1, 255 - len(rates))).astype(np.float32)

    def draw(numbered: tuple[int, Callable[[], Piece]]) -> Sample:
        rng, (windows, marks) = np.random.default_rng([seed, numbered[0]]), numbered[1]()
        is_drawn = rng.random(marks.shape, np.float32) < cv2.LUT(marks, chances)
        at = np.divmod(np.flatnonzero(is_drawn), marks.shape[1])
        return Sample(features_at(windows.levels, *at), windows.detail[:, *at].T, marks[at] - 1)

    parts = run_tasks(draw, enumerate(pieces), n_jobs=n_jobs, local=True)
    return Sample(*map(np.concatenate, zip(*parts, strict=True)))


def thinned(marks: Indices, step: int) -> Indices:
    """The marks at every so many pixels, or beside them, so that a thin stroke cannot slip between."""
    own, beside = marks[::step, ::step], cv2.dilate(marks, np.ones((step, step), np.uint8))[::step, ::step]
    return np.where(own > 0, own, beside)


def hits(scores: Floats, marks: Indices, stride: int) -> Indices:
    """How many marks of each class score highest for it. The marks are at the stride 2."""
    return class_counts(
        marks * (highest(enlarged(scores, marks.shape, stride // 2)) + 1 == marks), len(scores)
    )


def all_survive(after: Iterable[Indices], before: Iterable[Indices]) -> bool:
    """Both hold each piece's counts."""
    return bool(np.all(sum(after) >= SURVIVING * sum(before)))
