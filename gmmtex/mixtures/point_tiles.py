"""The layout that the fits compute in: one SIMD lane holds one point.

Points (m, n) become tiles (⌈m / LANES⌉, n, LANES). One number per point, such as its weight,
is a row of ⌈m / LANES⌉·LANES numbers in the same order.
"""

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.runtime.compiled import subroutine
from gmmtex.runtime.lanes import LANES, scratch

EMPTY = 1e-9
"""A cluster or component with less weight than this is empty. The heaviest point weighs between 1 and 2."""


@subroutine
def tile_points(points: Floats, weights: Floats, order: Indices) -> tuple[Floats, Floats]:
    """The points as tiles, in `order`, and their weights as a row of masses: 0 past the last."""
    count, dimension = len(order), points.shape[1]
    n_tiles = (count + LANES - 1) // LANES
    tiles = scratch(n_tiles * dimension).reshape(n_tiles, dimension, LANES)
    masses = scratch(n_tiles)
    for place in range(n_tiles * LANES):
        point = order[min(place, count - 1)]
        masses[place] = weights[point] if place < count else 0.0
        for j in range(dimension):
            tiles[place // LANES, j, place % LANES] = points[point, j]
    return tiles, masses


@subroutine
def order_by(labels: Indices, n_labels: int) -> Indices:
    """The stable order that sorts the labels. Tiles of like points let the fits skip distant components."""
    places, order = np.zeros(n_labels + 1, np.int64), np.zeros(len(labels), np.int64)
    for label in labels:
        places[label + 1] += 1
    for label in range(n_labels):
        places[label + 1] += places[label]
    for point in range(len(labels)):
        order[places[labels[point]]] = point
        places[labels[point]] += 1
    return order
