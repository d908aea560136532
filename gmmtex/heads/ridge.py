"""Kernel ridge regression of class indicators, with values for held-out samples at almost no extra cost."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from gmmtex.arrays import Floats, Indices, slices

BAND = 1024
SAMPLED_ROWS = 64
MOST_MEDIANS = 20
LOW_RANK_RIDGE = 0.01
"""The low-rank fit squares the kernel's small eigenvalues, so it takes this share of the ridge."""


@dataclass(frozen=True)
class Samples:
    labels: Indices
    groups: Indices
    squared_distances: Callable[[Indices], Floats]
    """From some samples to the gallery."""
    gallery: Indices
    """The samples that carry coefficients. Unless these are all, none shares a group with a held one."""
    held: Indices
    """The samples to score without their own group."""


@dataclass(frozen=True)
class Ridge:
    typical: float
    """The usual squared distance within the gallery."""
    bandwidth: float
    coefficients: Floats
    """(gallery, classes)"""
    held_values: Floats
    """(held, classes)"""
    held_nearest: Floats
    """(held,): the squared distance to the nearest gallery sample of another group, over `typical`."""


def similarity(squared_distances: Floats, bandwidth: float) -> Floats:
    """The Gaussian kernel exp(−d² / bandwidth)."""
    exponents = squared_distances * (-1 / bandwidth)
    return np.exp(exponents, out=exponents)


def balancing_weights(labels: Indices) -> Floats:
    """Weights with a mean of 1 and the same sum in every class that occurs."""
    sizes = np.bincount(labels)
    return len(labels) / (np.count_nonzero(sizes) * sizes[labels])


def fit_ridge(samples: Samples, *, width: float, ridge: float) -> Ridge:
    """Minimise Σ wᵢ‖f(xᵢ) − yᵢ‖² + ridge·‖f‖², with centred class indicators y and balancing weights w.

    The kernel's bandwidth is `width` times the typical squared distance.
    """
    among = samples.squared_distances(samples.gallery)
    typical, n_classes = _typical(among), int(samples.labels.max()) + 1
    targets = (samples.labels[:, None] == np.arange(n_classes)) - 1 / n_classes
    solve = _exact if len(samples.gallery) == len(samples.labels) else _low_rank
    coefficients, values, nearest = solve(samples, among, targets, width * typical, ridge)
    return Ridge(typical, width * typical, coefficients, values, nearest / typical)


def _typical(squared: Floats) -> float:
    """The mean, unless a few huge values rule it, as they do for KL divergences."""
    some = squared[:: len(squared) // SAMPLED_ROWS + 1]
    return min(float(squared.mean()), MOST_MEDIANS * float(np.median(some[some > 0]))) if some.any() else 1.0


def _exact(
    samples: Samples, among: Floats, targets: Floats, bandwidth: float, ridge: float
) -> tuple[Floats, Floats, Floats]:
    """With G = (K + ridge/w)⁻¹ and α = Gy, leaving the group g out gives it the values y_g − G_gg⁻¹α_g."""
    kernel, ridges = similarity(among, bandwidth), ridge / balancing_weights(samples.labels)
    root, is_definite = _kernel_root(kernel, ridges)
    duals = root @ (root.T @ targets)
    values, nearest = np.empty_like(targets), np.empty(len(targets))
    for group in np.unique(samples.groups[samples.held]):
        own = np.flatnonzero(samples.groups == group)
        rows = root[own]
        values[own] = targets[own] - np.linalg.solve(rows @ rows.T, duals[own])
        nearest[own] = among[own].min(axis=1, where=samples.groups != group, initial=np.inf)
    return duals if is_definite else kernel.T @ duals, values[samples.held], nearest[samples.held]


def _kernel_root(kernel: Floats, ridges: Floats) -> tuple[Floats, bool]:
    """`_inverse_root` of K, and whether K is symmetric and definite.

    Other distances than Euclidean ones can make it neither. Its rows then serve as features, with KKᵀ.
    """
    with suppress(np.linalg.LinAlgError):
        if np.allclose(kernel[:SAMPLED_ROWS], kernel[:, :SAMPLED_ROWS].T, atol=1e-3):
            return _inverse_root(kernel, ridges), True
    return _inverse_root(kernel @ kernel.T, ridges), False


def _low_rank(
    samples: Samples, among: Floats, targets: Floats, bandwidth: float, ridge: float
) -> tuple[Floats, Floats, Floats]:
    """(KᵀWK + ridge)α = KᵀWy for kernels K to the gallery, in bands, first without the held samples."""
    from scipy.linalg.blas import dsyrk

    gallery, held, roots = samples.gallery, samples.held, np.sqrt(balancing_weights(samples.labels))[:, None]
    normal, moments = np.zeros(among.shape), np.zeros((len(gallery), targets.shape[1]))

    def add(rows: Indices, kernel: Floats) -> None:
        kernel *= roots[rows]
        dsyrk(1.0, kernel.T, beta=1.0, c=normal.T, lower=True, overwrite_c=True)
        moments[:] += kernel.T @ (roots[rows] * targets[rows])

    def solve() -> Floats:
        # The second term keeps the matrix definite in spite of rounding.
        root = _inverse_root(normal, ridge * LOW_RANK_RIDGE + 1e-14 * normal.trace())
        return root @ (root.T @ moments)

    others = np.setdiff1d(np.arange(len(targets)), held)
    for band in slices(len(others), BAND):
        add(others[band], similarity(samples.squared_distances(others[band]), bandwidth))
    without_held, values, nearest = solve(), np.empty_like(targets[held]), np.empty(len(held))
    for band in slices(len(held), BAND):
        squared = samples.squared_distances(held[band])
        kernel = similarity(squared, bandwidth)
        values[band], nearest[band] = kernel @ without_held, squared.min(axis=1)
        add(held[band], kernel)
    return solve(), values, nearest


def _inverse_root(matrix: Floats, diagonal: Floats | float) -> Floats:
    """R with RRᵀ = (matrix + diagonal)⁻¹, from the upper triangle. `LinAlgError` if that is not definite."""
    from scipy.linalg import cholesky, lapack

    raised = matrix.copy()
    raised[np.diag_indices_from(raised)] += diagonal
    factor = cholesky(raised.T, lower=True, overwrite_a=True, check_finite=False)
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0].T
