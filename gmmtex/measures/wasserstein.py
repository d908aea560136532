"""The mixture Wasserstein distance of Delon and Desolneux (2020)."""

import numpy as np

from gmmtex.arrays import Arrays, Floats, slices
from gmmtex.geometry.bidiagonal import bidiagonalise, entry, matrix_runs
from gmmtex.measures.components import cross_pairs
from gmmtex.measures.emd import EarthMover
from gmmtex.measures.gaussians import pack
from gmmtex.mixtures.batch import Mixtures
from gmmtex.runtime.compiled import inlined, kernel
from gmmtex.runtime.lanes import Lanes, load, scratch, select, splat, sqrt, store

CANCELLED = 1e-5
"""A cost below this share of the two covariances' traces has too few digits left after the subtraction."""


class Wasserstein(EarthMover):
    """The root of the least transport cost, at the ground cost W₂²(pᵢ, qⱼ).

    For Cholesky factors L, W₂² = |μᵢ − μⱼ|² + tr Σᵢ + tr Σⱼ − 2·(the sum of the singular values of LᵢᵀLⱼ).
    """

    def embed(self, mixtures: Mixtures, learned: Arrays) -> Arrays:
        return {"weights": mixtures.weights, "gaussians": pack(mixtures.means, mixtures.cholesky)}

    def between(self, a: Arrays, b: Arrays) -> Floats:
        return np.sqrt(super().between(a, b))

    def _ground_costs(self, a: Arrays, b: Arrays) -> Floats:
        costs = cross_pairs(_squared_distances, a["gaussians"], b["gaussians"])
        cancelled = np.flatnonzero(costs < 0)
        for some in slices(len(cancelled), 256):
            row, i, column, j = np.unravel_index(cancelled[some], costs.shape)
            costs[row, i, column, j] = _by_rotation(a["gaussians"][row, i], b["gaussians"][column, j])
        return costs


def _by_rotation(p: Floats, q: Floats) -> Floats:
    """The slow form, a sum of squares: |μ_p − μ_q|² + |L_p − L_q·Q|² for the best orthogonal Q."""
    size = p.shape[1]
    left, right = p[:, 1:, 1:size], q[:, 1:, 1:size]
    u, _, vt = np.linalg.svd(right.mT @ left)
    return np.square(p[:, 1:, 0] - q[:, 1:, 0]).sum(axis=1) + np.square(left - right @ u @ vt).sum(
        axis=(1, 2)
    )


def _root_rule(count: int = 64, reach: float = 31.0) -> tuple[Floats, Floats]:
    """Nodes u and weights w with σ = Σ w·σ²u/(1 + σ²u) to within 2e-13, for every σ in [0, 1].

    It is the midpoint rule for σ = (2/π)∫ σ² cosh t/(1 + σ² sinh² t) dt over t > 0. Steps widen with t,
    where only small σ still matter.
    """
    x, stretch = (np.arange(count) + 0.5) / count, reach * 2 / np.pi
    t, steps = stretch * np.arcsin(x), stretch / np.sqrt(1 - x * x) / count
    return np.sinh(t) ** 2, steps * 2 / np.pi * np.cosh(t) / np.sinh(t) ** 2


NODES, NODE_WEIGHTS = _root_rule()


@kernel
def _squared_distances(rows: Floats, tiles: Floats, out: Floats) -> None:
    """W₂² between Gaussians, as a kernel for `cross_pairs`; −1 where it has cancelled."""
    size, width = rows.shape[2:]
    n = size - 1
    matrix, band = scratch(matrix_runs(n)), scratch(2 * n)
    for t, g, r in np.ndindex(out.shape[:3]):
        p, q = rows[g, r], tiles[t, g]
        shift = trace_p = trace_q = unlike = splat(0.0)
        for i in range(1, size):
            gap = load(q, i * width) - p[i, 0]
            shift += gap * gap
            for j in range(1, i + 1):
                x, y = splat(p[np.uintp(i), np.uintp(j)]), load(q, i * width + j)
                trace_p, trace_q, unlike = trace_p + x * x, trace_q + y * y, unlike + abs(x - y)
        bound = sqrt(trace_p) * sqrt(trace_q)  # no singular value exceeds it
        _scaled_product(p, q, 1 / bound, matrix)
        bidiagonalise(matrix, n, band)
        cost = shift + (trace_p + trace_q - 2 * bound * _singular_value_sum(band, n))
        cost = select(cost < CANCELLED * (trace_p + trace_q), -1.0, cost)
        store(out[t, g], r, select(unlike == 0, shift, cost))


@inlined
def _scaled_product(p: Floats, q: Floats, scale: Lanes, matrix: Floats) -> None:
    """scale·L_pᵀL_q, two columns at a time."""
    size, width = p.shape
    for i in range(1, size):
        for j in range(1, size, 2):
            second, one, two = min(j + 1, size - 1), splat(0.0), splat(0.0)
            for k in range(max(i, j), size):
                x = p[np.uintp(k), np.uintp(i)]
                one, two = one + x * load(q, k * width + j), two + x * load(q, k * width + second)
            store(matrix, entry(size - 1, i - 1, j - 1), one * scale)
            store(matrix, entry(size - 1, i - 1, second - 1), two * scale)


@inlined
def _singular_value_sum(band: Floats, n: int) -> Lanes:
    """Σσ for a bidiagonal B with every σ ≤ 1, without finding any of them.

    Σ σ²u/(1 + σ²u) is the logarithmic derivative of det(I + uBᵀB) in log u. The determinant follows the
    recurrence d ← d + u·b²·(the d before), over the band's entries b, in which nothing is subtracted.
    """
    for i in range(2 * n - 1):
        store(band, i, load(band, i) * load(band, i))
    total = splat(0.0)
    for node in range(len(NODES)):
        before, value, slope_before, slope = splat(1.0), splat(1.0), splat(0.0), splat(0.0)
        for first in range(0, 2 * n - 1, 16):
            for i in range(first, min(first + 16, 2 * n - 1)):
                term = NODES[node] * load(band, i)
                slope_before, slope = slope, slope + term * (before + slope_before)
                before, value = value, value + term * before
            scale = 1 / value  # before it can overflow
            before, value, slope_before, slope = (
                before * scale,
                splat(1.0),
                slope_before * scale,
                slope * scale,
            )
        total += NODE_WEIGHTS[node] * slope
    return total
