"""The segmenter's head: a perceptron on windows, and as much smoothing as the marks allow."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Self

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.heads.segment.marks import Piece, Windows, all_survive, drawn, hits, thinned, total_counts
from gmmtex.heads.segment.perceptron import Perceptron
from gmmtex.heads.segment.smoothing import STRONGEST, regions, smoothed
from gmmtex.heads.segment.strokes import grown
from gmmtex.planes import enlarged, softmax
from gmmtex.runtime.parallel import map_on_threads

POINTS_PER_PIECE, MOST_POINTS = 5000, 60_000
POINTS_PER_STEP = 50
SPARSE = 0.25
"""Marks on less than this share of the pixels are strokes."""
JUDGED_PIECES = 2
"""The smoothing is chosen on so many pieces, and on as many more as it takes to see every class."""


@dataclass(frozen=True)
class SegmentationHead:
    perceptron: Perceptron
    smoothing: int

    @classmethod
    def fit(
        cls,
        pieces: Sequence[Piece],
        further: Iterable[Callable[[], Piece]],
        further_counts: Indices,
        rng: np.random.Generator,
        n_jobs: int | None,
    ) -> Self:
        """`further` pieces are seen once and not kept. Each class has `further_counts` marks in them."""
        n_classes = len(further_counts)
        are_strokes = sum(np.count_nonzero(p.marks) for p in pieces) < SPARSE * sum(
            p.marks.size for p in pieces
        )
        with_regions = grown(pieces, n_classes, n_jobs) if are_strokes else None
        pieces = with_regions or pieces
        counts = further_counts + total_counts((piece.marks for piece in pieces), n_classes)
        size = min(POINTS_PER_PIECE * len(pieces), MOST_POINTS)
        kept = (partial(Piece, *piece) for piece in pieces)
        sample = drawn(chain(kept, further), counts, size, int(rng.integers(2**31)), n_jobs)
        perceptron = Perceptron.fit(sample, n_classes, size // POINTS_PER_STEP, rng)
        return cls(
            perceptron, STRONGEST if with_regions else _strongest_smoothing(perceptron, pieces, n_jobs)
        )

    def probabilities(self, windows: Windows) -> Floats:
        """(classes, height, width)"""
        is_coarse = self.smoothing > 1
        scores = self.perceptron.scores(windows.levels, is_coarse=is_coarse)
        if not self.smoothing:
            return softmax(self.perceptron.pixel_scores(scores, windows.detail))
        beliefs, stride = smoothed(scores, 4 if is_coarse else 2, windows.fine, self.smoothing)
        return enlarged(beliefs, windows.detail.shape[1:], stride)


def _strongest_smoothing(perceptron: Perceptron, pieces: Sequence[Piece], n_jobs: int | None) -> int:
    """That under which every class keeps its marks."""
    marked: list[Indices] = []
    for piece in pieces:
        if len(marked) < JUDGED_PIECES or not total_counts(marked, len(perceptron.output)).all():
            marked.append(thinned(piece.marks, 2))
    spread = partial(map_on_threads, n_jobs=n_jobs)
    scores = spread(perceptron.scores, [piece.windows.levels for piece in pieces[: len(marked)]])
    unsmoothed = spread(partial(hits, stride=2), scores, marked)
    for smoothing in range(STRONGEST, 0, -1):
        if all_survive(spread(partial(_smoothed_hits, smoothing), scores, marked), unsmoothed):
            return smoothing
    return 0


def _smoothed_hits(smoothing: int, scores: Floats, marks: Indices) -> Indices:
    return hits(regions(scores, 2, smoothing), marks, 2**smoothing)
