"""What EM and the one-iteration fit share: each set of points is fitted on its own, in a compiled loop."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import Field

from gmmtex.arrays import Arrays, Floats, Indices
from gmmtex.errors import InputError
from gmmtex.mixtures.base import MixtureFit, PointSets, Weights
from gmmtex.mixtures.batch import Mixtures

Parameters = tuple[Floats, Floats, Floats]
"""Weights, means and covariances."""


class JoinedSets(NamedTuple):
    """Sets one after another: set i has the rows from `bounds[i]` to `bounds[i + 1]`."""

    points: Floats
    weights: Floats
    masses: Floats
    """The weights times the power of two that brings their set's heaviest between 1 and 2."""
    bounds: Indices


class SeparateFit(MixtureFit):
    """A fit with full covariances that learns nothing from other sets."""

    components: int = Field(default=5, ge=1, le=1024)
    shrinkage: float = Field(default=0.0, ge=0, le=1)
    """How far each covariance moves toward that of the whole set."""
    regularisation: float | None = Field(default=None, ge=1e-100, le=1e100)
    """Added to each covariance's diagonal. By default a millionth of the coordinate's variance."""

    def fit(
        self,
        point_sets: PointSets,
        seeds: Sequence[int],
        learned: Arrays,
        weights: Weights = None,
    ) -> tuple[Mixtures, int]:
        sets = join_sets(point_sets, weights)
        shape, size = (len(point_sets), self.components), sets.points.shape[1]
        out = np.zeros(shape), np.zeros((*shape, size)), np.zeros((*shape, size, size))
        repairs = self._fit_all(sets, np.array(seeds, dtype=np.int64), out)
        return Mixtures.unchecked(*out), repairs

    @abstractmethod
    def _fit_all(self, sets: JoinedSets, seeds: Indices, out: Parameters) -> int:
        """Fill one row of `out` for each set, and count the repaired fits."""


def join_sets(point_sets: PointSets, weights: Weights) -> JoinedSets:
    """The sets without their points of no weight."""
    points = np.ascontiguousarray(np.concatenate(point_sets, dtype=np.float64))
    joined, bounds = np.ones(len(points)), np.cumsum([0, *map(len, point_sets)])
    for row, own in enumerate(() if weights is None else weights):
        if own is not None:
            joined[bounds[row] : bounds[row + 1]] = own
    if (joined == 1).all():
        return JoinedSets(points, joined, joined, bounds)
    kept = np.flatnonzero(joined)
    points, joined, bounds = points[kept], joined[kept], kept.searchsorted(bounds)
    if not (sizes := np.diff(bounds)).all():
        raise InputError(f"weights[{sizes.argmin()}] is 0 for every point, which leaves nothing to fit.")
    _, powers = np.frexp(np.maximum.reduceat(joined, bounds[:-1]))
    return JoinedSets(points, joined, np.ldexp(joined, 1 - powers.repeat(sizes)), bounds)
