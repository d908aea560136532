"""The matrix logarithm of SPD matrices, from their factors.

With L = U B Vᵀ and T = BBᵀ tridiagonal, log(LLᵀ) = U log(T) Uᵀ, and log T is an integral of T's resolvent:
log T = ∫ [s / (1 + s) − s (T + s)⁻¹] dt over the real line, with s = eᵗ. So no eigenvalue is ever sought,
and every lane does the same work.
"""

import numpy as np

from gmmtex.arrays import Floats
from gmmtex.geometry.bidiagonal import bidiagonalise, entry, matrix_runs
from gmmtex.geometry.factors import lower, triangular_factor
from gmmtex.geometry.graded import graded_svd
from gmmtex.runtime.compiled import inlined, kernel, subroutine
from gmmtex.runtime.gather import gather
from gmmtex.runtime.lanes import (
    LANES,
    LOG_2,
    Lanes,
    any_lane,
    exp,
    exponent,
    load,
    log,
    maximum,
    power_of_two,
    scratch,
    select,
    splat,
    sqrt,
    store,
)

CONDITION_LIMIT = 1e23
"""Matrices LLᵀ with a larger condition number take the slow path."""

# The trapezoid rule's step in t, the margin around the spectrum, and the stretch beyond it in which the
# nodes spread out exponentially. They leave errors of 1e-13 and 1e-7 in an eigenvalue's logarithm.
_DOUBLE_RULE, _SINGLE_RULE = (0.5, 3.0, 4.5), (1.0, 2.0, 3.5)
_SPREAD = 0.75
_GROUP = 4


def log_of_factors(factors: Floats) -> Floats:
    """log(LLᵀ) for invertible L of the shape (..., n, n), each independently of the others.

    float32 factors give a float32 result, and take less time.
    """
    matrices, single = factors.reshape(-1, *factors.shape[-2:]), factors.dtype == np.float32
    logarithms, _ = quick_logarithms(matrices, single=single)
    for index in np.flatnonzero(np.isnan(logarithms[:, 0, 0])):
        triangle = triangular_factor(matrices[index].astype(np.float64))
        vectors, logs = graded_svd(np.eye(len(triangle)), triangle)
        logarithms[index] = (vectors * 2 * logs) @ vectors.T
    return logarithms.reshape(factors.shape).astype(np.float32 if single else np.float64, copy=False)


def quick_logarithms(factors: Floats, *, single: bool) -> tuple[Floats, Floats]:
    """log(LLᵀ), NaN past `CONDITION_LIMIT`, for L (N, n, n); and ‖L⁻¹‖_F, which scales its errors."""
    logarithms, inverse_norms = np.empty(factors.shape), np.empty(len(factors))
    table = np.require(factors, np.float64, ["C", "W"]).reshape(-1, factors.shape[-1] ** 2)
    _logarithms(table, _SINGLE_RULE if single else _DOUBLE_RULE, logarithms, inverse_norms)
    return logarithms, inverse_norms


@kernel
def _logarithms(table: Floats, rule: tuple[float, float, float], out: Floats, inverse_norms: Floats) -> None:
    n = out.shape[1]
    square, matrix, band = scratch(n * n), scratch(matrix_runs(n)), scratch(2 * n)
    room = scratch((2 * n + 4) * _GROUP)
    rows = np.empty(LANES, np.int64)
    for first in range(0, len(table), LANES):
        for lane in range(LANES):
            rows[lane] = min(first + lane, len(table) - 1)
        gather(table, rows, square)
        largest = splat(0.0)
        for i in range(n * n):
            largest = maximum(largest, abs(load(square, i)))
        shift = exponent(largest)
        for i in range(n):
            for j in range(n):
                store(matrix, entry(n, i, j), load(square, i * n + j) * power_of_two(-shift))
        bidiagonalise(matrix, n, band)
        traces = _traces(band, n)
        constant = _integrate(band, n, traces, rule, room, square)
        _turn_back(matrix, band, n, room, square)
        for i in range(n):
            diagonal = lower(i, i)
            store(square, diagonal, load(square, diagonal) + (constant + 2 * LOG_2 * shift))
        store(band, 0, sqrt(traces[1]) * power_of_two(-shift))
        for lane in range(min(LANES, len(table) - first)):
            inverse_norms[first + lane] = band[lane]
            for i in range(n):
                for j in range(i + 1):
                    out[first + lane, i, j] = out[first + lane, j, i] = square[lower(i, j) * LANES + lane]


@subroutine(_nrt=False)
def _traces(band: Floats, n: int) -> tuple[Lanes, Lanes]:
    """The traces of BBᵀ and its inverse, which enclose its spectrum."""
    trace = inverse_trace = column = splat(0.0)
    for k in range(n):
        above, diagonal = load(band, 2 * k - 1) if k else splat(0.0), load(band, 2 * k)
        trace += above * above + diagonal * diagonal
        column = (1 + above * above * column) / (diagonal * diagonal)  # the squared norm of B⁻¹'s column
        inverse_trace += column
    return trace, inverse_trace


