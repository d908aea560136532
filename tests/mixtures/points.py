"""Seeded sets of points to fit."""

import numpy as np


def clustered_points(seed, sets, count, dimension, clusters, *, gap=2.0):
    """(sets, count, dimension): Gaussian clusters of random shape, centres about `gap` apart per axis."""
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(sets, count, dimension))
    for own, labels in zip(points, rng.integers(clusters, size=(sets, count)), strict=True):
        for cluster in range(clusters):
            shape = rng.normal(size=(dimension, dimension)) / np.sqrt(dimension)
            own[labels == cluster] = own[labels == cluster] @ shape + gap * rng.normal(size=dimension)
    return points
