"""A batch of Gaussian mixtures."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from gmmtex.arrays import Arrays, Floats, Indices


class Mixtures:
    """N mixtures of K Gaussians in n dimensions."""

    weights: Floats
    means: Floats
    covariances: Floats

    def __init__(self, weights: ArrayLike, means: ArrayLike, covariances: ArrayLike) -> None:
        self.weights, self.means, self.covariances = (
            np.array(array, dtype=np.float64) for array in (weights, means, covariances)
        )

    @classmethod
    def unchecked(cls, weights: Floats, means: Floats, covariances: Floats) -> Self:
        """Wrap arrays that are valid by construction."""
        mixtures = cls.__new__(cls)
        mixtures.weights, mixtures.means, mixtures.covariances = weights, means, covariances
        return mixtures

    @classmethod
    def concatenate(cls, batches: Sequence["Mixtures"]) -> Self:
        """The batches' mixtures, one after another."""
        return cls.unchecked(*map(np.concatenate, zip(*(b.arrays().values() for b in batches), strict=True)))

    def arrays(self) -> Arrays:
        """`weights` (N, K), `means` (N, K, n) and `covariances` (N, K, n, n), by name."""
        return {"weights": self.weights, "means": self.means, "covariances": self.covariances}

    @property
    def n_components(self) -> int:
        return self.means.shape[1]

    @property
    def n_features(self) -> int:
        return self.means.shape[2]

    @cached_property
    def cholesky(self) -> Floats:
        """The covariances' lower triangular factors, (N, K, n, n)."""
        return np.linalg.cholesky(self.covariances)

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: int | slice | Indices | list[int]) -> Self:
        """Some of the mixtures; one index gives a batch of one."""
        rows = [int(rows)] if isinstance(rows, int | np.integer) else rows
        return self.unchecked(self.weights[rows], self.means[rows], self.covariances[rows])

    def __repr__(self) -> str:
        return f"Mixtures(N={len(self)}, K={self.n_components}, n={self.n_features})"
