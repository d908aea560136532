"""The embedding in factored form, which keeps the digits that the dense matrix loses."""

import numpy as np

from gmmtex.arrays import Floats
from gmmtex.mixtures.batch import Mixtures


def block_factors(mixtures: Mixtures) -> Floats:
    """Lower triangular L = [[√π, 0], [√π·μ, chol Σ]] for each component, (N, K, n + 1, n + 1).

    LLᵀ is the embedding's block [[π, πμᵀ], [πμ, Σ + πμμᵀ]], with the weight's coordinate first.
    """
    roots, size = np.sqrt(mixtures.weights), mixtures.n_features + 1
    factors = np.zeros((*roots.shape, size, size))
    factors[..., 0, 0] = roots
    factors[..., 1:, 0] = roots[..., None] * mixtures.means
    factors[..., 1:, 1:] = mixtures.cholesky
    return factors
