"""What the measures race against: an installable peer in its most batched use, or else vectorised NumPy.

Each function gives the matrix from all of `a` to all of `b`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import ot
from pyriemann.geometry.distance import pairwise_distance
from scipy.optimize import nnls
from scipy.special import logsumexp

from gmmtex.arrays import Floats
from gmmtex.measures.kl_monte_carlo import MonteCarloKl
from gmmtex.measures.sr_emd import SparseEmd
from gmmtex.mixtures.batch import Mixtures
from gmmtex.mixtures.order import sort_components

SAMPLES, SPARSE = MonteCarloKl().samples, SparseEmd()
KlTable = Callable[[Mixtures, Mixtures], Floats]
"""KL between all components, (N, K, M, K′)."""


def _as_one(mixtures: Mixtures) -> Any:
    """All the components in one of gmm-divergence's mixtures."""
    from gmm_divergence import GaussianMixture

    weights, means, covariances = (np.concatenate(array) for array in mixtures.arrays().values())
    return GaussianMixture(weights / len(mixtures), means, covariances)


def package_kl_table(a: Mixtures, b: Mixtures) -> Floats:
    from gmm_divergence import component_kl_matrix

    return component_kl_matrix(_as_one(a), _as_one(b)).reshape(*a.weights.shape, *b.weights.shape)


def _half_log_dets(factors: Floats) -> Floats:
    return np.log(np.diagonal(factors, axis1=-2, axis2=-1)).sum(axis=-1)


def numpy_kl_table(a: Mixtures, b: Mixtures) -> Floats:
    """From the factors. One product of natural and moment parameters is faster, but cancels on textures."""
    inverses, rows = np.linalg.inv(b.cholesky), []
    for means, factors in zip(a.means, a.cholesky, strict=True):
        ratios = (inverses.reshape(-1, a.n_features) @ factors).reshape(len(means), *b.weights.shape, -1)
        shifts = np.einsum("mjxy,imjy->imjx", inverses, means[:, None, None] - b.means)
        rows.append(np.vecdot(ratios, ratios) + np.vecdot(shifts, shifts) - a.n_features)
    return np.array(rows) / 2 + _half_log_dets(b.cholesky) - _half_log_dets(a.cholesky)[..., None, None]


def weighted_average(table: KlTable, a: Mixtures, b: Mixtures) -> Floats:
    return np.einsum("ni,nimj,mj->nm", a.weights, table(a, b), b.weights)


def matching(table: KlTable, a: Mixtures, b: Mixtures) -> Floats:
    terms = (table(a, b) - np.log(b.weights)).min(axis=3) + np.log(a.weights)[..., None]
    return np.einsum("ni,nim->nm", a.weights, terms)


def variational(table: KlTable, a: Mixtures, b: Mixtures) -> Floats:
    own = np.concatenate([table(a[row], a[row]) for row in range(len(a))])
    numerators = logsumexp(np.log(a.weights)[:, None, None] - own, axis=3)
    return np.einsum("ni,nim->nm", a.weights, numerators - logsumexp(np.log(b.weights) - table(a, b), axis=3))


def package_monte_carlo(a: Mixtures, b: Mixtures) -> Floats:
    from gmm_divergence import GaussianMixture

    ps, qs = ([GaussianMixture(*p) for p in zip(*side.arrays().values(), strict=True)] for side in (a, b))
    samples = [p.sample(SAMPLES, rng=0) for p in ps]
    own, points = [p.logpdf(x).mean() for p, x in zip(ps, samples, strict=True)], np.concatenate(samples)
    return np.transpose([own - q.logpdf(points).reshape(len(a), -1).mean(axis=1) for q in qs])


def scikit_monte_carlo(a: Mixtures, b: Mixtures) -> Floats:
    ps, qs = a.to_sklearn(), b.to_sklearn()
    samples = [p.sample(SAMPLES)[0] for p in ps]
    own, points = [p.score(x) for p, x in zip(ps, samples, strict=True)], np.concatenate(samples)
    return np.transpose([own - q.score_samples(points).reshape(len(a), -1).mean(axis=1) for q in qs])


def _pooled(means: Floats, covariances: Floats, other_means: Floats, others: Floats) -> tuple[Floats, Floats]:
    """uᵀS⁻¹u and log det S for S = Σᵢ + Σⱼ, with broadcasting, by one batched Cholesky factorisation."""
    factors, solved = np.linalg.cholesky(covariances + others), means - other_means
    for i in range(solved.shape[-1]):
        solved[..., i] = (solved[..., i] - np.vecdot(factors[..., i, :i], solved[..., :i])) / factors[
            ..., i, i
        ]
    return np.vecdot(solved, solved), 2 * _half_log_dets(factors)


def _pooled_rows(a: Mixtures, b: Mixtures) -> list[tuple[Floats, Floats]]:
    rows = zip(a.means[:, :, None, None], a.covariances[:, :, None, None], strict=True)
    return [_pooled(*row, b.means, b.covariances) for row in rows]


def cauchy_schwarz(a: Mixtures, b: Mixtures) -> Floats:
    def own(p: Mixtures) -> Floats:
        forms = _pooled(
            p.means[:, None], p.covariances[:, None], p.means[:, :, None], p.covariances[:, :, None]
        )
        return logsumexp(np.log(p.weights[:, None] * p.weights[..., None]) - np.add(*forms) / 2, axis=(1, 2))

    terms = np.log(a.weights[..., None, None] * b.weights) - np.sum(_pooled_rows(a, b), axis=1) / 2
    return (own(a)[:, None] + own(b)) / 2 - logsumexp(terms, axis=(1, 3))


