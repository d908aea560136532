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
ROOM_RUNS = 2 * (_EXPANDED_ROWS + 1)

Four = tuple[Lanes, Lanes, Lanes, Lanes]


@subroutine(_nrt=False)
def sum_of_squared_logs(band: Floats, n: int, room: Floats) -> Lanes:
    """NaN past `SIZE_LIMIT`. `band` has 2n runs and is overwritten; `room` has `ROOM_RUNS`."""
    store(band, 2 * n - 1, splat(0.0))
    trace = trace_of_square = last = splat(0.0)
    for k in range(2 * n):
        square = load(band, k) * load(band, k)
        store(band, k, square)
        trace, trace_of_square, last = trace + square, trace_of_square + square * (square + 2 * last), square
    # A lane's nodes reach past its own spectrum. A wide one means a large distance, and bears longer steps.
    reach = 8.5 + 0.65 * exponent(select(trace < SIZE_LIMIT, maximum(trace, 1.0), 1.0))
    step = reach / (8 + 0.6 * reach)
    s, end = exp(-0.5 * step), exp(-reach)
    ratio, product, twos = s * s, splat(1.0), splat(0.0)
    _expand(band, min(n, _EXPANDED_ROWS), room)
    while any_lane(s > end):
        live = s > end  # a lane that is done multiplies by exactly 1 from here on
        w0, s = _node(live, s, ratio)
        w1, s = _node(live, s, ratio)
        w2, s = _node(live, s, ratio)
        w3, s = _node(live, s, ratio)
        factor, twos = _determinants(band, n, room, (w0, w1, w2, w3), twos)
        _, product, twos = _rescale(product, product * factor, twos)
    # The nodes beyond the reach are summed as geometric series.
    tail = trace * s / (1 - ratio) - (0.5 * trace_of_square + 2 * trace) * s * s / (1 - ratio * ratio)
    integral = 2 * step * (log(product) + LOG_2 * twos + tail)
    total = select(trace < _SERIES_LIMIT, trace - trace_of_square / 12, integral)
    return select(trace < SIZE_LIMIT, total, np.nan)


@inlined
def _node(live: Lanes, s: Lanes, ratio: Lanes) -> tuple[Lanes, Lanes]:
    return select(live, s / ((1 + s) * (1 + s)), 0.0), select(live, s * ratio, s)


@inlined
def _expand(band: Floats, rows: int, room: Floats) -> None:
    """The coefficients of q and then of p after some rows, from the lowest power of w up."""
    q, p = 0, rows + 1
    for j in range(rows + 1):
        store(room, q + j, splat(0.0 if j else 2.0**-_HEADROOM))
        store(room, p + j, load(room, q + j))
    for k in range(rows):
        diagonal, above = load(band, 2 * k), load(band, 2 * k + 1)
        for j in range(k + 1, 0, -1):
            value = load(room, q + j) + diagonal * load(room, p + j - 1)
            store(room, p + j, value)
            store(room, q + j, value + above * load(room, q + j - 1))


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
