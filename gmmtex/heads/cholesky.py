"""Cholesky factors in place, while other threads run. SciPy's Python wrappers of LAPACK hold the GIL."""

import ctypes

import numpy as np
from numba.extending import get_cython_function_address

from gmmtex.arrays import Floats


def factor(matrix: Floats, diagonal: Floats | float) -> Floats:
    """The upper triangular U with UᵀU = matrix + diagonal. It uses the matrix up.

    Only the upper triangle is read. `LinAlgError` if the sum is not definite.
    """
    matrix = np.require(matrix, requirements=["C", "W"])
    matrix[np.diag_indices_from(matrix)] += diagonal
    _lapack("potrf", matrix, b"L")
    for row, values in enumerate(matrix):
        values[:row] = 0
    return matrix


def inverse_root(matrix: Floats, diagonal: Floats | float) -> Floats:
    """The upper triangular R with RRᵀ = (matrix + diagonal)⁻¹, likewise."""
    root = factor(matrix, diagonal)
    _lapack("trtri", root, b"L", b"N")
    return root


def _lapack(routine: str, matrix: Floats, *flags: bytes) -> None:
    """Fortran reads the matrix transposed, so its lower triangle is our upper one."""
    precision = {"float32": "s", "float64": "d"}[matrix.dtype.name]
    address = get_cython_function_address("scipy.linalg.cython_lapack", precision + routine)
    size, failed_at = ctypes.byref(ctypes.c_int(len(matrix))), ctypes.c_int()
    arguments = *flags, size, matrix.ctypes.data, size, ctypes.byref(failed_at)
    ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(arguments))(address)(*arguments)
    if failed_at.value:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