def _exact(supply: Floats, demand: Floats, cost: Floats) -> float:
    return ot.emd2(supply, demand, cost, center_dual=False, check_marginals=False)


def _transport(costs: Floats, a: Mixtures, b: Mixtures, solve: Callable[..., float] = _exact) -> Floats:
    blocks = np.ascontiguousarray(costs.reshape(*a.weights.shape, *b.weights.shape).swapaxes(1, 2))
    supplies, demands = a.weights.copy(), b.weights.copy()
    values = [solve(supplies[i], demands[j], blocks[i, j]) for i, j in np.ndindex(len(a), len(b))]
    return np.reshape(values, (len(a), len(b)))


def numpy_wasserstein(a: Mixtures, b: Mixtures) -> Floats:
    traces, rows = np.trace(b.covariances, axis1=2, axis2=3), []
    for mean, factor in zip(np.concatenate(a.means), np.concatenate(a.cholesky), strict=True):
        roots = np.sqrt(np.linalg.eigvalsh(factor.T @ b.covariances @ factor)).sum(axis=-1)
        rows.append(np.square(b.means - mean).sum(axis=-1) + np.square(factor).sum() + traces - 2 * roots)
    return np.sqrt(_transport(np.array(rows), a, b))


def package_wasserstein(a: Mixtures, b: Mixtures) -> Floats:
    means, covariances = np.concatenate(b.means), np.concatenate(b.covariances)
    rows = zip(a.means, a.covariances, strict=True)
    costs = np.array([ot.gmm.dist_bures_squared(mean, means, own, covariances) for mean, own in rows])
    return np.sqrt(_transport(costs, a, b))


def _blocks(p: Mixtures) -> Floats:
    """[[1, μᵀ], [μ, Σ + μμᵀ]] for each component."""
    lifted = np.insert(p.means, 0, 1, axis=-1)
    return lifted[..., None] * lifted[..., None, :] + np.pad(p.covariances, [(0, 0), (0, 0), (1, 0), (1, 0)])


def _unit_blocks(p: Mixtures) -> Floats:
    return _blocks(p) * np.exp(-2 * _half_log_dets(p.cholesky) / (p.n_features + 1))[..., None, None]


def log_euclidean(a: Mixtures, b: Mixtures) -> Floats:
    a, b = sort_components(a), sort_components(b)
    first, second = (_blocks(p) * p.weights[..., None, None] for p in (a, b))
    for blocks, p in (first, a), (second, b):
        blocks[..., 1:, 1:] += (1 - p.weights[..., None, None]) * p.covariances
    positions = zip(first.swapaxes(0, 1), second.swapaxes(0, 1), strict=True)
    return np.sqrt(sum(pairwise_distance(x, y, metric="logeuclid", squared=True) for x, y in positions))


def _log_distances(first: Floats, second: Floats) -> Floats:
    return pairwise_distance(np.concatenate(first), np.concatenate(second), metric="logeuclid")


def _sparse_transport(costs: Floats, a: Mixtures, b: Mixtures) -> Floats:
    """By scipy's non-negative least squares, which is far faster here than POT's unbalanced solvers."""
    rows, columns = a.n_components, b.n_components
    marginals = np.vstack([np.repeat(np.eye(rows), columns, axis=1), np.tile(np.eye(columns), rows)])
    goal = np.eye(rows + columns + 1)[-1]

    def solve(supply: Floats, demand: Floats, cost: Floats) -> float:
        excess = (supply[:, None] + demand - SPARSE.penalty * cost).ravel()
        solution = nnls(np.vstack([marginals, excess]), goal)[0]
        return cost.ravel() @ solution / (1 - excess @ solution)

    return _transport(costs, a, b, solve)


def sparse_lie_group(a: Mixtures, b: Mixtures) -> Floats:
    return _sparse_transport(_log_distances(_unit_blocks(a), _unit_blocks(b)), a, b)


def sparse_product(a: Mixtures, b: Mixtures) -> Floats:
    shapes = _log_distances(a.covariances, b.covariances)
    shifts = np.sqrt([2 * squares for squares, _ in _pooled_rows(a, b)]).reshape(shapes.shape)
    return _sparse_transport((1 - SPARSE.theta) * shifts + SPARSE.theta * shapes, a, b)


def dplm(projection: Floats, a: Mixtures, b: Mixtures) -> Floats:
    first, second = (np.concatenate(projection.T @ _unit_blocks(p) @ projection) for p in (a, b))
    own, other = (_half_log_dets(np.linalg.cholesky(side)) for side in (first, second))
    pooled = np.array([2 * _half_log_dets(np.linalg.cholesky((row + second) / 2)) for row in first])
    return _transport(np.sqrt(pooled - own[:, None] - other), a, b)


def npe(projection: Floats, a: Mixtures, b: Mixtures) -> Floats:
    rows, columns = np.tril_indices(a.n_features + 1)
    scaled = projection * np.where(rows == columns, 1, np.sqrt(2))[:, None]
    first, second = (np.concatenate(_unit_blocks(p))[:, rows, columns] @ scaled for p in (a, b))
    return _transport(ot.dist(first, second, metric="euclidean"), a, b)
