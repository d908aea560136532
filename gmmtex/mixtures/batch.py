"""A batch of Gaussian mixtures."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from gmmtex.arrays import Arrays, Floats, Indices
from gmmtex.errors import InputError
from gmmtex.mixtures import checks, scikit


class Mixtures:
    """N mixtures of K Gaussians in n dimensions. Immutable: it keeps read-only float64 copies.

    Parameters
    ----------
    weights : array of shape (N, K)
        Positive, and summing to 1 for each mixture.
    means : array of shape (N, K, n)
    covariances : array of shape (N, K, n, n)
        Symmetric and positive definite.

    Raises
    ------
    InputError
        Names the first index at fault. Rounding at float32's level is mended instead.
    """

    weights: Floats
    means: Floats
    covariances: Floats

    def __init__(self, weights: ArrayLike, means: ArrayLike, covariances: ArrayLike) -> None:
        weights, means = checks.real_array("weights", weights), checks.real_array("means", means)
        covariances = checks.real_array("covariances", covariances)
        _check_shapes(weights, means, covariances)
        self._hold(weights=_normalised(weights), means=means.copy())
        self._hold(covariances=checks.symmetric("covariances", covariances))
        self._hold(cholesky=checks.cholesky_factors("covariances", self.covariances))

    def _hold(self, **arrays: Floats) -> None:
        vars(self).update({name: _read_only(array) for name, array in arrays.items()})

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"Mixtures cannot be changed. Make a new one with the other {name}.")

    def __reduce__(self) -> tuple[Any, ...]:
        # Copied and unpickled arrays would otherwise be writable.
        return self.unchecked, tuple(self.arrays().values())

    @classmethod
    def unchecked(cls, weights: Floats, means: Floats, covariances: Floats) -> Self:
        """Wrap arrays that are valid by construction, and that nobody will change."""
        mixtures = cls.__new__(cls)
        mixtures._hold(weights=weights, means=means, covariances=covariances)
        return mixtures

    @classmethod
    def from_sklearn(cls, models: Any | Iterable[Any]) -> Self:
        """From one fitted `GaussianMixture` or several of equal size, with any `covariance_type`."""
        return cls(*scikit.parameters_of(list(models) if isinstance(models, Iterable) else [models]))

    def to_sklearn(self) -> list[Any]:
        """One fitted `GaussianMixture` with full covariances for each mixture."""
        parameters = zip(self.weights, self.means, self.covariances, self.cholesky, strict=True)
        return [scikit.fitted_model(*mixture) for mixture in parameters]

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
        return _read_only(checks.cholesky_factors("covariances", self.covariances))

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: int | slice | Indices | list[int]) -> Self:
        """Some of the mixtures; one index gives a batch of one."""
        rows = [int(rows)] if isinstance(rows, int | np.integer) else rows
        return self.unchecked(self.weights[rows], self.means[rows], self.covariances[rows])

    def __repr__(self) -> str:
        return f"Mixtures(N={len(self)}, K={self.n_components}, n={self.n_features})"


def _read_only(array: Floats) -> Floats:
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def _check_shapes(weights: Floats, means: Floats, covariances: Floats) -> None:
    agree = weights.shape == means.shape[:2] and covariances.shape == means.shape + means.shape[2:]
    if means.ndim != 3 or not agree or 0 in means.shape:
        hint = " For a single mixture, add a first axis of length 1." if weights.ndim == 1 else ""
        raise InputError(
            f"weights, means and covariances have the shapes {weights.shape}, {means.shape} and "
            f"{covariances.shape}. Give (N, K), (N, K, n) and (N, K, n, n), with no empty axis.{hint}"
        )


def _normalised(weights: Floats) -> Floats:
    if (weights <= 0).any():
        index = checks.first(weights <= 0)
        raise InputError(
            f"{checks.entry('weights', index)} is {weights[index]:g}. Every weight must be positive; "
            "leave out a component that has none."
        )
    sums = weights.sum(axis=1)
    errors = np.abs(sums - 1)
    if (errors > checks.ROUNDING).any():
        row = (errors > checks.ROUNDING).argmax()
        raise InputError(f"weights[{row}] sums to {sums[row]:.8g}, not 1. Divide the weights by their sum.")
    # Weights that are right to float64's precision keep their bits.
    return weights / np.where(errors > 1e-12, sums, 1)[:, None]
