"""Mixtures for descriptors that have too many dimensions for one full covariance."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from gmmtex.arrays import Arrays, Floats
from gmmtex.mixtures.base import MixtureFit, PointSets, Weights
from gmmtex.mixtures.batch import Mixtures


class Blocks(MixtureFit):
    """Cuts each descriptor into blocks, and fits one Gaussian to each. All components weigh the same."""

    size: int = Field(ge=1)
    """A block's dimensions. It must divide the descriptor's."""
    prior: float = Field(gt=0)
    """Added to every variance, so that even one point gives a Gaussian."""

    def fit(
        self, point_sets: PointSets, seeds: Sequence[int], learned: Arrays, weights: Weights = None
    ) -> tuple[Mixtures, int]:
        pairs = zip(point_sets, weights or [None] * len(point_sets), strict=True)
        means, covariances = map(np.stack, zip(*(self._moments(*pair) for pair in pairs), strict=True))
        return Mixtures.unchecked(np.full(means.shape[:2], 1 / means.shape[1]), means, covariances), 0

    def _moments(self, points: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
        masses = np.ones(len(points)) if weights is None else weights.astype(float)
        masses /= masses.sum()
        mean = masses @ points
        offsets = (
            ((points - mean) * np.sqrt(masses)[:, None]).reshape(len(points), -1, self.size).swapaxes(0, 1)
        )
        return mean.reshape(-1, self.size), offsets.mT @ offsets + self.prior * np.eye(self.size)
