"""The last step of the distance: Σ log²(σ²) from a bidiagonal C with the singular values |σ − 1/σ|.

That sum is the integral of log det(I + w CᵀC) over all real t, with w = s / (1 + s)² and s = e⁻ᵗ. The
integrand is even and smooth, so the midpoint rule converges like exp(−2π² / step). With C's entries squared,
the determinant is a recurrence of positive terms: each entry c turns the last two values (p, q) into
(q, q + wcp).
"""

import numpy as np

from gmmtex.arrays import Floats
from gmmtex.runtime.compiled import inlined, subroutine
from gmmtex.runtime.lanes import (
    LOG_2,
    Lanes,
    any_lane,
    exp,
    exponent,
    keep_loops_rolled,
    load,
    log,
    maximum,
    power_of_two,
    select,
    splat,
    store,
)

SIZE_LIMIT = 1e22
"""With a larger ‖C‖², rounding has reached the small singular values."""

_SERIES_LIMIT = 1e-4  # below this ‖C‖², two terms of the power series are more accurate than the integral
# The recurrence's first rows are expanded into a polynomial in w, which is four times cheaper to evaluate.
# Started at 2^-_HEADROOM, they cannot overflow below SIZE_LIMIT; nor can _SAFE_ROWS more, started at 1.
_EXPANDED_ROWS, _HEADROOM, _SAFE_ROWS = 20, 500, 12
_START = 2.0**-_HEADROOM
ROOM_RUNS = 2 * (_EXPANDED_ROWS + 1)

Four = tuple[Lanes, Lanes, Lanes, Lanes]


@subroutine(_nrt=False)
def sum_of_squared_logs(band: Floats, n: int, room: Floats) -> tuple[Lanes, Lanes]:
    """The sum, NaN past `SIZE_LIMIT`, and ‖C‖². `room` has `ROOM_RUNS` runs.

    `band` has the squares of C₀₀, C₀₁, C₁₁ and so on, and three spare runs.
    """
    keep_loops_rolled()
    for k in range(2 * n - 1, 2 * n + 2):
        store(band, k, splat(0.0))
    n += n % 2  # rows go in twos, and a row of zeros changes no determinant
    trace = trace_of_square = last = splat(0.0)
    for k in range(2 * n):
        square = load(band, k)
        trace, trace_of_square, last = trace + square, trace_of_square + square * (square + 2 * last), square
    # A lane's nodes reach past its own spectrum. A wide one means a large distance, and bears longer steps.
    reach = 8.5 + 0.65 * exponent(select(trace < SIZE_LIMIT, maximum(trace, 1.0), 1.0))
    step = reach / (8 + 0.6 * reach)
    t, s = 0.5 * step, exp(-0.5 * step)
    ratio, product, twos = s * s, splat(1.0), splat(0.0)
    _expand(band, min(n, _EXPANDED_ROWS), room)
    while any_lane(t < reach):
        w0, node = _node(select(t < reach, s, 0.0), ratio)  # a lane that is done multiplies by exactly 1
        w1, node = _node(node, ratio)
        w2, node = _node(node, ratio)
        w3, node = _node(node, ratio)
        t, s = t + 4 * step, select(t < reach, node, s)
        factor, twos = _determinants(band, n, room, (w0, w1, w2, w3), twos)
        product *= factor
    # The nodes beyond the reach are summed as geometric series.
    tail = trace * s / (1 - ratio) - (0.5 * trace_of_square + 2 * trace) * s * s / (1 - ratio * ratio)
    integral = 2 * step * (log(product) + LOG_2 * twos + tail)
    total = select(trace < _SERIES_LIMIT, trace - trace_of_square / 12, integral)
    return select(trace < SIZE_LIMIT, total, np.nan), trace


@inlined
def _node(s: Lanes, ratio: Lanes) -> tuple[Lanes, Lanes]:
    return s / ((1 + s) * (1 + s)), s * ratio


@inlined
def _expand(band: Floats, rows: int, room: Floats) -> None:
    """The coefficients of q and then of p after an even number of rows, from the lowest power of w up."""
    q, p = 0, rows + 1
    for j in range(rows + 1):
        store(room, q + j, splat(0.0 if j else _START))
        store(room, p + j, load(room, q + j))
    for k in range(0, rows, 2):
        d0, e0, d1, e1 = (
            load(band, 2 * k),
            load(band, 2 * k + 1),
            load(band, 2 * k + 2),
            load(band, 2 * k + 3),
        )
        p0 = q0 = p1 = q1 = splat(_START)
        for j in range(1, k + 3):
            x = load(room, q + j) + d0 * p0
            y = x + e0 * q0
            z = y + d1 * p1
            p0, q0 = load(room, p + j), load(room, q + j)
            store(room, p + j, z)
            store(room, q + j, z + e1 * q1)
            p1, q1 = x, y


@inlined
def _determinants(band: Floats, n: int, room: Floats, w: Four, twos: Lanes) -> tuple[Lanes, Lanes]:
    """The product of the determinants at four nodes, with its power of two added to `twos`."""
    done = min(n, _EXPANDED_ROWS)
    q0, q1, q2, q3 = _evaluate(room, 0, done, w)
    p0, p1, p2, p3 = _evaluate(room, done + 1, done, w) if done < n else w
    while True:
        p0, q0, twos = _rescale(p0, q0, twos)
        p1, q1, twos = _rescale(p1, q1, twos)
        p2, q2, twos = _rescale(p2, q2, twos)
        p3, q3, twos = _rescale(p3, q3, twos)
        if done >= n:
            return (q0 * q1) * (q2 * q3), twos + 4 * _HEADROOM
        for k in range(done, min(done + _SAFE_ROWS, n)):
            diagonal, above = load(band, 2 * k), load(band, 2 * k + 1)
            p0, q0 = _extend(p0, q0, w[0], diagonal, above)
            p1, q1 = _extend(p1, q1, w[1], diagonal, above)
            p2, q2 = _extend(p2, q2, w[2], diagonal, above)
            p3, q3 = _extend(p3, q3, w[3], diagonal, above)
        done += _SAFE_ROWS


@inlined
def _evaluate(room: Floats, start: int, degree: int, w: Four) -> Four:
    x0 = x1 = x2 = x3 = load(room, start + degree)
    for j in range(degree - 1, -1, -1):
        c = load(room, start + j)
        x0, x1, x2, x3 = x0 * w[0] + c, x1 * w[1] + c, x2 * w[2] + c, x3 * w[3] + c
    return x0, x1, x2, x3


@inlined
def _extend(p: Lanes, q: Lanes, w: Lanes, diagonal: Lanes, above: Lanes) -> tuple[Lanes, Lanes]:
    p = q + (w * diagonal) * p
    return p, p + (w * above) * q


@inlined
def _rescale(p: Lanes, q: Lanes, twos: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Move q's power of two into `twos`, exactly."""
    power = exponent(q)
    return p * power_of_two(-power), q * power_of_two(-power), twos + power
