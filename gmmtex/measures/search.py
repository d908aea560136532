"""Each mixture's nearest neighbours, with the pairs that a lower bound rules out left uncomputed."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from gmmtex.arrays import Arrays, Bools, Floats, Indices, count, join, slices, take
from gmmtex.errors import InputError
from gmmtex.measures.base import BoundedMeasure, LowerBound, Measure
from gmmtex.measures.tiles import distance_matrix, not_finite, plan_tiles
from gmmtex.runtime.compiled import kernel
from gmmtex.runtime.parallel import run_tasks, single_threaded

FEWEST = 32
"""With fewer rows or columns than this, the bounds cost more than they save."""
SKETCHED_BYTES = 2**20
"""The embedded mixtures in one task of sketching."""
BOUND_SHARE = 0.03
"""About what a pair's bound costs, as a share of its distance."""


def nearest_distances(
    measure: Measure,
    a: Arrays,
    b: Arrays | None = None,
    *,
    k: int,
    splits: Sequence[tuple[Indices, Indices]] | None = None,
    groups: Indices | None = None,
    n_jobs: int | None,
) -> Floats:
    """`distance_matrix`'s very values at each row's k nearest columns, ties included; elsewhere those or inf.

    With `splits`, pairs of index arrays (rows, columns), this holds within each split instead, and a pair
    that several splits need is computed once. With `groups` of `a`, neighbours are sought in other groups.
    """
    if k < 1:
        raise InputError(f"k is {k}. Ask for 1 neighbour or more.")
    shape = count(a), count(a if b is None else b)
    if not isinstance(measure, BoundedMeasure) or min(shape) < FEWEST or 2 * k >= shape[1]:
        return distance_matrix(measure, a, b, n_jobs=n_jobs)
    # Indexing checks the splits, which the kernels then trust.
    all_rows, all_columns = map(np.arange, shape)
    splits = [(all_rows[rows], all_columns[columns]) for rows, columns in splits or [(all_rows, all_columns)]]
    bounds, matrix = _bound_matrix(measure, a, b, n_jobs), np.full(shape, np.inf)
    if groups is not None:
        bounds[groups[:, None] == groups] = np.inf
    # The pairs with the lowest bounds give each row a radius, and then no pair bounded beyond it can matter.
    done = np.zeros(shape, bool)
    for values, rank in (bounds, 2 * k), (matrix, k):
        wanted = np.zeros(shape, bool)
        for rows, columns in splits:
            _mark_within(values, rank, bounds, rows, columns, wanted)
        if b is None and measure.is_symmetric:
            wanted |= wanted.T
        _compute(measure, a, b, wanted & ~done, matrix, n_jobs)
        done = wanted
    return matrix


def _bound_matrix(measure: BoundedMeasure, a: Arrays, b: Arrays | None, n_jobs: int | None) -> Floats:
    mirror = b is None and measure.is_symmetric
    with single_threaded():
        bound = measure.lower_bound(a if b is None else b)
    left = _sketch(bound, a, n_jobs)
    right = left if b is None else _sketch(bound, b, n_jobs)
    bounds = np.empty((count(left), count(right)), np.float32)
    tiles = plan_tiles(
        count(left), count(right), BOUND_SHARE * measure.seconds_per_pair(a, b or a), mirror=mirror
    )
    tasks = [(take(left, rows), take(right, columns)) for rows, columns in tiles]
    for tile, block in zip(tiles, run_tasks(partial(_bounds, bound), tasks, n_jobs=n_jobs), strict=True):
        bounds[tile] = block
        if mirror:
            bounds[tile[::-1]] = block.T
    return bounds


def _sketch(bound: LowerBound, a: Arrays, n_jobs: int | None) -> Arrays:
    size = 1 + SKETCHED_BYTES // sum(array[0].nbytes for array in a.values())
    return join(
        list(run_tasks(bound.sketch, [take(a, rows) for rows in slices(count(a), size)], n_jobs=n_jobs))
    )


def _bounds(bound: LowerBound, sides: tuple[Arrays, Arrays]) -> Floats:
    return bound.between(*sides)


@kernel
def _mark_within(
    values: Floats, rank: int, bounds: Floats, rows: Indices, columns: Indices, marks: Bools
) -> None:
    """In each row, mark the columns whose bound is at most the `rank`-th smallest of their values."""
    smallest = np.empty(rank)
    for row in rows:
        smallest[:] = radius = np.inf
        for column in columns:
            value = values[row, np.uint64(column)]
            if value < radius:
                for place in range(rank):
                    smallest[place], value = min(smallest[place], value), max(smallest[place], value)
                radius = smallest[rank - 1]
        for column in columns:
            marks[row, np.uint64(column)] |= bounds[row, np.uint64(column)] <= radius


def _compute(
    measure: BoundedMeasure, a: Arrays, b: Arrays | None, wanted: Bools, matrix: Floats, n_jobs: int | None
) -> None:
    """Write the wanted distances into `matrix`."""
    mirror = b is None and measure.is_symmetric
    b = a if b is None else b
    share = max(np.count_nonzero(wanted) / wanted.size, 0.05)  # some tiles are much fuller than the mean
    tiles = plan_tiles(count(a), count(b), share * measure.seconds_per_pair(a, b), mirror=mirror)
    masks = [np.triu(wanted[tile]) if mirror and tile[0] == tile[1] else wanted[tile] for tile in tiles]
    tasks = [
        (take(a, rows), take(b, columns), mask) for (rows, columns), mask in zip(tiles, masks, strict=True)
    ]
    results = run_tasks(partial(_wanted_pairs, measure), tasks, n_jobs=n_jobs, label="distances")
    for tile, mask, (rows, columns, values) in zip(tiles, masks, results, strict=True):
        matrix[tile][rows, columns] = values
        if not np.isfinite(values).all():
            raise not_finite(matrix[tile], mask & ~np.isfinite(matrix[tile]), tile)
        if mirror:
            matrix[tile[::-1]][columns, rows] = values


def _wanted_pairs(
    measure: BoundedMeasure, task: tuple[Arrays, Arrays, Bools]
) -> tuple[Indices, Indices, Floats]:
    a, b, mask = task
    rows, columns = np.divmod(np.flatnonzero(mask), mask.shape[1])
    return rows, columns, measure.at(a, b, rows, columns)
