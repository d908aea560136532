"""Kernels between single Gaussians, one pair per lane, for `components.cross_pairs` and `own_pairs`.

They work on Cholesky factors. Covariances of real textures are too ill-conditioned for the usual shortcuts,
which multiply one covariance by the inverse of another.
"""

import numpy as np

from gmmtex.arrays import Floats
from gmmtex.runtime.compiled import inlined, kernel
from gmmtex.runtime.lanes import Lanes, load, log, maximum, scratch, splat, sqrt, store

STRIP = 4
"""How many vectors `whitened_squares` takes at once, so that the processor always has independent work."""


def pack(means: Floats, factors: Floats) -> Floats:
    """[[log det L, 0], [μ, L]] for means (..., n) and lower triangular L, with zero columns up to a strip."""
    n = means.shape[-1]
    packed = np.zeros((*means.shape[:-1], n + 1, (n + STRIP) // STRIP * STRIP))
    packed[..., 0, 0] = np.log(np.diagonal(factors, axis1=-2, axis2=-1)).sum(axis=-1)
    packed[..., 1:, 0], packed[..., 1:, 1 : n + 1] = means, factors
    return packed


@inlined
def whitened_squares(gaussian: Floats, strip: Floats, first: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """|L⁻¹x|² for the vectors x in a strip (n + 1, STRIP, LANES), read from row `first`. Overwrites them."""
    s0 = s1 = s2 = s3 = splat(0.0)
    for i in range(first, len(gaussian)):
        at = STRIP * i
        x0, x1, x2, x3 = load(strip, at), load(strip, at + 1), load(strip, at + 2), load(strip, at + 3)
        for k in range(first, i):
            entry, known = gaussian[np.uintp(i), np.uintp(k)], STRIP * k
            x0, x1 = x0 - entry * load(strip, known), x1 - entry * load(strip, known + 1)
            x2, x3 = x2 - entry * load(strip, known + 2), x3 - entry * load(strip, known + 3)
        scale = 1 / gaussian[np.uintp(i), np.uintp(i)]
        x0, x1, x2, x3 = x0 * scale, x1 * scale, x2 * scale, x3 * scale
        store(strip, at, x0)
        store(strip, at + 1, x1)
        store(strip, at + 2, x2)
        store(strip, at + 3, x3)
        s0, s1, s2, s3 = s0 + x0 * x0, s1 + x1 * x1, s2 + x2 * x2, s3 + x3 * x3
    return s0, s1, s2, s3


@kernel
def divergences(rows: Floats, tiles: Floats, out: Floats) -> None:
    """KL(p‖q) from each lane p to each row q.

    With E = L_q⁻¹(L_p − L_q) it is ½|L_q⁻¹(μ_p − μ_q)|² + ½|E|² + tr E − log det(I + E): 0 for p = q.
    """
    size, width = rows.shape[2:]
    strip = scratch(size * STRIP)
    for t, g, r in np.ndindex(out.shape[:3]):
        p, q = tiles[t, g], rows[g, r]
        total = q[0, 0] - load(p, 0)
        for column in range(0, width, STRIP):
            first = max(column, 1)
            for i in range(first, size):
                for j in range(STRIP):
                    entry = q[np.uintp(i), np.uintp(column + j)]
                    store(strip, STRIP * i + j, load(p, i * width + column + j) - entry)
            s0, s1, s2, s3 = whitened_squares(q, strip, first)
            total += 0.5 * ((s0 + s1) + (s2 + s3))
            for i in range(first, min(column + STRIP, size)):
                total += load(strip, STRIP * i + i - column)
        store(out[t, g], r, maximum(0.0, total))


@kernel
def pooled_forms(rows: Floats, tiles: Floats, out: Floats, volume: float) -> None:
    """uᵀS⁻¹u + `volume`·log det S, for u = μ_p − μ_q and S = Σ_p + Σ_q.

    Reflections fold [L_p, L_q] into the factor of S, a column at a time. Unlike a Cholesky factorisation of
    the sum, they cannot meet a negative pivot.
    """
    size, width = rows.shape[2:]
    work = scratch(size * width)
    for t, g, r in np.ndindex(out.shape[:3]):
        p, q, total = rows[g, r], tiles[t, g], splat(0.0)
        for i in range(1, size):
            store(work, i * width, load(q, i * width) - p[i, 0])
            for j in range(1, i + 1):
                store(work, i * width + j, load(q, i * width + j))
        for i in range(1, size):
            head, corner = i * width, p[i, i]
            square = splat(corner * corner)
            for j in range(1, i + 1):
                square += load(work, head + j) * load(work, head + j)
            pivot = sqrt(square)
            inverse, turn = 1 / pivot, 1 / (pivot + corner)
            solved = load(work, head) * inverse
            total += solved * solved + volume * log(square)
            for k in range(i + 1, size):
                below, entry = k * width, p[np.uintp(k), np.uintp(i)]
                dot = splat(corner * entry)
                for j in range(1, i + 1):
                    dot += load(work, head + j) * load(work, below + j)
                folded = dot * inverse
                store(work, below, load(work, below) - folded * solved)
                shift = (folded + entry) * turn
                for j in range(1, i + 1):
                    store(work, below + j, load(work, below + j) - shift * load(work, head + j))
        store(out[t, g], r, total)


@kernel
def separations(rows: Floats, tiles: Floats, out: Floats) -> None:
    """The Euclidean distance between Gaussians that are written as vectors."""
    length = rows.shape[2]
    for t, g, r in np.ndindex(out.shape[:3]):
        p, q = rows[g, r], tiles[t, g]
        even = odd = splat(0.0)
        for i in range(length):
            gap = load(q, i) - p[i]
            even, odd = odd, even + gap * gap  # two sums in turn, so that neither waits
        store(out[t, g], r, sqrt(even + odd))
