"""The slow path: an SVD that keeps the digits of small singular values when scales differ enormously.

It follows the idea of rank-revealing decompositions: write the matrix as X·diag(d)·Y with X and Y well
conditioned and all the scales in d, and never multiply the three out.
"""

import numpy as np

from gmmtex.arrays import Floats


def graded_svd(outer: Floats, factor: Floats) -> tuple[Floats, Floats]:
    """The left singular vectors of `outer @ factor`, and the logarithms of its singular values.

    `outer` is well conditioned. `factor` is a Cholesky factor like a block's: its rows may have any scales,
    and its first column any entries. Where numbers overflow, the result is not finite.
    """
    with np.errstate(all="ignore"):
        inner = factor.copy()
        inner[1:, 0] = 0
        scales = np.abs(inner).max(axis=1)
        arrow = np.diag(scales)
        arrow[1:, 0] = factor[1:, 0]
        left, pivots, right = _eliminate(arrow)
        vectors, logs = _jacobi_svd(pivots[:, None] * (right @ (inner / scales[:, None])))
        return _jacobi_svd(outer @ left @ vectors * np.exp(logs))


def _eliminate(arrow: Floats) -> tuple[Floats, Floats, Floats]:
    """X, d and Y by complete pivoting, for a matrix with entries in its diagonal and first column only.

    Each minor of such a matrix is a single product or zero, so a subtraction can only cancel exactly.
    """
    left, pivots, right = np.empty_like(arrow), np.empty(len(arrow)), np.empty_like(arrow)
    for k in range(len(arrow)):
        i, j = divmod(np.abs(arrow).argmax(), len(arrow))
        left[:, k], pivots[k], right[k] = arrow[:, j] / arrow[i, j], arrow[i, j], arrow[i] / arrow[i, j]
        update = left[:, k, None] * arrow[i]
        arrow = np.where((arrow != 0) & (update != 0), 0, arrow - update)
        arrow[i] = arrow[:, j] = 0
    return left, pivots, right


def _jacobi_svd(matrix: Floats) -> tuple[Floats, Floats]:
    """Accurate when scaling either the rows or the columns makes the matrix well conditioned."""
    from scipy.linalg.lapack import dgejsv

    if not np.isfinite(matrix).all():
        return np.full(matrix.shape, np.nan), np.full(len(matrix), np.nan)
    # Pivot on rows and columns, skip the right vectors, and neither drop nor perturb small values.
    values, vectors, _, scales, _, _ = dgejsv(matrix, joba=2, jobu=0, jobv=3, jobr=0, jobp=0)
    return vectors, np.log(values) + np.log(scales[0] / scales[1])
