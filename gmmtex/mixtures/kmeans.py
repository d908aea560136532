"""Seeded k-means: a greedy k-means++ start (Arthur and Vassilvitskii 2007), then Lloyd's iterations."""

import math
from typing import NamedTuple

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.mixtures.point_tiles import EMPTY, tile_points
from gmmtex.mixtures.separate import JoinedSets, join_sets
from gmmtex.runtime.compiled import inlined, kernel, subroutine
from gmmtex.runtime.lanes import LANES, Lanes, lane_sum, load, minimum, scratch, select, splat, store

TRIALS = 4
"""Candidates for each new centre, and the number of centres measured in one pass over a tile."""
LLOYD_ITERATIONS = 300
TOLERANCE = 1e-4
"""The squared movement of the centres, as a share of the data's mean variance, that counts as rest."""


class Clusters(NamedTuple):
    centres: Floats
    """(K, n). With fewer distinct points than clusters, the spare centres repeat the first."""
    labels: Indices
    """(m,): each point's nearest centre."""
    inertia: float
    """The sum of squared distances to the nearest centres."""


def k_means(
    points: Floats, n_clusters: int, seed: int, *, max_iterations: int = LLOYD_ITERATIONS
) -> Clusters:
    """Cluster one or more finite points (m, n)."""
    sets, centres = join_sets([points], None), np.zeros((1, n_clusters, points.shape[1]))
    labels, inertias = cluster_sets(sets, np.array([seed], np.int64), True, int(max_iterations), centres)
    return Clusters(centres[0], labels, float(inertias[0]))


def ordered_centres(points: Floats, weights: Floats, n_clusters: int) -> Floats:
    """A start without random numbers: the means of groups of equal weight along the first coordinate."""
    order = points[:, 0].argsort(kind="stable")
    edges = np.concatenate([[0], weights[order].cumsum()])
    bounds = np.arange(n_clusters + 1)[:, None] * edges[-1] / n_clusters
    lows, highs = bounds[:-1], bounds[1:]
    if (weights == weights.round()).all():  # they count copies, and a copy is never cut
        lows, highs = np.floor(lows), np.maximum(np.floor(highs), np.floor(lows) + 1)
    return np.diff(edges.clip(lows, highs)) / (highs - lows) @ points[order]


@kernel
def cluster_sets(
    sets: JoinedSets, seeds: Indices, draws: bool, max_iterations: int, centres: Floats
) -> tuple[Indices, Floats]:
    """Move each set's `centres` (N, K, n), which it first `draws` or not. Returns labels and inertias."""
    labels, inertias = np.zeros(len(sets.points), np.int64), np.zeros(len(centres))
    for row in range(len(centres)):
        low, high = sets.bounds[row], sets.bounds[row + 1]
        own = sets.points[low:high]
        tiles, masses = tile_points(own, sets.masses[low:high], np.arange(len(own)))
        if draws:
            _draw_centres(own, tiles, masses, seeds[row], centres[row])
        inertias[row] = _lloyd(own, tiles, masses, max_iterations, centres[row], labels[low:high])
    return labels, inertias


@subroutine
def _lloyd(
    points: Floats, tiles: Floats, masses: Floats, max_iterations: int, centres: Floats, labels: Indices
) -> float:
    """Move `centres` until they rest, and return the inertia. `labels` start at 0. An empty cluster stays."""
    (count, dimension), n_clusters = points.shape, len(centres)
    sizes, sums = np.zeros(n_clusters), np.zeros(centres.shape)
    for point in range(count):
        sizes[0] += masses[point]
        for j in range(dimension):
            sums[0, j] += masses[point] * points[point, j]
    scatter = splat(0.0)
    for j in range(dimension):
        mean = sums[0, j] / sizes[0]
        for tile in range(len(tiles)):
            offset = load(tiles, tile * dimension + j) - mean
            scatter += offset * offset * load(masses, tile)
    rest = TOLERANCE * lane_sum(scatter) / (sizes[0] * dimension)

    nearest, settled, inertia = scratch(len(tiles)), False, 0.0
    for iteration in range(max_iterations + 1):
        inertia = _assign(tiles, masses, centres, nearest)
        if settled or inertia == 0 or iteration == max_iterations:
            break
        # Few points change sides, so moving only those between the sums is far quicker than adding anew.
        for point in range(count):
            old, new = labels[point], int(nearest[point])
            if old != new:
                labels[point] = new
                sizes[old] -= masses[point]
                sizes[new] += masses[point]
                for j in range(dimension):
                    sums[old, j] -= masses[point] * points[point, j]
                    sums[new, j] += masses[point] * points[point, j]
        movement = 0.0
        for k in range(n_clusters):
            for j in range(dimension if sizes[k] > EMPTY else 0):
                shift = sums[k, j] / sizes[k] - centres[k, j]
                centres[k, j] = sums[k, j] / sizes[k]
                movement += shift * shift
        if movement == 0:
            break
        settled = movement <= rest
    for point in range(count):
        labels[point] = int(nearest[point])
    return inertia


