"""A lower bound on the squared distance between blocks that costs one dot product.

For any invertible W, ‖log(WSWᵀ) − log(WS′Wᵀ)‖_F is at most the distance from S to S′, and the closer W brings
both to the identity, the tighter it is. A block's sketch is that logarithm as a float32 vector, and a floor:
the vector's squared norm less everything that rounding could add to the bound.
"""

import numpy as np

from gmmtex.arrays import Arrays, Floats
from gmmtex.geometry.factors import triangular_factor, unpack_blocks
from gmmtex.geometry.logarithm import quick_logarithms

_SAMPLE = 48
_STEPS = 0.6, 0.5
_SHRINK = 1e-3
"""Every bound gives up this share, which covers the distance's own error and lets errors be subtracted."""


def whitener(blocks: Floats) -> Floats:
    """A W that takes the Riemannian mean of packed blocks (R, w) roughly to the identity."""
    sample = _factors(blocks[np.linspace(0, len(blocks) - 1, min(len(blocks), _SAMPLE)).astype(int)])
    with np.errstate(all="ignore"):
        arithmetic = triangular_factor(np.concatenate(sample, axis=1) / np.sqrt(len(sample)))
        matrix = np.linalg.pinv(np.nan_to_num(arithmetic, posinf=0, neginf=0), rtol=0)
        for step in _STEPS:
            logarithms, _ = quick_logarithms(matrix @ sample, single=True)
            values, vectors = np.linalg.eigh(np.nan_to_num(logarithms, posinf=0, neginf=0).mean(axis=0))
            matrix = (vectors * np.exp(-step / 2 * values)).T @ matrix
    return matrix


def sketch(blocks: Floats, matrix: Floats) -> Arrays:
    """`vectors` (..., g·w) and `floors` (...) for the summed bound over g packed blocks, (..., g, w)."""
    factors, size = _factors(blocks.reshape(-1, blocks.shape[-1])), len(matrix)
    rows, columns = np.tril_indices(size)
    with np.errstate(all="ignore"):
        logarithms, inverse_norms = quick_logarithms(matrix @ factors, single=True)
        reach = np.linalg.norm(np.sqrt(np.einsum("rij,rij->ri", factors, factors)) @ np.abs(matrix).T, axis=1)
        errors = size * (1e-6 + 1e-15 * inverse_norms * reach)  # from the quadrature, and from rounding in WL
    triangles = logarithms.reshape(len(factors), -1).take(rows * size + columns, axis=1)
    triangles *= np.sqrt(np.where(rows == columns, 1, 2) * (1 - 2 * _SHRINK))
    # A logarithm with an error this large, or with none, says nothing.
    useless = ~(errors < 1) | np.isnan(triangles[:, 0])
    triangles[useless], errors[useless] = 0, np.inf
    vectors = triangles.reshape(*blocks.shape[:-2], -1)
    # With θ = _SHRINK, (d − e − e′)² ≥ (1 − θ)d² − 2(e² + e′²)/θ.
    penalties = 2 / _SHRINK * np.square(errors).reshape(blocks.shape[:-1]).sum(axis=-1)
    kept = 1 - (vectors.shape[-1] + 8) * float(np.finfo(np.float32).eps)  # the dot product's worst rounding
    floors = kept * np.vecdot(vectors, vectors) - penalties
    return {"vectors": vectors.astype(np.float32), "floors": floors.astype(np.float32)}


def squared_bounds(a: Arrays, b: Arrays) -> Floats:
    """The bounds between all rows of two sketches, float32. Each side's axes are kept, in order."""
    left, right = (side["vectors"].reshape(side["floors"].size, -1) for side in (a, b))
    bounds = (-2 * left) @ right.T
    bounds += a["floors"].reshape(-1, 1)
    bounds += b["floors"].ravel()
    return np.maximum(bounds, 0, out=bounds).reshape(a["floors"].shape + b["floors"].shape)


def _factors(blocks: Floats) -> Floats:
    factors = unpack_blocks(blocks)
    factors[:, 1:, 0] *= factors[:, :1, 0]
    return factors
