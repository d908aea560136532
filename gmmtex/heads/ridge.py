"""Kernel ridge regression of class indicators, with values for held-out samples at almost no extra cost."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from gmmtex.arrays import Floats, Indices, slices
from gmmtex.heads.cholesky import factor, inverse_root
from gmmtex.heads.gallery import Plan
from gmmtex.heads.reference import SAMPLED_ROWS
from gmmtex.runtime.parallel import run_tasks
from gmmtex.runtime.progress import tracked

BAND, STRIP = 1024, 256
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
    n_jobs: int | None = None,
) -> Ridge:
    """Minimise Σ wᵢ‖f(xᵢ) − yᵢ‖² + ridge·‖f‖², with class indicators y and balancing weights w.

    Each image gives the same number of samples. `kernel_of` gives the kernel from some images' samples to
    the gallery's. `among` is that within the gallery, and is used up; some rows do if the gallery is a part.
    """
    n = among.shape[1] // len(plan.gallery)
    targets = indicators(labels, int(labels.max()) + 1)[:, None].repeat(n, axis=1)
    weights = balancing_weights(labels)
    if len(plan.gallery) < len(labels):
        return _low_rank(kernel_of, targets, weights, plan, ridge, n_jobs)
    ridges = (ridge / weights).repeat(n)
    among = among if ridges.min() >= LEAST_SINGLE_RIDGE else among.astype(float, copy=False)
    with suppress(np.linalg.LinAlgError):
        if np.allclose(among[:SAMPLED_ROWS], among[:, :SAMPLED_ROWS].T, atol=1e-3):
            return _exact(inverse_root(among, ridges), targets, groups, plan.held)
    # Other distances than Euclidean ones can make K asymmetric or indefinite. Its rows then are features.
    features = kernel_of(plan.gallery).astype(float)
    duals, values = _exact(inverse_root(features @ features.T, ridges), targets, groups, plan.held)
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
    kernel_of: Callable[[Indices], Floats],
    targets: Floats,
    weights: Floats,
    plan: Plan,
    ridge: float,
    n_jobs: int | None,
) -> Ridge:
    """(KᵀWK + ridge)α = KᵀWy for kernels K to the gallery, first without the held images.

    The parts that threads take are the same for any number of them, and so is the rounding.
    """
    from scipy.linalg import cho_solve

    n, n_classes = targets.shape[1:]
    size, spread = len(plan.gallery) * n, partial(run_tasks, n_jobs=n_jobs, local=True)

    def weigh(images: Indices, weighted: Floats, rows: slice) -> Floats:
        """Fills in √W [K y] for these rows, and returns each image's mean of K."""
        own = images[rows]
        kernel, roots = kernel_of(own).reshape(len(own), n, size), np.sqrt(weights[own])[:, None, None]
        np.multiply(kernel, roots, out=weighted[rows, :, :size])
        weighted[rows, :, size:] = targets[own] * roots
        return kernel.mean(axis=1, dtype=float)

    def add(sums: Floats, weighted: Floats, strip: slice) -> None:
        sums[strip, strip.start :] += weighted[:, strip].T @ weighted[:, strip.start :]

    def sums_over(images: Indices, sums: Floats) -> Iterator[Floats]:
        """Adds to the upper triangle of [KᵀWK KᵀWy], and yields the means."""
        bands = [images[band] for band in slices(len(images), 2 * BAND // n + 1)]
        for band in tracked(bands, len(bands), "fitting"):
            weighted = np.empty((len(band), n, size + n_classes))
            yield from spread(partial(weigh, band, weighted), slices(len(band), STRIP // n + 1))
            list(spread(partial(add, sums, weighted.reshape(len(band) * n, -1)), slices(size, STRIP)))

    def solve(sums: Floats) -> Floats:
        # The second term keeps the matrix definite in spite of rounding.
        upper = factor(sums[:, :size], ridge * LOW_RANK_RIDGE + 1e-14 * sums.trace())
        return cho_solve((upper.T, True), sums[:, size:], check_finite=False)

    without_held = np.zeros((size, size + n_classes))
    deque(sums_over(np.setdiff1d(plan.rows, plan.held), without_held), 0)
    with_held = without_held.copy()
    means = np.vstack([np.empty((0, size)), *sums_over(plan.held, with_held)])
    first, coefficients = spread(solve, [without_held, with_held])
    return Ridge(coefficients, means @ first)
