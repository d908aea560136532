"""The embedding in factored form, which keeps the digits that the dense matrix loses."""

import math

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.mixtures.batch import Mixtures
from gmmtex.runtime.compiled import inlined, kernel, subroutine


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


def triangular_factor(wide: Floats) -> Floats:
    """The Cholesky factor of AAᵀ for A (..., n, m) with m ≥ n, found without forming that product."""
    upper = np.asarray(np.linalg.qr(wide.mT, mode="r"))
    return upper.mT * np.copysign(1, upper.diagonal(axis1=-2, axis2=-1))[..., None, :]


def inverse_factors(factors: Floats) -> Floats:
    """The inverses of lower triangular matrices. Transposed they need no pivoting, which would mix scales."""
    return np.linalg.inv(factors.mT).mT


def pack_blocks(mixtures: Mixtures, order: Indices) -> Floats:
    """The lower triangles of [[√π, 0], [μ, chol Σ]], row by row, with components in `order`: (N, K, w).

    Unlike in `block_factors`, μ is not scaled, so the difference of two means stays exact.
    """
    return _pack(mixtures.weights, mixtures.means, mixtures.cholesky, order)


@kernel
def _pack(weights: Floats, means: Floats, cholesky: Floats, order: Indices) -> Floats:
    count, components, n = means.shape
    blocks = np.empty((count, components, lower(n + 1, 0)))
    for row in range(count):
        for place in range(components):
            k = order[row, place]
            blocks[row, place, 0] = math.sqrt(weights[row, k])
            for i in range(n):
                blocks[row, place, lower(i + 1, 0)] = means[row, k, i]
                for j in range(i + 1):
                    blocks[row, place, lower(i + 1, j + 1)] = cholesky[row, k, i, j]
    return blocks


def add_ridge(blocks: Floats, epsilon: float) -> Floats:
    """Packed blocks of S + εI, from those of S.

    That block is again a component's: π + ε, πμ / (π + ε) and Σ + εI + πεμμᵀ / (π + ε).
    """
    matrices = unpack_blocks(blocks)
    weights, means, cholesky = matrices[..., :1, :1] ** 2, matrices[..., 1:, :1], matrices[..., 1:, 1:]
    kept = weights / (weights + epsilon)
    ridge = np.broadcast_to(math.sqrt(epsilon) * np.eye(means.shape[-2]), cholesky.shape)
    cholesky[:] = triangular_factor(
        np.concatenate([np.sqrt(kept * epsilon) * means, cholesky, ridge], axis=-1)
    )
    means *= kept
    matrices[..., :1, :1] = np.sqrt(weights + epsilon)
    return np.ascontiguousarray(matrices[..., np.tri(block_size(blocks), dtype=bool)])


def unpack_blocks(blocks: Floats) -> Floats:
    """Packed blocks as the matrices [[√π, 0], [μ, chol Σ]]."""
    size = block_size(blocks)
    matrices = np.zeros((*blocks.shape[:-1], size, size))
    for i in range(size):
        matrices[..., i, : i + 1] = blocks[..., lower(i, 0) : lower(i + 1, 0)]
    return matrices


@subroutine
def block_size(blocks: Floats) -> int:
    """n + 1, for packed blocks."""
    return int(math.sqrt(2 * blocks.shape[-1]))


@inlined
def lower(i: int, j: int) -> int:
    """Where (i, j) stands in a lower triangle stored row by row."""
    return (i * (i + 1) >> 1) + j
