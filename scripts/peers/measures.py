"""The fastest plain ways found to compute two measures, from all of `a` to all of `b`."""

import numpy as np
import ot

from gmmtex.arrays import Floats
from gmmtex.measures.kl_monte_carlo import MonteCarloKl
from gmmtex.mixtures.batch import Mixtures


def monte_carlo_kl(a: Mixtures, b: Mixtures) -> Floats:
    ps, qs = a.to_sklearn(), b.to_sklearn()
    samples = [p.sample(MonteCarloKl().samples)[0] for p in ps]
    own, points = [p.score(x) for p, x in zip(ps, samples, strict=True)], np.concatenate(samples)
    return np.transpose([own - q.score_samples(points).reshape(len(a), -1).mean(axis=1) for q in qs])


def wasserstein(a: Mixtures, b: Mixtures) -> Floats:
    """Batched NumPy gives the ground costs far sooner than POT's own `ot.gmm`."""
    traces, rows = np.trace(b.covariances, axis1=2, axis2=3), []
    for mean, factor in zip(np.concatenate(a.means), np.concatenate(a.cholesky), strict=True):
        roots = np.sqrt(np.linalg.eigvalsh(factor.T @ b.covariances @ factor)).sum(axis=-1)
        rows.append(np.square(b.means - mean).sum(axis=-1) + np.square(factor).sum() + traces - 2 * roots)
    costs = np.ascontiguousarray(np.reshape(rows, a.weights.shape + b.weights.shape).swapaxes(1, 2))
    supplies, demands = a.weights.copy(), b.weights.copy()
    totals = [
        ot.emd2(supplies[i], demands[j], costs[i, j], center_dual=False, check_marginals=False)
        for i, j in np.ndindex(len(a), len(b))
    ]
    return np.sqrt(totals).reshape(len(a), len(b))
