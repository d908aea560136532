"""The squared affine-invariant distance between blocks of the embedding, one pair in each lane.

For factors A and B it is Σ log²(σ²) over the singular values σ of M = A⁻¹B. The kernel works on
G = M − M⁻ᵀ instead, whose singular values are |σ − 1/σ|. G is zero for equal blocks and small for close
ones, and a tiny σ becomes a large value that rounding cannot hide.
"""

import numpy as np
from numba.extending import register_jitable

from gmmtex.arrays import Floats, Indices
from gmmtex.compiled import kernel
from gmmtex.geometry.bidiagonal import bidiagonalise, entry, matrix_runs, stride
from gmmtex.geometry.factors import block_size, lower, unpack_blocks
from gmmtex.geometry.graded import graded_svd
from gmmtex.lanes import (
    LANES,
    LOG_2,
    Lanes,
    any_lane,
    exp,
    exponent,
    gather,
    load,
    log,
    maximum,
    power_of_two,
    scratch,
    select,
    splat,
    store,
)

SIZE_LIMIT = 1e22
"""Pairs with a larger ‖G‖² take the slow path: rounding would reach G's small singular values."""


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
    """Leaves NaN where a pair is past `SIZE_LIMIT`."""
    width, n = blocks.shape[1], block_size(blocks)
    a, b, matrix, band = scratch(width), scratch(width), scratch(matrix_runs(n)), scratch(2 * n)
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
        store(band, 0, _sum_of_squared_logs(band, n))
        for lane in range(min(LANES, len(out) - start)):
            out[start + lane] = band[lane]


@register_jitable(_nrt=False)
def _form_difference(a: Floats, b: Floats, n: int, g: Floats, room: Floats) -> None:
    """G = X + Yᵀ with X = A⁻¹(B − A) and Y = B⁻¹(B − A), both lower triangular, by forward substitution.

    The means enter only as their difference, so a large shared offset costs no digits.
    """
    root_a, root_b, down = load(a, 0), load(b, 0), stride(n)
    store(g, entry(n, 0, 0), (root_b - root_a) / root_a + (root_b - root_a) / root_b)
    for i in range(1, n):
        row = lower(i, 0)
        over_a, over_b = 1 / load(a, row + i), 1 / load(b, row + i)
        gap = load(b, row + i) - load(a, row + i)
        store(room, i, gap * over_a)
        store(room, n + i, gap * over_b)
        store(g, entry(n, i, i), load(room, i) + load(room, n + i))
        for j in range(0, i, 2):  # two columns at a time, of X and of Y
            x0 = y0 = load(b, row + j) - load(a, row + j)
            if j == 0:
                x0, y0 = x0 * root_b, y0 * root_a
            else:
                x0, y0 = x0 - load(a, row + j) * load(room, j), y0 - load(b, row + j) * load(room, n + j)
            if j + 1 < i:
                a_k, b_k = load(a, row + j + 1), load(b, row + j + 1)
                x1, y1 = (b_k - a_k) - a_k * load(room, j + 1), (b_k - a_k) - b_k * load(room, n + j + 1)
                x0, y0 = x0 - a_k * load(g, entry(n, j + 1, j)), y0 - b_k * load(g, entry(n, j, j + 1))
                for k in range(j + 2, i):
                    a_k, b_k, in_x, in_y = load(a, row + k), load(b, row + k), entry(n, k, j), entry(n, j, k)
                    x0, x1 = x0 - a_k * load(g, in_x), x1 - a_k * load(g, in_x + 1)
                    y0, y1 = y0 - b_k * load(g, in_y), y1 - b_k * load(g, in_y + down)
                store(g, entry(n, i, j + 1), x1 * over_a)
                store(g, entry(n, j + 1, i), y1 * over_b)
            store(g, entry(n, i, j), x0 * over_a)
            store(g, entry(n, j, i), y0 * over_b)


