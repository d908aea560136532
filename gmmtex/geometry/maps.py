"""Geodesics and the Exp and Log maps of the affine-invariant metric on SPD matrices.

Congruence does not change the metric, so a Cholesky factor serves where the formulas have a square root.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import expm

from gmmtex.arrays import Floats
from gmmtex.errors import InputError
from gmmtex.geometry.factors import inverse_factors
from gmmtex.geometry.logarithm import log_of_factors
from gmmtex.mixtures import checks


def geodesic(start: ArrayLike, end: ArrayLike, t: ArrayLike) -> Floats:
    """A^½ (A^-½ B A^-½)^t A^½, which is A = `start` at t = 0 and B = `end` at t = 1.

    The matrices are (..., n, n) and `t` is (...); leading axes broadcast. Raises `InputError` for shapes that
    do not fit, a matrix that is not SPD, and a result beyond float64's range.
    """
    first, last, t = spd_factors("start", start), spd_factors("end", end), checks.real_array("t", t)
    _check_broadcast(start=first.shape, end=last.shape, t=t.shape + first.shape[-2:])
    return _travel(first, t[..., None, None] * log_of_factors(inverse_factors(first) @ last), "t")


def exp_map(base: ArrayLike, tangent: ArrayLike) -> Floats:
    """P^½ exp(P^-½ V P^-½) P^½: the geodesic from P = `base` with the velocity V = `tangent`, at t = 1.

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


def _travel(factors: Floats, whitened: Floats, cause: str) -> Floats:
    """L exp(W) Lᵀ, as the square of a half step, which keeps it symmetric and positive."""
    with np.errstate(over="ignore", invalid="ignore"):
        half = factors @ expm(whitened / 2)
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
