"""AUROC and AUPRO. Pixels are counted in bins of heat, so memory does not grow with their number."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from gmmtex.arrays import Bools, Floats, slices

BINS = 8192
LOWEST, HIGHEST = -4.0, 8.0
"""The range of the bins, in the inverse hyperbolic sine of the heat."""
PRO_LIMIT = 0.3
"""AUPRO covers false positive rates up to this, as in MVTec AD's protocol."""


def auroc(good: ArrayLike, flawed: ArrayLike) -> float | None:
    """The chance that a flawed image scores above a good one. None if either kind is missing."""
    ordered, scores = np.sort(good), np.asarray(flawed)
    if not len(ordered) or not len(scores):
        return None
    below = np.searchsorted(ordered, scores) + np.searchsorted(ordered, scores, "right")
    return float(below.mean() / (2 * len(ordered)))


@dataclass(frozen=True)
class PixelCounts:
    """Histograms of heat, which add up over images."""

    counts: Floats
    """(3, BINS): good pixels, flawed pixels, and flawed pixels weighted so that each region sums to 1."""

    @classmethod
    def of(cls, heat: Floats, mask: Bools | None) -> Self:
        counts, regions, shares = np.zeros((3, BINS)), None, np.empty(0)
        if mask is not None:
            _, regions, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
            shares = 1 / np.maximum(statistics[:, cv2.CC_STAT_AREA], 1)
        for rows in slices(len(heat), 2**20 // heat.shape[1] + 1):
            places = (np.arcsinh(heat[rows]) - LOWEST) * (BINS / (HIGHEST - LOWEST))
            bins = places.clip(0, BINS - 1).astype(np.intp)
            counts[0] += np.bincount(bins.ravel(), minlength=BINS)
            if mask is not None and regions is not None:
                counts[1] += np.bincount(bins[mask[rows]], minlength=BINS)
                counts[2] += np.bincount(
                    bins[mask[rows]], shares.take(regions[rows][mask[rows]].astype(int)), BINS
                )
        counts[0] -= counts[1]
        return cls(counts)

    def __add__(self, other: Self) -> Self:
        return type(self)(self.counts + other.counts)

    @property
    def auroc(self) -> float | None:
        return self._area(1, 1.0)

    @property
    def aupro(self) -> float | None:
        """The mean share of each flawed region that is found, over false positive rates up to 30%."""
        return self._area(2, PRO_LIMIT)

    def _area(self, row: int, limit: float) -> float | None:
        if not self.counts[0].any() or not self.counts[row].any():
            return None
        false, true = (np.append(0, np.cumsum(c[::-1])) / c.sum() for c in self.counts[[0, row]])
        within = false < limit
        heights = np.append(
            true[within], np.interp(limit, false[: within.sum() + 1], true[: within.sum() + 1])
        )
        return float(np.trapezoid(heights, np.append(false[within], limit)) / limit)
