"""Householder tridiagonalisation, one symmetric matrix in each lane: half the work of `bidiagonalise`.

A matrix of size n is its lower triangle, with entry (i, j) at the run `lower(i, j)`, and a spare row n.
"""

import numpy as np

from gmmtex.arrays import Floats
from gmmtex.geometry.bidiagonal import reflection
from gmmtex.geometry.factors import lower
from gmmtex.runtime.compiled import inlined, subroutine
from gmmtex.runtime.lanes import half, keep_loops_rolled, load, select, splat, store


@subroutine(_nrt=False)
def tridiagonalise(c: Floats, n: int, w: Floats, p: Floats, band: Floats) -> None:
    """C = U BᵀB Uᵀ with B upper bidiagonal. `band` gets the squares of B₀₀, B₀₁, B₁₁, B₁₂ and so on.

    They end in NaN where rounding has left a pivot that is not positive. `w` and `p` are room for n runs.

    Rows go from the last up, and row m becomes its reflection's vector v. A step only notes its update
    C − vwᵀ − wvᵀ, and the next applies that while it finds its own p = Cv.
    """
    keep_loops_rolled()
    square = above = splat(0.0)
    for j in range(n - 1):
        square += load(c, lower(n - 1, j)) * load(c, lower(n - 1, j))
        store(c, lower(n, j), splat(0.0))
        store(w, j, splat(0.0))
    for k in range(n - 1):
        m = n - 1 - k
        v, top = lower(m, 0), lower(m - 1, 0)
        first, pivot = load(c, v + m - 1), load(c, v + m) - above
        norm, scale = reflection(square, first)
        head, above = first + norm, square / select(pivot > 0, pivot, np.nan)
        store(c, v + m - 1, head)
        store(band, 2 * k, pivot)
        store(band, 2 * k + 1, above)
        if m % 2:
            store(c, 0, load(c, 0) - 2 * load(c, lower(m + 1, 0)) * load(w, 0))
            store(p, 0, load(c, 0) * load(c, v))
        if m == 1:
            break
        i = m % 2
        while i < m:
            _update_and_multiply(half(c, 0), half(w, 0), half(p, 0), m, i)
            _update_and_multiply(half(c, 1), half(w, 1), half(p, 1), m, i)
            i += 2
        overlap = square = splat(0.0)
        for j in range(m):
            overlap += load(c, v + j) * load(p, j)
        overlap *= 0.5 * scale
        last = scale * (load(p, m - 1) - overlap * head)
        for j in range(m - 1):  # the next reflection's row cannot wait for its update
            v_j = load(c, v + j)
            w_j = scale * (load(p, j) - overlap * v_j)
            value = load(c, top + j) - last * v_j - head * w_j
            store(w, j, w_j)
            store(c, top + j, value)
            square += value * value
        store(c, top + m - 1, load(c, top + m - 1) - 2 * last * head)
    pivot = load(c, 0) - above
    store(band, 2 * n - 2, select(pivot >= 0, pivot, np.nan))


@inlined
def _update_and_multiply(c: Floats, w: Floats, p: Floats, m: int, i: int) -> None:
    """Subtract uwᵀ + wuᵀ from rows i and i + 1, and add their terms to p. u is the v of the step before."""
    r, s, v, u = lower(i, 0), lower(i + 1, 0), lower(m, 0), lower(m + 1, 0)
    u0, v0, w0 = load(c, u + i), load(c, v + i), load(w, i)
    u1, v1, w1 = load(c, u + i + 1), load(c, v + i + 1), load(w, i + 1)
    x0, x1 = load(c, r + i) - (u0 + u0) * w0, load(c, s + i + 1) - (u1 + u1) * w1
    link = load(c, s + i) - u1 * w0 - u0 * w1
    store(c, r + i, x0)
    store(c, s + i, link)
    store(c, s + i + 1, x1)
    p0, p1 = x0 * v0 + link * v1, link * v0 + x1 * v1
    for j in range(i):
        u_j, v_j, w_j = load(c, u + j), load(c, v + j), load(w, j)
        x0 = load(c, r + j) - w0 * u_j - u0 * w_j
        x1 = load(c, s + j) - w1 * u_j - u1 * w_j
        store(c, r + j, x0)
        store(c, s + j, x1)
        store(p, j, load(p, j) + x0 * v0 + x1 * v1)
        p0, p1 = p0 + x0 * v_j, p1 + x1 * v_j
    store(p, i, p0)
    store(p, i + 1, p1)
