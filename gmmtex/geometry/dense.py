"""Two batched matrix functions that the maps and the mean are built from. Neither needs eigenvalues."""

import math

import numpy as np

from gmmtex.arrays import Floats
from gmmtex.runtime.compiled import kernel

TAYLOR = np.array([1 / math.factorial(power) for power in range(16)])
"""The exponential's series, which is exact to rounding for a norm up to ½."""
SMALL = 5
"""Up to this size a plain loop multiplies faster than a call to BLAS."""


def inverse_factors(factors: Floats) -> Floats:
    """The inverses of lower triangular matrices (..., n, n)."""
    return _inverses(_flat(factors)).reshape(factors.shape)


def exponential(matrices: Floats) -> Floats:
    """exp of symmetric matrices (..., n, n), by scaling and squaring."""
    return _exponentials(_flat(matrices)).reshape(matrices.shape)


def _flat(matrices: Floats) -> Floats:
    return np.require(matrices, np.float64, ["C", "W"]).reshape(-1, *matrices.shape[-2:])


@kernel(fastmath={"contract"})
def _inverses(factors: Floats) -> Floats:
    inverses = np.zeros(factors.shape)
    for index in range(len(factors)):
        factor, inverse = factors[index], inverses[index]
        for i in range(len(factor)):
            inverse[i, i] = 1
            for p in range(i):
                entry = factor[i, p]
                for j in range(p + 1):
                    inverse[i, j] -= entry * inverse[p, j]
            for j in range(i + 1):
                inverse[i, j] /= factor[i, i]
    return inverses


@kernel(fastmath={"contract", "reassoc"})
def _exponentials(matrices: Floats) -> Floats:
    """The series in four groups of four terms (Paterson and Stockmeyer), which takes six products."""
    count, size, _ = matrices.shape
    results, room = np.zeros(matrices.shape), np.zeros((5, size, size))
    x, square, cube, fourth, product = room[0], room[1], room[2], room[3], room[4]
    for index in range(count):
        result, squares = results[index], 0.0
        for i in range(size):
            for j in range(size):
                squares += matrices[index, i, j] ** 2
        halvings = max(math.frexp(math.sqrt(squares))[1] + 1, 0)
        scale = 0.5**halvings
        for i in range(size):
            for j in range(size):
                x[i, j], product[i, j] = scale * matrices[index, i, j], 0
        _multiply(x, x, square)
        _multiply(square, x, cube)
        _multiply(square, square, fourth)
        for first in range(12, -1, -4):
            a, b, c = TAYLOR[first + 1], TAYLOR[first + 2], TAYLOR[first + 3]
            for i in range(size):
                for j in range(size):
                    result[i, j] = product[i, j] + a * x[i, j] + b * square[i, j] + c * cube[i, j]
                result[i, i] += TAYLOR[first]
            if first:
                _multiply(result, fourth, product)
        for _ in range(halvings):
            _multiply(result, result, product)
            for i in range(size):
                for j in range(size):
                    result[i, j] = product[i, j]
    return results


@kernel
def _multiply(a: Floats, b: Floats, out: Floats) -> None:
    if len(a) > SMALL:
        np.dot(a, b, out)
        return
    for i in range(len(a)):
        for j in range(len(a)):
            total = 0.0
            for p in range(len(a)):
                total += a[i, p] * b[p, j]
            out[i, j] = total
