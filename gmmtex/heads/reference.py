"""Squared distances from images to the gallery, whether a view comes as vectors or as distances."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gmmtex.arrays import Floats, Indices

SAMPLED_ROWS = 64
MOST_MEDIANS = 20


@dataclass(frozen=True)
class Reference:
    """The gallery in one view. It holds nothing for a view that already comes as distances to the gallery."""

    centre: Floats | None = None
    vectors: Floats | None = None
    """(gallery, mixtures, d), less the centre, which spares single precision from cancellation."""
    squares: Floats | None = None
    """(gallery, mixtures)"""

    @classmethod
    def of(cls, view: Floats, gallery: Indices) -> Self:
        if view.ndim == 4:
            return cls()
        vectors = view[gallery].astype(np.result_type(view, np.float32), copy=False)
        centre = vectors.mean(axis=(0, 1), dtype=np.float64).astype(vectors.dtype)
        vectors -= centre
        return cls(centre, vectors, np.vecdot(vectors, vectors))

    def between_mixtures(self, view: Floats, columns: Indices | slice = slice(None)) -> Floats:
        """(images, mixtures, gallery images, mixtures), for some or all of the gallery."""
        if self.vectors is None or self.squares is None:
            return np.square(view[:, :, columns])
        squares, d = self.squares[columns], view.shape[2]
        rows, others = self._centred(view).reshape(-1, d), self.vectors[columns].reshape(-1, d)
        return _squared(rows, others, squares.ravel()).reshape(*view.shape[:2], *squares.shape)

    def aligned(self, view: Floats) -> Floats:
        """(images, gallery): the sum over pairs of like mixtures, such as those of one zoom."""
        if self.vectors is None or self.squares is None:
            return np.einsum("imjm,imjm->ij", view, view)
        others = self.vectors.reshape(len(self.vectors), -1)
        return _squared(self._centred(view).reshape(-1, others.shape[1]), others, self.squares.sum(axis=1))

    def _centred(self, view: Floats) -> Floats:
        assert self.centre is not None
        return np.subtract(view, self.centre, dtype=self.centre.dtype)


def typical_of(squared: Floats) -> float:
    """The mean squared distance, unless a few huge values rule it, as they do for KL divergences."""
    some = squared[:: len(squared) // SAMPLED_ROWS + 1]
    return min(float(squared.mean()), MOST_MEDIANS * float(np.median(some[some > 0]))) if some.any() else 1.0


def _squared(rows: Floats, others: Floats, squares: Floats) -> Floats:
    # BLAS halves its work for the product of an array with itself.
    is_same = rows.shape == others.shape and np.array_equal(rows, others)
    squared = rows @ (rows if is_same else others).T
    squared *= -2
    squared += squares
    squared += np.vecdot(rows, rows)[:, None]
    return np.maximum(squared, 0, out=squared)
