"""Distance preservation to the local mean, reconstructed from descriptions of Popović et al. (2023)."""

import numpy as np

from gmmtex.arrays import Arrays, Floats
from gmmtex.geometry.factors import triangular_factor
from gmmtex.geometry.mean import mean_of_factors
from gmmtex.measures.components import cross_pairs, own_pairs
from gmmtex.measures.emd import unit_factors
from gmmtex.measures.gaussians import pack, pooled_forms
from gmmtex.measures.reduction import Reduction
from gmmtex.mixtures.batch import Mixtures

NEIGHBOURHOODS = 128
ITERATIONS = 30


class Dplm(Reduction):
    """The earth mover's distance at the ground cost √J(WᵀPW, WᵀQW), for components embedded as P and Q.

    J(P, Q) = log det((P + Q)/2) − ½ log det(PQ). W has orthonormal columns, by default half of n + 1, and
    minimises Σ |J(P, N) − J(WᵀPW, WᵀNW)| over the members P of neighbourhoods with Riemannian means N.
    """

    def learn(self, training: Mixtures) -> Arrays:
        size = training.n_features + 1
        reduced = self._reduced_size(default=(size + 1) // 2, full=size)
        factors = unit_factors(self._pool(training))
        centres, pool = _centred(factors[:NEIGHBOURHOODS]), _centred(factors)
        members = factors[self._nearest(_log_det_divergences(centres, pool)[:, 0, :, 0]), 0]
        means = mean_of_factors(members, tolerance=1e-2)
        # J is the same in any coordinates, and the search is far better conditioned in whitened ones.
        whitener = np.linalg.inv(mean_of_factors(means, tolerance=1e-1))
        start = np.linalg.qr(np.random.default_rng(self.seed).normal(size=(size, reduced)))[0]
        best = _preserving_projection(whitener @ members, whitener @ means, start)
        return {"projection": np.linalg.qr(whitener.T @ best)[0]}

    def embed(self, mixtures: Mixtures, learned: Arrays) -> Arrays:
        reduced = triangular_factor(learned["projection"].T @ unit_factors(mixtures))
        return {"weights": mixtures.weights, **_centred(reduced)}

    def _ground_costs(self, a: Arrays, b: Arrays) -> Floats:
        return np.sqrt(_log_det_divergences(a, b))


def _centred(factors: Floats) -> Arrays:
    """Matrices P as `gaussians` of mean 0, and their `volumes` log det 2P, rounded just as in a pair."""
    gaussians = pack(np.zeros(factors.shape[:-1]), factors)
    volumes = np.diagonal(own_pairs(pooled_forms, gaussians, 1.0)[:, :, 0], axis1=1, axis2=2)
    return {"gaussians": gaussians, "volumes": volumes.copy()}


def _log_det_divergences(a: Arrays, b: Arrays) -> Floats:
    pooled = cross_pairs(pooled_forms, a["gaussians"], b["gaussians"], 1.0)
    return np.maximum(pooled - (a["volumes"][..., None, None] + b["volumes"]) / 2, 0)


def _preserving_projection(members: Floats, means: Floats, start: Floats) -> Floats:
    """A basis for W, from the factors of neighbourhoods (count, k, n, n) and of their means (count, n, n).

    A projection never raises J, so the aim is the largest Σ J(WᵀPW, WᵀNW). That is a signed sum of
    log det WᵀSW, and depends only on the span of W, so the search needs no constraint.
    """
    from scipy.optimize import minimize

    count, neighbours, size, _ = members.shape
    sums = triangular_factor(np.concatenate(np.broadcast_arrays(members, means[:, None]), axis=-1))
    factors = np.concatenate([sums, members, means[:, None]], axis=1).reshape(-1, size, size)
    signs = np.tile([-1.0] * neighbours + [0.5] * neighbours + [neighbours / 2], count) / (count * neighbours)

    def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
        projected = flat.reshape(start.shape).T @ factors
        reduced = triangular_factor(projected)
        inverses = np.linalg.inv(reduced)
        volumes = 2 * np.log(np.diagonal(reduced, axis1=1, axis2=2)).sum(axis=1)
        gradients = 2 * factors @ (inverses @ projected).mT @ inverses
        return float(signs @ volumes), signs @ gradients.reshape(len(signs), -1)

    limits = {"maxiter": ITERATIONS, "maxfun": 2 * ITERATIONS}
    found = minimize(loss_and_gradient, start.ravel(), jac=True, method="L-BFGS-B", options=limits)
    return found.x.reshape(start.shape)
