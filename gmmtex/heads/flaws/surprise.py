"""How far each point of a feature map lies from the mixture of good texture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from gmmtex.arrays import Floats, Indices, slices
from gmmtex.mixtures.batch import Mixtures
from gmmtex.planes import blurred

RARE = 0.1
"""A component with less than this of an equal share may be a flaw among the good images, and is dropped."""
SHRINKAGE = 0.01
"""The share of each descriptor's overall variance that is added to every component's."""
LEAST_VARIANCE = 1e-8
CHUNK_VALUES = 2**17

RIM = 12
"""How many rings of points along an image's edge have a usual surprise of their own."""
HIGH = 0.99
"""The quantile of good texture's surprise that becomes a heat of 1. The median becomes 0."""
LEAST_SPREAD = 0.02


@dataclass(frozen=True)
class Components:
    """A mixture in the form that gives Mahalanobis distances."""

    whitenings: Floats
    """(K, n, n): the inverses of the covariances' Cholesky factors."""
    centres: Floats
    """(K, n): the means after them."""

    @classmethod
    def of(cls, mixture: Mixtures) -> Self:
        """From a batch of one."""
        [weights], [means], [covariances] = mixture.weights, mixture.means, mixture.covariances
        overall = weights @ (covariances.diagonal(0, 1, 2) + (means - weights @ means) ** 2)
        kept = weights >= RARE / len(weights)
        factors = np.linalg.cholesky(covariances[kept] + np.diag(SHRINKAGE * overall + LEAST_VARIANCE))
        whitenings = np.linalg.inv(factors)
        centres = np.einsum("kij,kj->ki", whitenings, means[kept])
        return cls(whitenings.astype(np.float32), centres.astype(np.float32))

    def surprise(self, planes: Floats, stride: int) -> Floats:
        """log(1 + d²/n) at each point, smoothed, where d is the distance to the nearest component.

        A density would not do: smooth texture is likelier than any other, so a smeared patch would pass.
        """
        count, n = self.centres.shape
        points, squares = planes.reshape(n, -1), np.empty(planes[0].size, np.float32)
        for part in slices(len(squares), CHUNK_VALUES // (count * n) + 256):
            offsets = (self.whitenings.reshape(-1, n) @ points[:, part]).reshape(count, n, -1)
            offsets -= self.centres[..., None]
            squares[part] = np.einsum("knp,knp->kp", offsets, offsets).min(axis=0)
        return blurred(np.log1p(squares / n).reshape(1, *planes.shape[1:]), min(1, 8 / stride))[0]


@dataclass(frozen=True)
class Baseline:
    """The surprise that good texture gives. It is higher near the edge, where parts end and lenses blur."""

    median: float
    spreads: Floats
    """(RIM + 1,): from the median to the `HIGH` quantile, in each ring and then inside them."""

    @classmethod
    def of(cls, surprises: Sequence[Floats], rings: Sequence[Indices]) -> Self:
        """From points of good images, with the ring that each lies in."""
        values, ring = np.concatenate(surprises), np.concatenate(rings)
        # Small images have no inside, so their deepest third stands for it.
        inside = min(RIM, np.sort(ring)[2 * len(ring) // 3])
        median = float(np.median(values[ring >= inside]))
        parts = [values[ring == depth] for depth in range(inside)] + [values[ring >= inside]]
        highs = np.array([np.sort(part)[int(HIGH * len(part))] if len(part) else median for part in parts])
        spreads = np.maximum(highs - median, max(highs[-1] - median, LEAST_SPREAD))
        return cls(median, np.pad(spreads, (0, RIM - inside), "edge").astype(np.float32))

    def heat(self, surprise: Floats, rings: Indices) -> Floats:
        return (surprise - np.float32(self.median)) / self.spreads[rings]


def rings_of(rows: Indices, columns: Indices, shape: tuple[int, ...], stride: int) -> Indices:
    """For points at these pixel rows and columns of an image, the steps to its edge, up to `RIM`."""
    down, across = (
        np.minimum(np.minimum(places, side - 1 - places) // stride, RIM).astype(np.int8)
        for places, side in zip((rows, columns), shape, strict=False)
    )
    return np.minimum.outer(down, across)
