"""Each image's nearest others, found without labels, and what they say of outliers and wrong labels."""

from typing import NamedTuple

import numpy as np

from gmmtex.arrays import Floats, Indices, slices
from gmmtex.heads.base import Views

DIMENSIONS = 96
SAMPLED_VECTORS = 2000
SHIFTS = 2
"""Two images are compared at their best offset, of at most so many scales: an octave."""
DAMPING = 3.0
"""Whitening spares the directions in which an image's scales differ by less than this many mean variances."""
BAND_DISTANCES = 2**22
VOTERS = 15


class Neighbours(NamedTuple):
    """The nearest first. Each array is (images, k); a distance is infinite where there are too few."""

    images: Indices
    distances: Floats

    @property
    def weights(self) -> Floats:
        """One over the rank, which needs no scale and so suits tight and loose textures alike."""
        return np.isfinite(self.distances) / np.arange(1, self.images.shape[1] + 1)


def reduced(vectors: Floats) -> Floats:
    """(images, scales, d) on their main axes, with what only changes between an image's scales toned down."""
    from sklearn.decomposition import PCA

    rows = vectors.reshape(-1, vectors.shape[2])
    sample = vectors[:: len(rows) // SAMPLED_VECTORS + 1].reshape(-1, vectors.shape[2])
    with np.errstate(invalid="ignore", divide="ignore"):  # identical images have no variance to explain
        axes = PCA(min(DIMENSIONS, *sample.shape), random_state=0).fit(sample)
    points = axes.transform(rows).reshape(*vectors.shape[:2], -1)
    within = (points - points.mean(axis=1, keepdims=True)).reshape(len(rows), -1)
    variances, directions = np.linalg.eigh(within.T @ within / len(rows))
    points = points @ (directions / np.sqrt(variances + DAMPING * variances.mean() + 1e-12))
    return points / (np.sqrt(np.square(points).sum(axis=2).mean()) or 1)


def nearest_images(views: Views, groups: Indices, k: int) -> Neighbours:
    """The k nearest images of other groups, from `reduced` vectors. Each view counts alike."""
    n = len(groups)
    found = Neighbours(np.empty((n, min(k, n - 1)), np.intp), np.empty((n, min(k, n - 1))))
    for band in slices(n, BAND_DISTANCES // n + 1):
        squared = np.sum([_squared(view[band], view) for view in views.values()], axis=0)
        squared[groups[band, None] == groups] = np.inf
        some = np.argpartition(squared, found.images.shape[1] - 1, axis=1)[:, : found.images.shape[1]]
        found.images[band] = np.take_along_axis(some, np.take_along_axis(squared, some, 1).argsort(axis=1), 1)
        found.distances[band] = np.sqrt(np.take_along_axis(squared, found.images[band], 1))
    return found


def _squared(a: Floats, b: Floats) -> Floats:
    from sklearn.metrics import euclidean_distances

    scales, least = a.shape[1], np.full((len(a), len(b)), np.inf, np.float32)
    reach = min(SHIFTS, scales // 3)
    for shift in range(-reach, reach + 1):
        shared = scales - abs(shift)
        left, right = (
            x[:, max(s, 0) :][:, :shared].reshape(len(x), -1) for x, s in ((a, shift), (b, -shift))
        )
        np.minimum(least, euclidean_distances(left, right, squared=True) / shared, out=least)
    return least


def outlier_scores(neighbours: Neighbours) -> Floats:
    """How far an image is from its three nearest, as a robust z-score of the logarithm among all images."""
    nearest = np.ma.masked_invalid(neighbours.distances[:, :3]).mean(axis=1).filled(0)
    offsets = np.log(nearest + 1e-9) - np.median(np.log(nearest + 1e-9))
    return offsets / max(1.4826 * float(np.median(np.abs(offsets))), 0.1)


def label_doubts(neighbours: Neighbours, labels: Indices) -> tuple[Floats, Indices]:
    """From −1 to 1, the lead of another class over an image's own in the neighbours' vote; and that class."""
    weights, rows = neighbours.weights[:, :VOTERS], np.arange(len(labels))
    votes = np.zeros((len(labels), labels.max() + 1))
    np.add.at(votes, (rows[:, None], labels[neighbours.images[:, :VOTERS]]), weights)
    own, votes[rows, labels] = votes[rows, labels], -1
    return (votes.max(axis=1) - own) / np.maximum(weights.sum(axis=1), 1), votes.argmax(axis=1)
