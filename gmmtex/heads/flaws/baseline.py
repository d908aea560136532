"""How much surprise good texture gives, inside an image and along its edge."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from gmmtex.arrays import Floats, Indices

RIM = 12
"""How many rings of points along an image's edge have a usual surprise of their own."""
RIM_PIXELS = 40
"""And how far they reach at most. Further in, their few points would only add noise."""
HIGH = 0.99
"""The quantile of good texture's surprise that becomes a heat of 1. The median becomes 0."""
LEAST_SPREAD = 0.02


@dataclass(frozen=True)
class Baseline:
    """The surprise that good texture gives. It is higher near the edge, where parts end and lenses blur."""

    median: float
    spreads: Floats
    """(RIM + 1,): from the median to the `HIGH` quantile, in each ring and then inside them."""

    @classmethod
    def of(cls, surprises: Sequence[Floats], rings: Sequence[Indices], stride: int) -> Self:
        """From points of good images, with the ring that each lies in."""
        values, ring = np.concatenate(surprises), np.concatenate(rings)
        # Small images have no inside, so their deepest third stands for it.
        inside = min(RIM, -(-RIM_PIXELS // stride), np.sort(ring)[2 * len(ring) // 3])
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
