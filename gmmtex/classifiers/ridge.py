"""Kernel ridge regression of class indicators, with scores for held-out samples at almost no extra cost."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gmmtex.arrays import Floats, Indices, slices

BAND = 1024


@dataclass(frozen=True)
class Samples:
    labels: Indices
    groups: Indices
    squared_distances: Callable[[Indices, Indices], Floats]
    gallery: Indices
    """The samples that carry coefficients. Unless these are all, none shares a group with a held one."""
    held: Indices
    """The samples to score without their own group."""


@dataclass(frozen=True)
class Ridge:
    typical: float
    """The mean squared distance within the gallery."""
    coefficients: Floats
    """(gallery, classes)"""
    held_values: Floats
    """(held, classes)"""
    held_nearest: Floats
    """(held,): the squared distance to the nearest gallery sample of another group."""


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
    among = samples.squared_distances(samples.gallery, samples.gallery)
    typical, n_classes = float(among.mean()) or 1.0, int(samples.labels.max()) + 1
    targets = (samples.labels[:, None] == np.arange(n_classes)) - 1 / n_classes
    solve = _exact if len(samples.gallery) == len(samples.labels) else _low_rank
    return Ridge(typical, *solve(samples, among, targets, width * typical, ridge))


def _exact(
    samples: Samples, among: Floats, targets: Floats, bandwidth: float, ridge: float
) -> tuple[Floats, Floats, Floats]:
    """With G = (K + ridge/w)⁻¹ and α = Gy, leaving the group g out gives it the scores y_g − G_gg⁻¹α_g."""
    root = _inverse_root(similarity(among, bandwidth), ridge / balancing_weights(samples.labels))
    coefficients = root @ (root.T @ targets)
    scores, nearest = np.empty_like(targets), np.empty(len(targets))
    for group in np.unique(samples.groups[samples.held]):
        own = np.flatnonzero(samples.groups == group)
        rows = root[own]
        scores[own] = targets[own] - np.linalg.solve(rows @ rows.T, coefficients[own])
        nearest[own] = among[own].min(axis=1, where=samples.groups != group, initial=np.inf)
    return coefficients, scores[samples.held], nearest[samples.held]


def _low_rank(
    samples: Samples, among: Floats, targets: Floats, bandwidth: float, ridge: float
) -> tuple[Floats, Floats, Floats]:
    """Nyström's method: (KᵀWK + ridge·K_gallery)α = KᵀWy, summed in bands, first without the held samples."""
    from scipy.linalg.blas import dsyrk

    gallery, held, roots = samples.gallery, samples.held, np.sqrt(balancing_weights(samples.labels))[:, None]
    normal, moments = ridge * similarity(among, bandwidth), np.zeros((len(gallery), targets.shape[1]))

    def add(rows: Indices, kernel: Floats) -> None:
        kernel *= roots[rows]
        dsyrk(1.0, kernel.T, beta=1.0, c=normal.T, lower=True, overwrite_c=True)
        moments[:] += kernel.T @ (roots[rows] * targets[rows])

    def solve() -> Floats:
        root = _inverse_root(normal, 1e-12 * normal.diagonal().sum())
        return root @ (root.T @ moments)

    others = np.setdiff1d(np.arange(len(targets)), held)
    for band in slices(len(others), BAND):
        add(others[band], similarity(samples.squared_distances(others[band], gallery), bandwidth))
    without_held, scores, nearest = solve(), np.empty_like(targets[held]), np.empty(len(held))
    for band in slices(len(held), BAND):
        squared = samples.squared_distances(held[band], gallery)
        kernel = similarity(squared, bandwidth)
        scores[band], nearest[band] = kernel @ without_held, squared.min(axis=1)
        add(held[band], kernel)
    return solve(), scores, nearest


def _inverse_root(matrix: Floats, diagonal: Floats | float) -> Floats:
    """R with RRᵀ = (matrix + diagonal)⁻¹, from the upper triangle.

    Distances that are not Euclidean can give the kernel negative eigenvalues; their signs are dropped.
    """
    from scipy.linalg import lapack

    raised = matrix.copy()
    raised[np.diag_indices_from(raised)] += diagonal
    factor, failed = lapack.dpotrf(raised.T, lower=True, overwrite_a=True)
    if not failed:
        return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0].T
    values, vectors = np.linalg.eigh(matrix, UPLO="U")
    return vectors / np.sqrt(np.abs(values) + np.mean(diagonal))
