"""What the learned reductions share: a bounded sample of training components, and their neighbourhoods."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from gmmtex.arrays import Floats, Indices
from gmmtex.errors import InputError
from gmmtex.measures.emd import EarthMover
from gmmtex.mixtures.batch import Mixtures

POOL = 1024
"""The most training components that are learned from."""


class Reduction(EarthMover):
    """The earth mover's distance between components that a learned `projection` has made smaller."""

    learns: ClassVar[bool] = True

    dimension: int | None = Field(default=None, ge=1)
    """The size of the reduced components; by default it follows the mixtures' dimension."""
    neighbours: int = Field(default=5, ge=1, le=64)
    """The size of the neighbourhoods that the projection should preserve."""
    seed: int = Field(default=0, ge=0)

    def _pool(self, training: Mixtures) -> Mixtures:
        """Up to `POOL` training components in random order, each as a mixture of one."""
        total = training.weights.size
        if total < 2:
            raise InputError(
                f"measure: this measure learns from 2 or more training components, not {total}. Give more."
            )
        chosen = np.random.default_rng(self.seed).choice(total, min(total, POOL), replace=False)
        picks = np.divmod(chosen[:, None], training.n_components)
        return Mixtures.unchecked(
            np.ones((len(chosen), 1)), training.means[picks], training.covariances[picks]
        )

    def _nearest(self, distances: Floats) -> Indices:
        """The neighbours of the pool's first components, from their distances to all of it."""
        others = np.where(np.eye(len(distances), distances.shape[1]), np.inf, distances)
        return np.argsort(others, axis=1, kind="stable")[:, : min(self.neighbours, others.shape[1] - 1)]

    def _reduced_size(self, *, default: int, full: int) -> int:
        if self.dimension and self.dimension > full:
            raise InputError(
                f"measure.dimension: {self.dimension} is more than the components have. Give {full} or less."
            )
        return self.dimension or default
