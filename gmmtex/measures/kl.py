"""Approximations of KL(p‖q) from the exact divergences between the components pᵢ and qⱼ.

p, with weights α, is on the side `a`; q, with weights β, on the side `b`.
"""

from abc import abstractmethod

import numpy as np

from gmmtex.arrays import Arrays, Floats
from gmmtex.measures.base import Measure
from gmmtex.measures.components import cross_pairs, in_blocks, log_sum_exp, ordered_sum, own_pairs
from gmmtex.measures.gaussians import divergences, pack
from gmmtex.mixtures.batch import Mixtures


class Divergence(Measure):
    """A measure with a direction."""

    symmetric: bool = False
    """Take the mean of the two directions."""

    @property
    def is_symmetric(self) -> bool:
        return self.symmetric

    def embed(self, mixtures: Mixtures, learned: Arrays) -> Arrays:
        return {"weights": mixtures.weights, "gaussians": pack(mixtures.means, mixtures.cholesky)}

    def between(self, a: Arrays, b: Arrays) -> Floats:
        forward = self._directed(a, b)
        return (forward + self._directed(b, a).T) / 2 if self.symmetric else forward

    @abstractmethod
    def _directed(self, p: Arrays, q: Arrays) -> Floats:
        """The divergence from each p to each q, (N, M)."""


class _FromComponents(Divergence):
    def _directed(self, p: Arrays, q: Arrays) -> Floats:
        return in_blocks(self._block, p, q)

    def _block(self, p: Arrays, q: Arrays) -> Floats:
        table = cross_pairs(divergences, q["gaussians"], p["gaussians"])
        return ordered_sum(p["weights"] * self._terms(table, p, q["weights"][..., None, None]), 2).T

    @abstractmethod
    def _terms(self, table: Floats, p: Arrays, beta: Floats) -> Floats:
        """What each αᵢ multiplies, (M, N, K), from the table of KL(pᵢ‖qⱼ), (M, K′, N, K)."""


class WeightedAverageKl(_FromComponents):
    """Σᵢⱼ αᵢβⱼ KL(pᵢ‖qⱼ), an upper bound. It is not 0 for p = q."""

    def _terms(self, table: Floats, p: Arrays, beta: Floats) -> Floats:
        return ordered_sum(beta * table, 1)


class MatchingKl(_FromComponents):
    """Σᵢ αᵢ minⱼ [KL(pᵢ‖qⱼ) + log(αᵢ/βⱼ)] (Goldberger et al. 2003). It can be negative, also for p = q."""

    def _terms(self, table: Floats, p: Arrays, beta: Floats) -> Floats:
        return (table - np.log(beta)).min(axis=1) + np.log(p["weights"])


class VariationalKl(_FromComponents):
    """Σᵢ αᵢ log[Σₖ αₖ exp(−KL(pᵢ‖pₖ)) / Σⱼ βⱼ exp(−KL(pᵢ‖qⱼ))] (Hershey and Olsen 2007)."""

    def embed(self, mixtures: Mixtures, learned: Arrays) -> Arrays:
        arrays = super().embed(mixtures, learned)
        own = np.log(mixtures.weights)[..., None, None] - own_pairs(divergences, arrays["gaussians"])
        return {**arrays, "numerators": log_sum_exp(own, 1)[:, 0]}

    def _terms(self, table: Floats, p: Arrays, beta: Floats) -> Floats:
        return p["numerators"] - log_sum_exp(np.log(beta) - table, 1)
