"""The matrix logarithm of SPD matrices, from their factors."""

import numpy as np

from gmmtex.arrays import Floats


def log_of_factors(factors: Floats) -> Floats:
    """log(LLᵀ) for factors L of the shape (..., n, n)."""
    vectors, singular, _ = np.linalg.svd(factors)
    return (vectors * (2 * np.log(singular))[..., None, :]) @ np.swapaxes(vectors, -1, -2)
