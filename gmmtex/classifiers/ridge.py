"""Kernel ridge regression of the classes on one view's distances, with scores for held-out images."""

from dataclasses import dataclass

import numpy as np

from gmmtex.arrays import Floats, Indices, slices
from gmmtex.classifiers.base import Training

BAND = 1024


@dataclass(frozen=True)
class Plan:
    """Which training regions the model keeps, and which images are held out to judge it."""

    gallery: Indices
    held: Indices


@dataclass(frozen=True)
class Ridge:
    """One view's model, and what it says of the plan's held images without their groups."""

    bandwidth: float
    coefficients: Floats
    """(gallery, classes)"""
    held_scores: Floats
    """(held, R, classes)"""
    held_nearest: Floats
    """(held, R): the distance to the nearest gallery region of another group."""


def similarity(distances: Floats, bandwidth: float) -> Floats:
    """The Gaussian kernel exp(−d² / bandwidth)."""
    return np.exp(np.square(distances) / -bandwidth)


def regions_of(images: Indices, training: Training) -> Indices:
    return (images[:, None] * training.n_regions + np.arange(training.n_regions)).ravel()


def make_plan(training: Training, most: int) -> Plan:
    """Every region if there are at most `most`; otherwise that many, spread evenly over the classes."""
    labels, groups = training.labels, training.groups
    pairs = np.unique(np.stack([labels, groups]), axis=1)
    has_other_group = np.bincount(pairs[0])[labels] > 1
    if len(labels) * training.n_regions <= most:
        return Plan(np.arange(len(labels) * training.n_regions), np.flatnonzero(has_other_group))
    rng = np.random.default_rng(0)
    held = _some_groups(training, rng)
    regions = rng.permutation(regions_of(np.flatnonzero(~held), training))
    turns = _turns(labels[regions // training.n_regions])
    return Plan(np.sort(regions[np.argsort(turns, kind="stable")[:most]]), np.flatnonzero(held))


def _turns(labels: Indices) -> Indices:
    """For each item, how many of its class come before it."""
    order, turns = np.argsort(labels, kind="stable"), np.empty(len(labels), np.int64)
    turns[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return turns


def _some_groups(training: Training, rng: np.random.Generator) -> Indices:
    """A mask of whole groups with about a fifth of the images, or 1,000. Each class keeps half of its own."""
    labels = training.labels
    held, spare = np.zeros(len(labels), bool), np.bincount(labels) // 2
    for image in rng.permutation(len(labels)):
        members = training.groups == training.groups[image]
        taken = np.bincount(labels[members], minlength=len(spare))
        if not held[image] and (taken <= spare).all():
            held, spare = held | members, spare - taken
            if held.sum() >= min(len(labels) // 5, 1000):
                break
    return held


def fit_ridge(training: Training, view: int, plan: Plan, *, width: float, ridge: float) -> Ridge:
    """Minimise Σ wᵢ‖f(xᵢ) − yᵢ‖² + ridge·‖f‖², with y the centred class indicator and w balancing classes."""
    labels = training.labels.repeat(training.n_regions)
    targets = np.eye(training.n_classes)[labels] - 1 / training.n_classes
    weights = len(labels) / training.n_classes / np.bincount(labels)[labels]
    among = training.distances(view, plan.gallery, plan.gallery)
    bandwidth = width * float(np.square(among).mean()) or 1.0
    gram = similarity(among, bandwidth)
    gram = (gram + gram.T) / 2
    groups, held = training.groups.repeat(training.n_regions), regions_of(plan.held, training)

    if len(plan.gallery) == len(labels):
        inverse = _inverse(gram, ridge / weights)
        coefficients = inverse @ targets
        scores = np.zeros_like(targets)
        for group in np.unique(groups[held]):
            own = np.flatnonzero(groups == group)
            scores[own] = targets[own] - np.linalg.solve(inverse[np.ix_(own, own)], coefficients[own])
        scores, nearest = scores[held], np.where(groups[:, None] == groups, np.inf, among).min(axis=1)[held]
    else:
        values, vectors = np.linalg.eigh(gram)
        kept = values > 1e-7 * values[-1]
        normal, moments = ridge * gram, np.zeros((len(gram), training.n_classes))
        basis = vectors[:, kept] / np.sqrt(values[kept])

        def add_and_solve(regions: Indices) -> Floats:
            for band in slices(len(regions), BAND):
                rows = regions[band]
                roots = np.sqrt(weights[rows, None])
                block = roots * similarity(training.distances(view, rows, plan.gallery), bandwidth)
                normal[:] += block.T @ block
                moments[:] += block.T @ (roots * targets[rows])
            return basis @ np.linalg.solve(basis.T @ normal @ basis, basis.T @ moments)

        without = add_and_solve(np.setdiff1d(np.arange(len(labels)), held))
        scores, nearest = np.empty((len(held), training.n_classes)), np.empty(len(held))
        for band in slices(len(held), BAND):
            distances = training.distances(view, held[band], plan.gallery)
            scores[band], nearest[band] = similarity(distances, bandwidth) @ without, distances.min(axis=1)
        coefficients = add_and_solve(held)
    shape = len(plan.held), training.n_regions
    return Ridge(bandwidth, coefficients, scores.reshape(*shape, training.n_classes), nearest.reshape(shape))


def _inverse(gram: Floats, ridges: Floats) -> Floats:
    """(gram + diag(ridges))⁻¹. Non-Euclidean distances can give negative eigenvalues, which are dropped."""
    from scipy.linalg import lapack

    factor, failed = lapack.dpotrf(gram + np.diag(ridges), lower=True)
    if failed:
        values, vectors = np.linalg.eigh(gram)
        return np.linalg.inv((vectors * np.abs(values)) @ vectors.T + np.diag(ridges))
    lower = lapack.dpotri(factor, lower=True)[0]
    return lower + np.tril(lower, -1).T
