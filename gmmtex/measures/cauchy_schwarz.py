"""The Cauchy–Schwarz divergence, which has a closed form for mixtures."""

import numpy as np

from gmmtex.arrays import Arrays, Floats
from gmmtex.measures.base import Measure
from gmmtex.measures.components import cross_pairs, in_blocks, log_sum_exp, own_pairs
from gmmtex.measures.gaussians import pack, pooled_forms
from gmmtex.mixtures.batch import Mixtures


class CauchySchwarz(Measure):
    """−log Z(p, q) + ½ log Z(p, p) + ½ log Z(q, q) (Kampa et al. 2011).

    Z(p, q) = ∫pq = Σᵢⱼ αᵢβⱼ N(μᵢ; μⱼ, Σᵢ + Σⱼ).
    """

    def embed(self, mixtures: Mixtures, learned: Arrays) -> Arrays:
        weights, gaussians = mixtures.weights, pack(mixtures.means, mixtures.cholesky)
        own = _log_overlaps(own_pairs(pooled_forms, gaussians, 1.0), weights, weights[:, None, None])
        return {"weights": weights, "gaussians": gaussians, "own": own[:, 0]}

    def between(self, a: Arrays, b: Arrays) -> Floats:
        return np.maximum((a["own"][:, None] + b["own"]) / 2 - in_blocks(_cross_overlaps, a, b), 0)


def _cross_overlaps(a: Arrays, b: Arrays) -> Floats:
    return _log_overlaps(
        cross_pairs(pooled_forms, a["gaussians"], b["gaussians"], 1.0), a["weights"], b["weights"]
    )


def _log_overlaps(forms: Floats, alpha: Floats, beta: Floats) -> Floats:
    """log Z, less the constant in 2π, (N, M), from the components' pooled forms (N, K, M, K′)."""
    terms = np.log(alpha)[..., None, None] + np.log(beta) - forms / 2
    return log_sum_exp(log_sum_exp(terms, 1), 2)
