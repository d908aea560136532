"""Neighbourhood preserving embedding, reconstructed from descriptions of Popović et al. (2021)."""

import numpy as np

from gmmtex.arrays import Arrays, Floats, Indices
from gmmtex.measures.components import as_vectors, cross_pairs
from gmmtex.measures.emd import unit_scales
from gmmtex.measures.gaussians import divergences, pack, separations
from gmmtex.measures.reduction import Reduction
from gmmtex.mixtures.batch import Mixtures

RIDGE = 1e-3
"""Added to a neighbourhood's Gram matrix, as a share of its trace."""
RANK_CUTOFF = 1e-8
"""Directions in which the training components vary by less than this share of the most are left out."""


class Npe(Reduction):
    """The earth mover's distance at the ground cost |Aᵀx − Aᵀy|, for components' P written as vectors x, y.

    R rebuilds each training vector from its nearest neighbours by symmetric KL. A holds the solutions of
    X(I − R)ᵀ(I − R)Xᵀa = γXXᵀa with the least γ, by default n + 1 of them.
    """

    def learn(self, training: Mixtures) -> Arrays:
        pool = self._pool(training)
        vectors, gaussians = _vectors(pool)[:, 0], pack(pool.means, pool.cholesky)
        reduced = self._reduced_size(default=training.n_features + 1, full=vectors.shape[1])
        table = cross_pairs(divergences, gaussians, gaussians)[:, 0, :, 0]
        nearest = self._nearest(table + table.T)
        # In an orthonormal basis of the data the eigenproblem is an ordinary one, and XXᵀ is never formed.
        peaks = np.abs(vectors).max(axis=0)
        scales = np.where(peaks > 0, peaks, 1)
        basis, spreads, directions = np.linalg.svd(vectors / scales, full_matrices=False)
        kept = spreads > RANK_CUTOFF * spreads[0]
        basis, to_basis = basis[:, kept], directions[kept].T / spreads[kept] / scales[:, None]
        errors = basis - np.einsum("ik,ikd->id", _reconstruction_weights(vectors, nearest), basis[nearest])
        solutions = np.linalg.eigh(errors.T @ errors)[1][:, :reduced]
        return {"projection": to_basis @ solutions * np.sqrt(len(pool))}

    def embed(self, mixtures: Mixtures, learned: Arrays) -> Arrays:
        return {"weights": mixtures.weights, "vectors": _vectors(mixtures) @ learned["projection"]}

    def _ground_costs(self, a: Arrays, b: Arrays) -> Floats:
        return cross_pairs(separations, a["vectors"], b["vectors"])


def _vectors(mixtures: Mixtures) -> Floats:
    """Each component's P as a vector."""
    lifted = np.insert(mixtures.means, 0, 1, axis=-1)
    matrices = np.einsum("nki,nkj->nkij", lifted, lifted)
    matrices[..., 1:, 1:] += mixtures.covariances
    vectors = as_vectors(matrices)
    vectors *= unit_scales(mixtures)[..., None] ** 2
    return vectors


def _reconstruction_weights(vectors: Floats, nearest: Indices) -> Floats:
    """For each vector, the weights of its neighbours that sum to 1 and come nearest to it, (count, k)."""
    gaps = vectors[nearest] - vectors[:, None]
    grams = gaps @ gaps.mT
    traces = np.trace(grams, axis1=1, axis2=2)[:, None, None]
    ridged = grams / np.where(traces > 0, traces, 1) + RIDGE * np.eye(nearest.shape[1])
    weights = np.linalg.solve(ridged, np.ones(nearest.shape[1]))
    return weights / weights.sum(axis=1, keepdims=True)
