"""Kernel ridge regression of class indicators, with values for held-out samples at almost no extra cost."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from gmmtex.arrays import Floats, Indices, slices
from gmmtex.heads.gallery import Plan
from gmmtex.heads.reference import SAMPLED_ROWS

BAND = 1024
LOW_RANK_RIDGE = 0.01
"""The low-rank fit squares the kernel's small eigenvalues, so it takes this share of the ridge."""
LEAST_SINGLE_RIDGE = 1e-4
"""A smaller ridge would drown in the rounding of single precision."""


class Ridge(NamedTuple):
    coefficients: Floats
    """(gallery's samples, classes)"""
    held_values: Floats
    """(held images, classes): the mean over an image's samples, from a fit without its group."""


def similarity(squared_distances: Floats, bandwidth: float) -> Floats:
    """The Gaussian kernel exp(−d² / bandwidth), in the place of the distances."""
    squared_distances *= -1 / bandwidth
    return np.exp(squared_distances, out=squared_distances)


def balancing_weights(labels: Indices) -> Floats:
    """Weights with a mean of 1 and the same sum in every class that occurs."""
    sizes = np.bincount(labels)
    return len(labels) / (np.count_nonzero(sizes) * sizes[labels])


def indicators(labels: Indices, n_classes: int) -> Floats:
    """One-hot rows, less their mean."""
    return (labels[:, None] == np.arange(n_classes)) - 1 / n_classes


def fit_ridge(
    among: Floats,
    kernel_of: Callable[[Indices], Floats],
    labels: Indices,
    groups: Indices,
    plan: Plan,
    ridge: float,
) -> Ridge:
    """Minimise Σ wᵢ‖f(xᵢ) − yᵢ‖² + ridge·‖f‖², with class indicators y and balancing weights w.

    Each image gives the same number of samples. `among` is the kernel within the gallery, and is used up.
    `kernel_of` gives the kernel from some images' samples to the gallery's.
    """
    n = len(among) // len(plan.gallery)
    targets = indicators(labels, int(labels.max()) + 1)[:, None].repeat(n, axis=1)
    weights = balancing_weights(labels)
    if len(plan.gallery) < len(labels):
        return _low_rank(kernel_of, targets, weights, plan, ridge)
    ridges = (ridge / weights).repeat(n)
    among = among if ridges.min() >= LEAST_SINGLE_RIDGE else among.astype(float, copy=False)
    with suppress(np.linalg.LinAlgError):
        if np.allclose(among[:SAMPLED_ROWS], among[:, :SAMPLED_ROWS].T, atol=1e-3):
            return _exact(_inverse_root(among, ridges), targets, groups, plan.held)
    # Other distances than Euclidean ones can make K asymmetric or indefinite. Its rows then are features.
    features = kernel_of(plan.gallery).astype(float)
    duals, values = _exact(_inverse_root(features @ features.T, ridges), targets, groups, plan.held)
    return Ridge(features.T @ duals, values)


def _exact(root: Floats, targets: Floats, groups: Indices, held: Indices) -> Ridge:
    """With G = (K + ridge/w)⁻¹ and α = Gy, leaving the group g out gives it the values y_g − G_gg⁻¹α_g."""
    n, n_classes = targets.shape[1:]
    duals = root @ (root.T @ targets.reshape(-1, n_classes).astype(root.dtype))
    values, by_group = targets[:, 0].copy(), np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)[groups[by_group]] * np.isin(groups[by_group], groups[held])
    for size in np.unique(sizes[sizes > 0]):  # groups of one size are solved together
        members = by_group[sizes == size].reshape(-1, size)
        for own in (members[band] for band in slices(len(members), BAND // (4 * size * n) + 1)):
            samples = (own[..., None] * n + np.arange(n)).reshape(len(own), -1)
            rows = root[samples, samples.min() :].astype(float)
            changes = np.linalg.solve(rows @ rows.mT, duals[samples])
            values[own] -= changes.reshape(*own.shape, n, n_classes).mean(axis=2)
    return Ridge(duals, values[held])


def _low_rank(
    kernel_of: Callable[[Indices], Floats], targets: Floats, weights: Floats, plan: Plan, ridge: float
) -> Ridge:
    """(KᵀWK + ridge)α = KᵀWy for kernels K to the gallery, in bands, first without the held images."""
    from scipy.linalg import cho_solve
    from scipy.linalg.blas import dsyrk

    n, n_classes = targets.shape[1:]
    size, held = len(plan.gallery) * n, plan.held
    normal, moments = np.zeros((size, size)), np.zeros((size, n_classes))

    def add(images: Indices, kernel: Floats) -> None:
        roots = np.sqrt(weights[images]).repeat(n)[:, None]
        weighted = kernel * roots
        dsyrk(1.0, weighted.T, beta=1.0, c=normal.T, lower=True, overwrite_c=True)
        moments[:] += weighted.T @ (roots * targets[images].reshape(-1, n_classes))

    def solve(matrix: Floats) -> Floats:
        # The second term keeps the matrix definite in spite of rounding.
        factor = _factor(matrix, ridge * LOW_RANK_RIDGE + 1e-14 * normal.trace())
        return cho_solve((factor, True), moments, check_finite=False)

    others = np.setdiff1d(plan.rows, held)
    for band in slices(len(others), BAND // n + 1):
        add(others[band], kernel_of(others[band]))
    without_held, values = solve(normal.copy()), np.empty((len(held), n_classes))
    for band in slices(len(held), BAND // n + 1):
        kernel = kernel_of(held[band])
        values[band] = (kernel @ without_held).reshape(-1, n, n_classes).mean(axis=1)
        add(held[band], kernel)
    return Ridge(solve(normal), values)


def _factor(matrix: Floats, diagonal: Floats | float) -> Floats:
    """The lower Cholesky factor of matrix + diagonal, in the place of the matrix.

    Only the upper triangle is read. `LinAlgError` if the sum is not definite.
    """
    from scipy.linalg import cholesky

    matrix[np.diag_indices_from(matrix)] += diagonal
    return cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)


def _inverse_root(matrix: Floats, diagonal: Floats | float) -> Floats:
    """The upper triangular R with RRᵀ = (matrix + diagonal)⁻¹, in the place of the matrix."""
    from scipy.linalg import get_lapack_funcs

    factor = _factor(matrix, diagonal)
    return get_lapack_funcs("trtri", [factor])(factor, lower=True, overwrite_c=True)[0].T
