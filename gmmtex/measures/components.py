"""What measures share that first compare every component of one mixture with every component of the other."""

from collections.abc import Callable

import numpy as np

from gmmtex.arrays import Arrays, Floats, count, slices, take
from gmmtex.runtime.lanes import LANES, to_tiles

PairKernel = Callable[..., None]
"""Takes G groups of components twice, as rows (G, R, ...) and as tiles (T, G, ..., LANES), and fills
`out` (T, G, R, LANES) with a number for each row and lane of the same group."""

BLOCK = 640
"""The components on each side of a block, whose table of pairs should fit in the processor's cache."""


def in_blocks(compare: Callable[[Arrays, Arrays], Floats], a: Arrays, b: Arrays) -> Floats:
    """`compare(a, b)`, (N, M), on a few mixtures at a time. Both sides hold `weights` (N, K)."""
    matrix = np.empty((count(a), count(b)))
    for rows in _blocks(a["weights"]):
        for columns in _blocks(b["weights"]):
            matrix[rows, columns] = compare(take(a, rows), take(b, columns))
    return matrix


def cross_pairs(pair_kernel: PairKernel, a: Floats, b: Floats, *options: float) -> Floats:
    """The kernel on the components `a` (N, K, ...) as rows and `b` (M, K′, ...) as lanes: (N, K, M, K′)."""
    rows, lanes = (side.reshape(1, -1, *side.shape[2:]) for side in (a, b))
    return _group_pairs(pair_kernel, rows, lanes, options).reshape(*a.shape[:2], *b.shape[:2])


def own_pairs(pair_kernel: PairKernel, a: Floats, *options: float, b: Floats | None = None) -> Floats:
    """The diagonal of `cross_pairs(kernel, a, b)`, to the last bit: (N, K, 1, K′). By default b = a."""
    b = a if b is None else b
    return np.concatenate([_group_pairs(pair_kernel, a[at], b[at], options) for at in _blocks(a)])[:, :, None]


def _blocks(components: Floats) -> list[slice]:
    return slices(len(components), max(1, BLOCK // components.shape[1]))


def _group_pairs(pair_kernel: PairKernel, rows: Floats, lanes: Floats, options: tuple[float, ...]) -> Floats:
    tiles = to_tiles(lanes.swapaxes(0, 1))
    out = np.empty((len(tiles), *rows.shape[:2], LANES))
    # A copy is contiguous and writable wherever the rows came from, so that numba compiles only once.
    pair_kernel(rows.copy(), tiles, out, *options)
    return np.ascontiguousarray(out.transpose(1, 2, 0, 3).reshape(*rows.shape[:2], -1)[..., : lanes.shape[1]])


def ordered_sum(terms: Floats, axis: int) -> Floats:
    """A sum term by term. NumPy's own order, and so its rounding, changes with the shape of the batch."""
    first, *others = np.moveaxis(terms, axis, 0)
    return sum(others, first)


def log_sum_exp(terms: Floats, axis: int) -> Floats:
    """log Σ exp(terms), with no overflow."""
    peak = terms.max(axis, keepdims=True)
    # Terms below the floor change nothing, and exp is slow where it underflows.
    return peak.squeeze(axis) + np.log(ordered_sum(np.exp(np.maximum(terms - peak, -100)), axis))


def as_vectors(matrices: Floats) -> Floats:
    """Symmetric matrices (..., n, n) as vectors of the same norm, (..., n(n + 1)/2)."""
    n = matrices.shape[-1]
    lower = np.flatnonzero(np.tri(n, dtype=bool))
    weights = np.sqrt(1 + (lower % (n + 1) > 0), dtype=matrices.dtype)
    return matrices.reshape(*matrices.shape[:-2], n * n).take(lower, -1) * weights
