"""Geodesics and the Exp and Log maps of the affine-invariant metric on SPD matrices.

The metric does not change under congruence, so a Cholesky factor serves where the formulas have a square root.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from gmmtex.arrays import Floats
from gmmtex.errors import InputError
from gmmtex.geometry.logarithm import log_of_factors
from gmmtex.mixtures import checks

TAYLOR = np.array([1 / math.factorial(power) for power in range(16)]).reshape(4, 4)
"""The exponential's series in four groups of four terms: exact to rounding for a norm up to ½."""


def geodesic(start: ArrayLike, end: ArrayLike, t: ArrayLike) -> Floats:
    """A^½ (A^-½ B A^-½)^t A^½, which is A = `start` at t = 0 and B = `end` at t = 1.

    The matrices are (..., n, n) and `t` is (...); leading axes broadcast. Raises `InputError` for shapes that
    do not fit, a matrix that is not SPD, and a result beyond float64's range.
    """
    first, last, t = spd_factors("start", start), spd_factors("end", end), checks.real_array("t", t)
    _check_broadcast(start=first.shape, end=last.shape, t=t.shape + first.shape[-2:])
    return _travel(first, t[..., None, None] * log_of_factors(inverse_factors(first) @ last), "t")


def exp_map(base: ArrayLike, tangent: ArrayLike) -> Floats:
    """P^½ exp(P^-½ V P^-½) P^½: where the geodesic from P = `base` with the velocity V = `tangent` is at t = 1.

    Both are (..., n, n), and leading axes broadcast. `tangent` is symmetric. Raises as `geodesic` does.
    """
    factors, tangent = spd_factors("base", base), checks.symmetric("tangent", tangent)
    _check_broadcast(base=factors.shape, tangent=tangent.shape)
    whiten = inverse_factors(factors)
    return _travel(factors, whiten @ tangent @ whiten.mT, "tangent")


def log_map(base: ArrayLike, point: ArrayLike) -> Floats:
    """P^½ log(P^-½ Q P^-½) P^½: the tangent at P = `base` that `exp_map` takes to Q = `point`.

    Both are (..., n, n), and leading axes broadcast. Raises as `geodesic` does.
    """
    first, last = spd_factors("base", base), spd_factors("point", point)
    _check_broadcast(base=first.shape, point=last.shape)
    tangent = first @ log_of_factors(inverse_factors(first) @ last) @ first.mT
    return (tangent + tangent.mT) / 2


def spd_factors(name: str, matrices: ArrayLike) -> Floats:
    """The Cholesky factors of a user's matrices, which must be SPD."""
    return checks.cholesky_factors(name, checks.symmetric(name, matrices))


def inverse_factors(factors: Floats) -> Floats:
    """The inverses of lower triangular matrices."""
    # On an upper triangle LU swaps no rows, so this is plain substitution and the zeros stay exact.
    return np.ascontiguousarray(np.linalg.inv(factors.mT).mT)


def exponential(matrices: Floats) -> Floats:
    """exp of matrices (..., n, n) by scaling and squaring, in matrix products alone."""
    size = matrices.shape[-1]
    flat = matrices.reshape(-1, size, size)
    halvings = np.maximum(np.frexp(np.sqrt(np.einsum("bij,bij->b", flat, flat)))[1] + 1, 0)
    powers = np.empty((4, *flat.shape))
    powers[0], powers[1] = np.eye(size), flat * np.ldexp(1.0, -halvings)[:, None, None]
    np.matmul(powers[1], powers[1], out=powers[2])
    np.matmul(powers[2], powers[1], out=powers[3])
    *groups, result = np.tensordot(TAYLOR, powers, axes=1)
    fourth = powers[2] @ powers[2]
    for group in reversed(groups):
        result = result @ fourth + group
    for done in range(halvings.max(initial=0)):
        unfinished = halvings > done
        chosen = result[unfinished]
        result[unfinished] = chosen @ chosen
    return result.reshape(matrices.shape)


def _travel(factors: Floats, whitened: Floats, cause: str) -> Floats:
    """L exp(W) Lᵀ, as the square of a half step, which keeps it symmetric and positive."""
    with np.errstate(over="ignore", invalid="ignore"):
        half = factors @ exponential(whitened / 2)
        result = half @ half.mT
    lost = ~np.isfinite(result).all(axis=(-2, -1)) | (result.diagonal(axis1=-2, axis2=-1) <= 0).any(axis=-1)
    if lost.any():
        where = checks.entry("result", checks.first(lost))
        raise InputError(f"The {where} is beyond the range of float64. Use a smaller {cause}.")
    return result


def _check_broadcast(**shapes: tuple[int, ...]) -> None:
    try:
        np.broadcast_shapes(*shapes.values())
        fit = len({shape[-1] for shape in shapes.values()}) == 1
    except ValueError:
        fit = False
    if not fit:
        found = ", ".join(f"{name} {shape[:-2] if name == 't' else shape}" for name, shape in shapes.items())
        raise InputError(
            f"The shapes do not fit: {found}. Give one matrix size, and leading axes that broadcast."
        )
