"""The squared affine-invariant distance between blocks of the embedding, one pair in each lane.

For factors A and B it is Σ log²(σ²) over the singular values σ of M = A⁻¹B. The kernel works on
G = M − M⁻ᵀ instead, whose singular values are |σ − 1/σ|. G is zero for equal blocks and small for close
ones, and a tiny σ becomes a large value that rounding cannot hide.

A pair takes the first of three paths that is accurate for it:

1. GGᵀ is made tridiagonal. That is the least work, but squares G's condition number.
2. G is made bidiagonal.
3. A Jacobi SVD, outside the kernel, once ‖G‖² is past `spectrum.SIZE_LIMIT`.
"""

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.geometry.bidiagonal import bidiagonalise, matrix_runs
from gmmtex.geometry.factors import block_size, lower, unpack_blocks
from gmmtex.geometry.graded import graded_svd
from gmmtex.geometry.quotients import form_difference, form_gram, substitute
from gmmtex.geometry.spectrum import ROOM_RUNS, sum_of_squared_logs
from gmmtex.geometry.tridiagonal import tridiagonalise
from gmmtex.runtime.compiled import kernel
from gmmtex.runtime.gather import gather
from gmmtex.runtime.lanes import LANES, half, load, scratch, select, store

# GGᵀ is a sum less 2I, so rounding moves its eigenvalues by about ε(‖G‖² + 2n), and log²(σ²) by no more.
# The first path's result stands if it is above _GRAM_FLOOR + _GRAM_SHARE ‖G‖², which leaves about 7 digits.
_GRAM_FLOOR, _GRAM_SHARE = 1e-3, 4e-9


def squared_distances(blocks: Floats, first: Indices, second: Indices) -> Floats:
    """The squared distance from `blocks[first[p]]` to `blocks[second[p]]`, (P,), for packed blocks (R, w).

    A value depends on its two blocks alone, and not on which comes first.
    """
    squares = _squared_distances(blocks, first, second, True)
    rest = np.flatnonzero(np.isnan(squares))
    squares[rest] = _squared_distances(blocks, first[rest], second[rest], False)
    for pair in rest[np.isnan(squares[rest])]:
        both = sorted(blocks[[first[pair], second[pair]]].tolist())
        squares[pair] = _graded_squared_distance(*unpack_blocks(np.array(both)))
    return squares


def _graded_squared_distance(a: Floats, b: Floats) -> float:
    """A⁻¹B is never formed. A's mean and the scales of its rows go to B, which leaves A well conditioned."""
    with np.errstate(over="ignore"):
        b[1:, 0] = (b[1:, 0] - a[1:, 0]) * b[0, 0]
        a[1:, 0] = 0
        scales = np.abs(a).max(axis=1, keepdims=True)
        _, logs = graded_svd(np.linalg.inv(a / scales), b / scales)
    return float(4 * logs @ logs)


@kernel
def _squared_distances(blocks: Floats, first: Indices, second: Indices, by_gram: bool) -> Floats:
    """Leaves NaN where a pair needs the next path."""
    width, n, out = blocks.shape[1], block_size(blocks), np.empty(len(first))
    a, b = scratch(lower(n + 1, 0)), scratch(lower(n + 1, 0))  # with a spare row, as rows go in twos
    matrix, band, room = scratch(matrix_runs(n)), scratch(2 * n + 2), scratch(ROOM_RUNS)
    left, right = np.empty(LANES, np.int64), np.empty(LANES, np.int64)
    for start in range(0, len(out), LANES):
        for lane in range(LANES):
            pair = min(start + lane, len(out) - 1)
            i, j, column = first[pair], second[pair], 0
            # The lexicographically smaller block goes first, which makes symmetry exact.
            while blocks[i, column] == blocks[j, column] and column < width - 1:
                column += 1
            left[lane] = i + (j - i) * (blocks[j, column] < blocks[i, column])
            right[lane] = i + j - left[lane]
        gather(blocks, left, a)
        gather(blocks, right, b)
        for which in range(2):
            substitute(half(a, which), half(b, which), n)
        if by_gram:
            form_gram(a, b, n)
            tridiagonalise(b, n, a, a[n * LANES :], band)
        else:
            form_difference(a, b, n, matrix)
            bidiagonalise(matrix, n, band)
            for k in range(2 * n - 1):
                store(band, k, load(band, k) * load(band, k))
        total, size = sum_of_squared_logs(band, n, room)
        if by_gram:
            total = select(total > _GRAM_FLOOR + _GRAM_SHARE * size, total, np.nan)
        store(band, 0, total)
        for lane in range(min(LANES, len(out) - start)):
            out[start + lane] = band[lane]
    return out
