"""The slow path, for matrices whose rows or columns differ in scale by more than Householder steps bear."""

import numpy as np

from gmmtex.arrays import Floats


def graded_svd(matrix: Floats) -> tuple[Floats, Floats]:
    """The left singular vectors and the singular values' logarithms, by LAPACK's Jacobi method.

    Small singular values keep their digits if scaling rows and columns can make the matrix well conditioned.
    """
    from scipy.linalg.lapack import dgejsv

    if not np.isfinite(matrix).all():
        return np.full(matrix.shape, np.nan), np.full(len(matrix), np.nan)
    # Pivot on rows and columns, skip the right vectors, and neither drop nor perturb small values.
    values, vectors, _, scales, _, _ = dgejsv(matrix, joba=2, jobu=0, jobv=3, jobr=0, jobp=0)
    with np.errstate(divide="ignore"):
        return vectors, np.log(values) + np.log(scales[0] / scales[1])