_TAIL = 8.0
_SERIES_LIMIT = 1e-4
_SAFE_ROWS = 12  # SIZE_LIMIT to this power cannot overflow


@register_jitable(_nrt=False)
def _sum_of_squared_logs(band: Floats, n: int) -> Lanes:
    """Σ log²(σ²), from the bidiagonal matrix C whose singular values are |σ − 1/σ|.

    It is the integral of log det(I + w CᵀC) over all real t, with w = s / (1 + s)² and s = e⁻ᵗ. The integrand
    is even and smooth, so the midpoint rule converges like exp(−2π² / step). Each lane's nodes reach `_TAIL`
    past its own spectrum; the remaining ones are summed as geometric series.
    """
    store(band, 2 * n - 1, splat(0.0))
    trace = trace_of_square = last = splat(0.0)
    for k in range(2 * n):
        square = load(band, k) * load(band, k)
        store(band, k, square)
        trace, trace_of_square, last = trace + square, trace_of_square + square * (square + 2 * last), square
    reach = log(select(trace < SIZE_LIMIT, maximum(trace, 1.0), 1.0)) + _TAIL
    step = reach / (8 + 0.6 * reach)  # a wide spectrum means a large distance, which bears a longer step
    s, end = exp(-0.5 * step), exp(-reach)
    ratio, product, twos = s * s, splat(1.0), splat(0.0)
    while any_lane(s > end):
        live = s > end  # a lane that is done multiplies by exactly 1 from here on
        w0, s = _node(live, s, ratio)
        w1, s = _node(live, s, ratio)
        w2, s = _node(live, s, ratio)
        w3, s = _node(live, s, ratio)
        # The determinant's recurrence adds positive terms only. The product so far is its first value.
        p0 = q0 = product
        p1 = q1 = p2 = q2 = p3 = q3 = splat(1.0)
        for first in range(0, n, _SAFE_ROWS):
            for k in range(first, min(first + _SAFE_ROWS, n)):
                diagonal, above = load(band, 2 * k), load(band, 2 * k + 1)
                p0, q0 = _extend(p0, q0, w0, diagonal, above)
                p1, q1 = _extend(p1, q1, w1, diagonal, above)
                p2, q2 = _extend(p2, q2, w2, diagonal, above)
                p3, q3 = _extend(p3, q3, w3, diagonal, above)
            p0, q0, twos = _rescale(p0, q0, twos)
            p1, q1, twos = _rescale(p1, q1, twos)
            p2, q2, twos = _rescale(p2, q2, twos)
            p3, q3, twos = _rescale(p3, q3, twos)
        _, product, twos = _rescale(product, q0 * q1 * q2 * q3, twos)
    tail = trace * s / (1 - ratio) - (0.5 * trace_of_square + 2 * trace) * s * s / (1 - ratio * ratio)
    integral = 2 * step * (log(product) + LOG_2 * twos + tail)
    total = select(trace < _SERIES_LIMIT, trace - trace_of_square / 12, integral)
    return select(trace < SIZE_LIMIT, total, np.nan)


@register_jitable(forceinline=True)
def _node(live: Lanes, s: Lanes, ratio: Lanes) -> tuple[Lanes, Lanes]:
    return select(live, s / ((1 + s) * (1 + s)), 0.0), select(live, s * ratio, s)


@register_jitable(forceinline=True)
def _extend(p: Lanes, q: Lanes, w: Lanes, diagonal: Lanes, above: Lanes) -> tuple[Lanes, Lanes]:
    """The determinants after two more entries of the band, from those after the last two."""
    p = q + (w * diagonal) * p
    return p, p + (w * above) * q


@register_jitable(forceinline=True)
def _rescale(p: Lanes, q: Lanes, twos: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Move q's power of two into `twos`, exactly."""
    power = exponent(q)
    return p * power_of_two(-power), q * power_of_two(-power), twos + power
