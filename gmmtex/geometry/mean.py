"""The Riemannian mean: the SPD matrix with the least sum of squared distances to the given ones."""

import logging

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import expm

from gmmtex.arrays import Floats
from gmmtex.errors import InputError
from gmmtex.geometry.factors import inverse_factors
from gmmtex.geometry.logarithm import log_of_factors
from gmmtex.geometry.maps import spd_factors
from gmmtex.mixtures import checks

logger = logging.getLogger(__name__)

LONGEST_STEP = 8.0


def riemannian_mean(matrices: ArrayLike, *, tolerance: float = 1e-8, max_iterations: int = 200) -> Floats:
    """The mean of each group of SPD matrices: (..., count, n, n) gives (..., n, n).

    The result is within the distance `tolerance` of the true mean; if rounding or `max_iterations` prevents
    that, a warning says how far it may be. Raises `InputError` for a wrong shape or a matrix that is not SPD.
    """
    factors = spd_factors("matrices", matrices)
    _check_groups("matrices", factors)
    mean = _descend(factors, tolerance, max_iterations)
    return mean @ mean.mT


def mean_of_factors(factors: ArrayLike, *, tolerance: float = 1e-8, max_iterations: int = 200) -> Floats:
    """`riemannian_mean` of the matrices LLᵀ, from and to lower triangular factors L.

    It never forms LLᵀ, so it stays finite and accurate on matrices whose condition number is far past 1e16.
    """
    factors = checks.real_array("factors", factors)
    _check_groups("factors", factors)
    faulty = np.triu(factors, 1).any(axis=(-2, -1)) | (factors.diagonal(axis1=-2, axis2=-1) <= 0).any(axis=-1)
    if faulty.any():
        where = checks.entry("factors", checks.first(faulty))
        raise InputError(f"{where} is not lower triangular with a positive diagonal. Give Cholesky factors.")
    return _descend(factors, tolerance, max_iterations)


def _check_groups(name: str, array: Floats) -> None:
    if array.ndim < 3 or array.shape[-1] != array.shape[-2] or 0 in array.shape[-3:]:
        raise InputError(
            f"{name} has the shape {array.shape}. Give (..., count, n, n), with a count of 1 or more."
        )


def _descend(factors: Floats, tolerance: float, max_iterations: int) -> Floats:
    """Gradient descent with Barzilai–Borwein steps, each group on its own.

    Half the mean squared distance has a Hessian of at least 1. So no step should exceed the gradient, and the
    gradient's norm bounds the distance to the mean.
    """
    if not (tolerance > 0 and max_iterations >= 1):
        raise InputError(
            f"tolerance is {tolerance} and max_iterations {max_iterations}. Both must be positive."
        )
    groups = factors.reshape(-1, *factors.shape[-3:])
    size = groups.shape[-1]
    means = _triangle(groups.mT.reshape(len(groups), groups.shape[1] * size, size))[1] / np.sqrt(
        groups.shape[1]
    )
    # Whitening by the arithmetic mean, once, keeps the rounding of later steps from being magnified.
    start, groups = means, inverse_factors(means)[:, None] @ groups
    means = np.broadcast_to(np.eye(size), start.shape).copy()
    pulls = log_of_factors(groups).mean(axis=1)
    errors, rates = _norm(pulls), np.ones(len(groups))
    for _ in range(max_iterations):
        busy = np.flatnonzero((errors > tolerance) & (rates > 1e-3))
        if not len(busy):
            break
        pull, rate = pulls[busy], np.minimum(rates[busy], LONGEST_STEP / errors[busy])
        turn, step = _triangle(expm(pull * (rate / 2)[:, None, None]))
        moved = means[busy] @ step
        new_pull = log_of_factors(inverse_factors(moved)[:, None] @ groups[busy]).mean(axis=1)
        new_error = _norm(new_pull)
        # `turn` carries the old gradient along the geodesic, into the new factor's frame.
        change = turn.mT @ pull @ turn - new_pull
        secant = (
            rate * np.einsum("bij,bij->b", change, change + new_pull) / np.maximum(_norm(change) ** 2, 1e-300)
        )
        better = new_error < errors[busy]
        rates[busy] = np.where(better, np.clip(secant, 0.01, 1), np.clip(secant, rate / 10, rate / 2))
        kept = busy[better]
        means[kept], pulls[kept], errors[kept] = moved[better], new_pull[better], new_error[better]
    if (short := errors > tolerance).any():
        logger.warning(
            "%d of %d means stopped short of the tolerance %g; none is further than %.2g from the true mean.",
            *(short.sum(), len(short), tolerance, errors.max()),
        )
    return (start @ means).reshape(*factors.shape[:-3], size, size)


def _triangle(tall: Floats) -> tuple[Floats, Floats]:
    """Q and L with `tall` = QLᵀ, so that L is the Cholesky factor of tallᵀ·tall."""
    turn, upper = np.linalg.qr(tall)
    signs = np.copysign(1.0, upper.diagonal(axis1=-2, axis2=-1))[:, None, :]
    return turn * signs, upper.mT * signs


def _norm(matrices: Floats) -> Floats:
    return np.linalg.norm(matrices, axis=(-2, -1))
