"""Approximations of KL(p‖q) between mixtures from the exact divergences between their components."""

import numpy as np

from gmmtex.arrays import Arrays, Floats
from gmmtex.measures.base import Measure
from gmmtex.mixtures.batch import Mixtures


class _Divergence(Measure):
    symmetric: bool = False

    @property
    def is_symmetric(self) -> bool:
        return self.symmetric

    def embed(self, mixtures: Mixtures, learned: Arrays) -> Arrays:
        return {"weights": mixtures.weights, "means": mixtures.means, "factors": mixtures.cholesky}

    def between(self, a: Arrays, b: Arrays) -> Floats:
        return (self._directed(a, b) + self._directed(b, a).T) / 2 if self.symmetric else self._directed(a, b)

    def _directed(self, a: Arrays, b: Arrays) -> Floats:
        inverses, rows = np.linalg.inv(b["factors"]), []
        for weights, means, factors in zip(a["weights"], a["means"], a["factors"], strict=True):
            ratio = inverses[:, None] @ factors[:, None]
            shift = inverses[:, None] @ (means[:, None] - b["means"][:, None])[..., None]
            logs = np.log(np.diagonal(ratio, axis1=-2, axis2=-1)).sum(-1)
            kl = ((ratio**2).sum((-2, -1)) + (shift**2).sum((-2, -1)) - means.shape[1]) / 2 - logs
            rows.append(self._combine(kl, weights, b["weights"][:, None]) @ weights)
        return np.array(rows)

    def _combine(self, kl: Floats, own: Floats, other: Floats) -> Floats:
        raise NotImplementedError


class WeightedAverageKl(_Divergence):
    """Σᵢⱼ αᵢβⱼ KL(pᵢ‖qⱼ)."""

    def _combine(self, kl: Floats, own: Floats, other: Floats) -> Floats:
        return (kl * other).sum(-1)


class MatchingKl(_Divergence):
    """Σᵢ αᵢ minⱼ [KL(pᵢ‖qⱼ) + log(αᵢ/βⱼ)]."""

    def _combine(self, kl: Floats, own: Floats, other: Floats) -> Floats:
        return (kl - np.log(other)).min(-1) + np.log(own)