@subroutine(_nrt=False)
def _integrate(
    band: Floats, n: int, traces: tuple[Lanes, Lanes], rule: tuple[float, ...], room: Floats, out: Floats
) -> Lanes:
    """log(BBᵀ) as a lower triangle in `out`, less the multiple of the identity that is returned."""
    trace, condition = traces[0], traces[0] * traces[1]
    half_range = select(condition < CONDITION_LIMIT, 0.5 * log(condition), 0.0)
    centre = log(trace) - half_range
    pole, constant = exp(centre), select(condition < CONDITION_LIMIT, centre, np.nan)

    for i in range(lower(n, 0)):
        store(out, i, splat(0.0))
    step, margin, stretch = rule
    edge = half_range + margin
    u = -edge - stretch
    while any_lane(u < edge + stretch):
        for node in range(_GROUP):
            live = u < edge + stretch  # a lane with a narrow spectrum adds exact zeros from here on
            high, low = exp(_SPREAD * (select(live, u, 0.0) - edge)), exp(_SPREAD * (-u - edge))
            s = exp(centre + select(live, u + high - low, 0.0))
            weight = select(live, step * (1 + _SPREAD * (high + low)) * s, 0.0)
            constant += weight / (pole + s)
            store(room, node, s)
            store(room, _GROUP + node, weight)
            u += step
        _subtract_resolvents(band, n, room, out)
    return constant


@inlined
def _subtract_resolvents(band: Floats, n: int, room: Floats, out: Floats) -> None:
    """out −= Σ weight · (BBᵀ + s)⁻¹ over a group of nodes. Each term is a product, so nothing cancels.

    The resolvent's entry (i, j) is its entry (i − 1, j) times a ratio that depends on i alone.
    """
    shifts, weights, rests, pivots, ratios = 0, _GROUP, 2 * _GROUP, 3 * _GROUP, (3 + n) * _GROUP
    for node in range(_GROUP):
        store(room, rests + node, load(room, shifts + node))
    for k in range(n - 1, -1, -1):
        above, diagonal = load(band, 2 * k - 1) if k else splat(0.0), load(band, 2 * k)
        for node in range(_GROUP):
            rest = load(room, rests + node)
            inverse = 1 / (diagonal * diagonal + rest)
            store(room, pivots + k * _GROUP + node, inverse * load(room, weights + node))
            store(room, ratios + k * _GROUP + node, -above * diagonal * inverse)
            store(room, rests + node, load(room, shifts + node) + above * above * rest * inverse)
    for k in range(_GROUP, n * _GROUP):  # the pivots become the diagonal
        ratio = load(room, ratios + k)
        store(room, pivots + k, load(room, pivots + k) + ratio * ratio * load(room, pivots + k - _GROUP))
    for j in range(n):
        at = pivots + j * _GROUP
        x0, x1, x2, x3 = load(room, at), load(room, at + 1), load(room, at + 2), load(room, at + 3)
        for i in range(j, n):
            store(out, lower(i, j), load(out, lower(i, j)) - ((x0 + x1) + (x2 + x3)))
            at = ratios + (i + 1) * _GROUP
            x0, x1 = x0 * load(room, at), x1 * load(room, at + 1)
            x2, x3 = x2 * load(room, at + 2), x3 * load(room, at + 3)


@subroutine(_nrt=False)
def _turn_back(matrix: Floats, band: Floats, n: int, room: Floats, x: Floats) -> None:
    """X ← U X Uᵀ on a lower triangle. Each reflection is the update X + uwᵀ + wuᵀ."""
    u, w = 0, n
    for k in range(n - 1, -1, -1):
        for i in range(n):
            store(room, u + i, load(matrix, entry(n, i, k)) if i >= k else splat(0.0))
            store(room, w + i, splat(0.0))
        for i in range(k, n):
            row, u_i = lower(i, 0), load(room, u + i)
            total = load(x, row + i) * u_i
            for j in range(k):
                store(room, w + j, load(room, w + j) + load(x, row + j) * u_i)
            for j in range(k, i):
                value = load(x, row + j)
                total += value * load(room, u + j)
                store(room, w + j, load(room, w + j) + value * u_i)
            store(room, w + i, total)
        scale, overlap = 1 / (load(band, 2 * k) * load(room, u + k)), splat(0.0)
        for i in range(k, n):
            overlap += load(room, u + i) * load(room, w + i)
        for i in range(n):
            store(room, w + i, scale * (load(room, w + i) + 0.5 * scale * overlap * load(room, u + i)))
        for i in range(k, n):
            row, u_i, w_i = lower(i, 0), load(room, u + i), load(room, w + i)
            for j in range(k):
                store(x, row + j, load(x, row + j) + u_i * load(room, w + j))
            for j in range(k, i + 1):
                store(x, row + j, load(x, row + j) + u_i * load(room, w + j) + w_i * load(room, u + j))
