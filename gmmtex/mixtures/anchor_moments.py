"""The one pass of an anchored fit, in single precision: soft assignment and moments, a chunk at a time.

EM's steps work in double precision on tiles of a few hundred points. With thousands of points and
responsibilities that are linear in them before the softmax, this route is several times faster.
"""

import numpy as np

from gmmtex.arrays import Floats
from gmmtex.runtime.compiled import kernel

CHUNK = 784
"""Few enough points to stay in the processor's cache; not a power of two, whose rows would collide there."""


@kernel(fastmath=True)
def soft_moments(
    columns: Floats, weights: Floats, centre: Floats, slopes: Floats, intercepts: Floats
) -> Floats:
    """The sum of w·r_k·uuᵀ over points x (n, m) with weights w (m,), (K, n + 1, n + 1).

    Here u = (1, x − centre), and r = softmax(slopes · (x − centre) + intercepts).
    """
    (dimension, count), components = columns.shape, len(slopes)
    lifted = np.zeros((-(-(dimension + 1) // 3) * 3, CHUNK), np.float32)
    responsibilities = np.zeros((-(-components // 4) * 4, CHUNK), np.float32)
    sums = np.zeros((len(responsibilities), len(lifted), len(lifted)))
    lifted[0].fill(1)
    for start in range(0, count, CHUNK):
        size = min(CHUNK, count - start)
        for i in range(dimension):
            source, middle = columns[i, start:], centre[i]
            for p in range(size):
                lifted[i + 1, p] = source[p] - middle
        for k in range(components):
            responsibilities[k].fill(intercepts[k])
            for i in range(dimension):
                slope = slopes[k, i]
                for p in range(size):
                    responsibilities[k, p] += slope * lifted[i + 1, p]
        _softmax(responsibilities, weights[start:], components, size)
        for k in range(0, components, 4):
            for j in range(0, dimension + 1, 3):
                for i in range(j, dimension + 1):
                    _add_block(lifted, responsibilities, size, k, i, j, sums)
    moments = np.empty((components, dimension + 1, dimension + 1))
    for k in range(components):
        for i in range(dimension + 1):
            for j in range(i + 1):
                moments[k, i, j] = moments[k, j, i] = sums[k, i, j]
    return moments


@kernel(fastmath=True)
def _softmax(logits: Floats, weights: Floats, components: int, size: int) -> None:
    one = np.float32(1)
    highest, total = np.full(size, np.float32(-3e38)), np.zeros(size, np.float32)
    for k in range(components):
        for p in range(size):
            highest[p] = max(highest[p], logits[k, p])
    for k in range(components):
        for p in range(size):
            # exp(x) as the 64th power of a short series, which vectorises where a call would not.
            x = max(logits[k, p] - highest[p], np.float32(-24)) * np.float32(1 / 64)
            power = one
            for term in range(5, 0, -1):
                power = one + power * x * np.float32(1 / term)
            for _ in range(6):
                power *= power
            logits[k, p] = power
            total[p] += power
    for p in range(size):
        total[p] = weights[p] / total[p]
    for k in range(components):
        for p in range(size):
            logits[k, p] *= total[p]


@kernel(fastmath=True, forceinline=True)
def _add_block(
    lifted: Floats, responsibilities: Floats, size: int, k: int, i: int, j: int, sums: Floats
) -> None:
    """Row i's products with three rows from j, under four components from k. The sums stay in registers."""
    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = np.float32(0)
    for p in range(size):
        x = lifted[i, p]
        a, b, c = x * lifted[j, p], x * lifted[j + 1, p], x * lifted[j + 2, p]
        r0, r1, r2, r3 = (
            responsibilities[k, p],
            responsibilities[k + 1, p],
            responsibilities[k + 2, p],
            responsibilities[k + 3, p],
        )
        a0, a1, a2, a3 = a0 + r0 * a, a1 + r1 * a, a2 + r2 * a, a3 + r3 * a
        b0, b1, b2, b3 = b0 + r0 * b, b1 + r1 * b, b2 + r2 * b, b3 + r3 * b
        c0, c1, c2, c3 = c0 + r0 * c, c1 + r1 * c, c2 + r2 * c, c3 + r3 * c
    block = a0, a1, a2, a3, b0, b1, b2, b3, c0, c1, c2, c3
    for place in range(12):
        sums[k + place % 4, i, j + place // 4] += block[place]
