"""A matrix of distances, computed in tiles that are spread over workers."""

import math
from functools import partial

import numpy as np

from gmmtex.arrays import Arrays, Bools, Floats, count, slices, take
from gmmtex.errors import InputError
from gmmtex.measures.base import Measure
from gmmtex.runtime.parallel import run_tasks

Tile = tuple[slice, slice]

TILES = 32
"""Enough to keep workers evenly busy, if the two limits on a tile's time allow."""
SHORTEST_SECONDS = 0.005
"""Less work than this is not worth handing to another thread."""
LONGEST_SECONDS = 0.05
"""Ctrl-C waits for the running tile, and a tile's memory grows with its time."""
LONGEST_SIDE = 4096


def distance_matrix(measure: Measure, a: Arrays, b: Arrays | None = None, *, n_jobs: int | None) -> Floats:
    """The measure between embedded mixtures, (N, M); without `b`, among those of `a`.

    Raises `InputError` if a value is not finite.
    """
    mirror = b is None and measure.is_symmetric
    b = a if b is None else b
    matrix = np.empty((count(a), count(b)))
    if not matrix.size:
        return matrix
    tiles = plan_tiles(count(a), count(b), measure.seconds_per_pair(a, b), mirror=mirror)
    tasks = [
        (take(a, rows), None if mirror and rows == columns else take(b, columns)) for rows, columns in tiles
    ]
    blocks = run_tasks(partial(_tile, measure), tasks, n_jobs=n_jobs, label="distances")
    for tile, block in zip(tiles, blocks, strict=True):
        if not np.isfinite(block).all():
            raise not_finite(block, ~np.isfinite(block), tile)
        matrix[tile] = block
        if mirror:
            matrix[tile[::-1]] = block.T
    return matrix


def plan_tiles(rows: int, columns: int, seconds_per_pair: float, *, mirror: bool) -> list[Tile]:
    """Tiles that cover a matrix, or with `mirror` its upper triangle. The half-filled ones come last.

    The plan never depends on the number of workers, because a tile's shape can change BLAS's rounding.
    """
    seconds = rows * columns * seconds_per_pair / (2 if mirror else 1)
    if seconds < 2 * SHORTEST_SECONDS:
        return [(slice(0, rows), slice(0, columns))]
    pairs = min(max(seconds / TILES, SHORTEST_SECONDS), LONGEST_SECONDS) / seconds_per_pair
    heights = _even_slices(rows, max(math.sqrt(pairs), pairs / columns))
    widths = heights if mirror else _even_slices(columns, pairs / heights[0].stop)
    tiles = [
        (height, width) for height in heights for width in widths if not mirror or height.start <= width.start
    ]
    return sorted(tiles, key=lambda tile: mirror and tile[0] == tile[1])


def not_finite(block: Floats, faults: Bools, tile: Tile) -> InputError:
    """The error that names a tile's first faulty pair."""
    row, column = np.argwhere(faults)[0]
    return InputError(
        f"The measure is {block[row, column]} between mixtures {tile[0].start + row} and "
        f"{tile[1].start + column}. Check them for extreme values, and rescale the features if need be."
    )


def _even_slices(length: int, most: float) -> list[slice]:
    parts = math.ceil(length / min(max(most, 1), LONGEST_SIDE))
    return slices(length, math.ceil(length / parts))


def _tile(measure: Measure, sides: tuple[Arrays, Arrays | None]) -> Floats:
    a, b = sides
    if b is not None:
        return measure.between(a, b)
    upper = measure.among(a)
    return np.where(np.tri(len(upper), dtype=bool), upper.T, upper)
