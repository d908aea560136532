"""What EM and the one-iteration fit share: each set of points is fitted on its own, in a compiled loop."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from gmmtex.arrays import Arrays, Floats, Indices
from gmmtex.mixtures.base import MixtureFit, PointSets
from gmmtex.mixtures.batch import Mixtures

Parameters = tuple[Floats, Floats, Floats]
"""Weights, means and covariances."""


class SeparateFit(MixtureFit):
    """A fit with full covariances that learns nothing from other sets."""

    components: int = Field(default=5, ge=1, le=1024)
    shrinkage: float = Field(default=0.0, ge=0, le=1)
    """How far each covariance moves toward that of the whole set."""
    regularisation: float = Field(default=1e-6, ge=1e-100, le=1e100)
    """Added to each covariance's diagonal."""

    def fit(self, point_sets: PointSets, seeds: Sequence[int], learned: Arrays) -> tuple[Mixtures, int]:
        if isinstance(point_sets, np.ndarray):  # sets of one size need no copy
            points = np.require(point_sets, np.float64, ["C", "W"]).reshape(-1, point_sets.shape[2])
            bounds = np.arange(0, len(points) + 1, point_sets.shape[1])
        else:
            points = np.ascontiguousarray(np.concatenate(point_sets, dtype=np.float64))
            bounds = np.cumsum([0, *map(len, point_sets)])
        shape, size = (len(point_sets), self.components), points.shape[1]
        out = np.zeros(shape), np.zeros((*shape, size)), np.zeros((*shape, size, size))
        repairs = self._fit_all(points, bounds, np.array(seeds, dtype=np.int64), out)
        return Mixtures.unchecked(*out), repairs

    @abstractmethod
    def _fit_all(self, points: Floats, bounds: Indices, seeds: Indices, out: Parameters) -> int:
        """Fill row i of `out` from `points[bounds[i]:bounds[i + 1]]`, and count the repaired fits."""