@subroutine
def _draw_centres(points: Floats, tiles: Floats, masses: Floats, seed: int, centres: Floats) -> None:
    """Fill `centres` with points by greedy k-means++."""
    count, dimension = points.shape
    n_tiles, trials = len(tiles), np.zeros((TRIALS, dimension))
    # Weighted squared distances to the nearest centre, so far and with each trial. The first draw sees 1s.
    gaps, tried, totals = scratch(n_tiles), scratch(TRIALS * n_tiles), np.zeros(TRIALS)
    total = 0.0
    for tile in range(n_tiles):
        store(gaps, tile, load(masses, tile))
        total += lane_sum(load(masses, tile))
    for k in range(len(centres)):
        for trial in range(TRIALS):
            point = _draw(gaps, total * _uniform(seed, k * TRIALS + trial if k else 0), count)
            for j in range(dimension):
                trials[trial, j] = points[point, j] if total > 0 else centres[0, j]
            totals[trial] = 0
        for tile in range(n_tiles):
            known = load(gaps, tile) if k else splat(math.inf)
            distances = _distances(tiles, tile, trials, 0)
            for trial in range(TRIALS):
                gap = minimum(distances[trial] * load(masses, tile), known)
                store(tried, trial * n_tiles + tile, gap)
                totals[trial] += lane_sum(gap)
        best = 0
        for trial in range(TRIALS):
            best = trial if totals[trial] < totals[best] else best
        total = totals[best]
        for tile in range(n_tiles):
            store(gaps, tile, load(tried, best * n_tiles + tile))
        for j in range(dimension):
            centres[k, j] = trials[best, j]


@subroutine(_nrt=False)
def _draw(weights: Floats, target: float, count: int) -> int:
    """The first point at which the running sum of the weights passes `target`."""
    tile = 0
    while (tile + 1) * LANES < count and target >= lane_sum(load(weights, tile)):
        target -= lane_sum(load(weights, tile))
        tile += 1
    point = tile * LANES
    while point + 1 < count and target >= weights[point]:
        target -= weights[point]
        point += 1
    return point


@subroutine
def _uniform(seed: int, draw: int) -> float:
    """SplitMix64's `draw`-th number, in [0, 1). It has no state, so threads and batches cannot change it."""
    bits = np.uint64(seed) + np.uint64(draw + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@subroutine(_nrt=False)
def _assign(tiles: Floats, masses: Floats, centres: Floats, nearest: Floats) -> float:
    """Write each point's nearest centre, the first of equals, and return the inertia."""
    inertia = splat(0.0)
    for tile in range(len(tiles)):
        least, label = splat(math.inf), splat(0.0)
        for first in range(0, len(centres), TRIALS):
            distances = _distances(tiles, tile, centres, first)
            for offset in range(TRIALS):
                label = select(distances[offset] < least, first + offset, label)
                least = minimum(distances[offset], least)
        store(nearest, tile, label)
        inertia += least * load(masses, tile)
    return lane_sum(inertia)


@inlined
def _distances(tiles: Floats, tile: int, centres: Floats, first: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Squared distances from a tile's points to four centres; past the end, the last centre repeats."""
    last, dimension = len(centres) - 1, tiles.shape[1]
    second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    a = b = c = d = splat(0.0)
    for j in range(dimension):
        x = load(tiles, tile * dimension + j)
        p, q, r, s = (
            x - centres[first, j],
            x - centres[second, j],
            x - centres[third, j],
            x - centres[fourth, j],
        )
        a, b, c, d = a + p * p, b + q * q, c + r * r, d + s * s
    return a, b, c, d
