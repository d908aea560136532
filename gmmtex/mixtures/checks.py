"""Checks on arrays that users give. Each error names the first index at fault."""

import numpy as np
from numpy.typing import ArrayLike

from gmmtex.arrays import Bools, Floats
from gmmtex.errors import InputError

ROUNDING = 1e-5
"""The relative error forgiven in a sum of weights or in symmetry; float32 stays within it."""


def real_array(name: str, values: ArrayLike, *, largest: float = np.inf) -> Floats:
    """`values` as float64, which may share their memory. Refuses ragged, complex and non-finite input."""
    try:
        array = np.asarray(values).astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of real numbers: {error}") from None
    if np.vdot(array, array) < largest * largest:  # one quick pass settles nearly every array
        return array
    if not np.isfinite(array).all():
        index = first(~np.isfinite(array))
        raise InputError(f"{entry(name, index)} is {array[index]}. Every value must be finite.")
    if (beyond := np.abs(array) > largest).any():
        index = first(beyond)
        raise InputError(f"{entry(name, index)} is {array[index]:g}. Scale the {name} to ±{largest:g}.")
    return array


def symmetric(name: str, values: ArrayLike) -> Floats:
    """A copy of matrices (..., n, n) that are symmetric up to rounding, with the lower triangle mirrored."""
    matrices = real_array(name, values)
    if matrices.ndim < 2 or matrices.shape[-1] != matrices.shape[-2] or not matrices.shape[-1]:
        raise InputError(f"{name} has the shape {matrices.shape}. Give square matrices, (..., n, n).")
    if (matrices == matrices.mT).all():
        return matrices.copy()
    roots = np.sqrt(np.abs(matrices.diagonal(axis1=-2, axis2=-1)))
    scale = np.maximum(roots[..., :, None] * roots[..., None, :], np.abs(matrices))
    # The second term forgives rounding in entries that are tiny beside the rest of their matrix.
    allowed = ROUNDING * scale + 1e-12 * scale.max(axis=(-2, -1), keepdims=True)
    if (uneven := np.abs(matrices - matrices.mT) > allowed).any():
        *index, row, column = first(uneven)
        matrix = matrices[tuple(index)]
        raise InputError(
            f"{entry(name, tuple(index))} is not symmetric: it has {matrix[row, column]:.6g} at "
            f"[{row}, {column}] and {matrix[column, row]:.6g} at [{column}, {row}]. Give both triangles."
        )
    return np.where(np.tri(matrices.shape[-1], dtype=bool), matrices, matrices.mT)


def cholesky_factors(name: str, matrices: Floats) -> Floats:
    """Lower triangular factors of symmetric matrices. Refuses any that is not positive definite."""
    try:
        return np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:
        index = next(index for index in np.ndindex(matrices.shape[:-2]) if not _has_factor(matrices[index]))
    smallest, largest = np.linalg.eigvalsh(matrices[index])[[0, -1]]
    raise InputError(
        f"{entry(name, index)} is not positive definite: its smallest eigenvalue is {smallest:.3g} and its "
        f"largest {largest:.3g}. If it is singular up to rounding, add a small amount to its diagonal."
    )


def _has_factor(matrix: Floats) -> bool:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True


def first(faults: Bools | np.bool_) -> tuple[int, ...]:
    """The index of the first true entry."""
    return tuple(map(int, np.unravel_index(faults.argmax(), faults.shape)))


def entry(name: str, index: tuple[int, ...]) -> str:
    """An entry as one would type it, such as `means[3, 0]`."""
    return f"{name}{list(index)}" if index else name
