"""The squared affine-invariant distance between blocks of the embedding, one pair in each lane.

For factors A and B it is Σ log²(σ²) over the singular values σ of M = A⁻¹B. The kernel works on
G = M − M⁻ᵀ instead, whose singular values are |σ − 1/σ|. G is zero for equal blocks and small for close
ones, and a tiny σ becomes a large value that rounding cannot hide.
"""

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.geometry.bidiagonal import bidiagonalise, entry, matrix_runs, stride
from gmmtex.geometry.factors import block_size, lower, unpack_blocks
from gmmtex.geometry.graded import graded_svd
from gmmtex.geometry.spectrum import ROOM_RUNS, sum_of_squared_logs
from gmmtex.runtime.compiled import inlined, kernel, subroutine
from gmmtex.runtime.lanes import LANES, Lanes, gather, load, scratch, store


def squared_distances(blocks: Floats, first: Indices, second: Indices) -> Floats:
    """The squared distance from `blocks[first[p]]` to `blocks[second[p]]`, (P,), for packed blocks (R, w).

    A value depends on its two blocks alone, and not on which comes first.
    """
    squares = np.empty(len(first))
    _squared_distances(blocks, first, second, squares)
    for pair in np.flatnonzero(np.isnan(squares)):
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
def _squared_distances(blocks: Floats, first: Indices, second: Indices, out: Floats) -> None:
    """Leaves NaN where a pair needs the slow path."""
    width, n = blocks.shape[1], block_size(blocks)
    a, b = scratch(lower(n + 1, 0)), scratch(lower(n + 1, 0))  # with a spare row, as rows go in twos
    matrix, band, room = scratch(matrix_runs(n)), scratch(2 * n), scratch(ROOM_RUNS)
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
        _form_difference(a, b, n, matrix, band)
        bidiagonalise(matrix, n, band)
        store(band, 0, sum_of_squared_logs(band, n, room))
        for lane in range(min(LANES, len(out) - start)):
            out[start + lane] = band[lane]


@subroutine(_nrt=False)
def _form_difference(a: Floats, b: Floats, n: int, g: Floats, diagonal: Floats) -> None:
    """G = X + Yᵀ with X = A⁻¹(B − A) and Y = B⁻¹(B − A), which are both lower triangular."""
    _substitute(a, b, a, load(b, 0), n, g, stride(n), 1, diagonal)
    for i in range(n):
        store(g, entry(n, i, i), load(diagonal, i))
    _substitute(a, b, b, load(a, 0), n, g, 1, stride(n), diagonal)
    for i in range(n):
        store(g, entry(n, i, i), load(g, entry(n, i, i)) + load(diagonal, i))


@inlined
def _substitute(
    a: Floats,
    b: Floats,
    own: Floats,
    root: Lanes,
    n: int,
    g: Floats,
    down: int,
    across: int,
    diagonal: Floats,
) -> None:
    """Solve `own` X = B − A in squares of two rows r and s by two columns. X's diagonal is kept apart.

    Column 0 comes to `root` times the solution for the difference of the means, `root` being the other
    block's √π. The means enter in no other way, so a large shared offset costs no digits.
    """
    for i in range(0, n, 2):
        r, s = lower(i, 0), lower(i + 1, 0)
        over_r, over_s, link = 1 / load(own, r + i), 1 / load(own, s + i + 1), load(own, s + i)
        for j in range(0, i, 2):
            top = entry(n, 0, 0) + j * across
            r0, r1 = _gap(a, b, r + j), _gap(a, b, r + j + 1)
            s0, s1 = _gap(a, b, s + j), _gap(a, b, s + j + 1)
            if j == 0:
                r0, s0 = r0 * root, s0 * root
            else:
                r0, s0 = r0 - load(own, r + j) * load(diagonal, j), s0 - load(own, s + j) * load(diagonal, j)
            x0, x1 = load(g, top + (j + 1) * down), load(diagonal, j + 1)
            for k in range(j + 1, i):
                in_r, in_s = load(own, r + k), load(own, s + k)
                r0, r1, s0, s1 = r0 - in_r * x0, r1 - in_r * x1, s0 - in_s * x0, s1 - in_s * x1
                x0, x1 = load(g, top + (k + 1) * down), load(g, top + (k + 1) * down + across)
            r0, r1, at = r0 * over_r, r1 * over_r, top + i * down
            store(g, at, r0)
            store(g, at + across, r1)
            store(g, at + down, (s0 - link * r0) * over_s)
            store(g, at + down + across, (s1 - link * r1) * over_s)
        store(diagonal, i, _gap(a, b, r + i) * over_r)
        store(diagonal, i + 1, _gap(a, b, s + i + 1) * over_s)
        below = _gap(a, b, s + i) - link * load(diagonal, i) if i else _gap(a, b, s) * root
        store(g, entry(n, i, i) + down, below * over_s)


@inlined
def _gap(a: Floats, b: Floats, at: int) -> Lanes:
    return load(b, at) - load(a, at)
