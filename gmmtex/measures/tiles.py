"""A matrix of distances, computed in tiles that are spread over workers."""

from functools import partial

import numpy as np

from gmmtex.arrays import Arrays, Floats, count, slices, take
from gmmtex.errors import InputError
from gmmtex.measures.base import Measure
from gmmtex.parallel import run_tasks

TILE = 256


def distance_matrix(measure: Measure, a: Arrays, b: Arrays | None = None, *, n_jobs: int | None) -> Floats:
    """The measure between embedded mixtures, (N, M); without `b`, among those of `a`."""
    mirror = b is None and measure.is_symmetric
    b = a if b is None else b
    tiles = [
        (rows, columns)
        for rows in slices(count(a), TILE)
        for columns in slices(count(b), TILE)
        if not mirror or rows.start <= columns.start
    ]
    tasks = [(take(a, rows), take(b, columns)) for rows, columns in tiles]
    blocks = run_tasks(partial(_tile, measure), tasks, n_jobs=n_jobs, label="distances")
    matrix = np.empty((count(a), count(b)))
    for (rows, columns), block in zip(tiles, blocks, strict=True):
        matrix[rows, columns] = block
        if mirror:
            matrix[columns, rows] = block.T if rows != columns else np.triu(block) + np.triu(block, 1).T
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        raise InputError(f"The measure is {matrix[row, column]} between mixtures {row} and {column}.")
    return matrix


def _tile(measure: Measure, sides: tuple[Arrays, Arrays]) -> Floats:
    return measure.between(*sides)
