"""The embedding in factored form, which keeps the digits that the dense matrix loses."""

import math

import numpy as np
from numba.extending import register_jitable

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


def pack_blocks(weights: Floats, means: Floats, cholesky: Floats) -> Floats:
    """The lower triangles of [[√π, 0], [μ, chol Σ]], row by row, (..., (n + 1)(n + 2) / 2).

    Unlike in `block_factors`, μ is not scaled, so the difference of two means stays exact.
    """
    n = means.shape[-1]
    rows, columns = np.tril_indices(n + 1)
    blocks = cholesky.reshape(*weights.shape, n * n).take((rows - 1) * n + columns - 1, axis=-1, mode="clip")
    blocks[..., columns == 0] = np.concatenate([np.sqrt(weights)[..., None], means], axis=-1)
    return blocks


def unpack_blocks(blocks: Floats) -> Floats:
    """Packed blocks as the matrices [[√π, 0], [μ, chol Σ]]."""
    size = block_size(blocks)
    matrices = np.zeros((*blocks.shape[:-1], size, size))
    matrices[..., np.tri(size, dtype=bool)] = blocks
    return matrices


@register_jitable
def block_size(blocks: Floats) -> int:
    """n + 1, for packed blocks."""
    return int(math.sqrt(2 * blocks.shape[-1]))


@register_jitable(forceinline=True)
def lower(i: int, j: int) -> int:
    """Where (i, j) stands in a lower triangle stored row by row."""
    return (i * (i + 1) >> 1) + j
