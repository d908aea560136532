"""Approximations of KL(p‖q) from the exact divergences between the components pᵢ and qⱼ.

p, with weights α, is on the side `a`; q, with weights β, on the side `b`.
"""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from gmmtex.arrays import Arrays, Floats, Indices, slices, take
from gmmtex.measures.base import BoundedMeasure, LowerBound, Measure
from gmmtex.measures.components import cross_pairs, in_blocks, log_sum_exp, ordered_sum, own_pairs
from gmmtex.measures.gaussians import divergences, pack
from gmmtex.measures.kl_bound import bound_vectors
from gmmtex.mixtures.batch import Mixtures

PAIRS_AT_ONCE = 128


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


class _FromComponents(Divergence, BoundedMeasure):
    among = Measure.among

    def lower_bound(self, typical: Arrays) -> LowerBound:
        return _Bound(self)

    def at(self, a: Arrays, b: Arrays, rows: Indices, columns: Indices) -> Floats:
        values = np.empty(len(rows))
        for part in slices(len(rows), PAIRS_AT_ONCE):
            p, q = take(a, rows[part]), take(b, columns[part])
            values[part] = (
                (self._pairs(p, q) + self._pairs(q, p)) / 2 if self.symmetric else self._pairs(p, q)
            )
        return values

    def _pairs(self, p: Arrays, q: Arrays) -> Floats:
        table = own_pairs(divergences, q["gaussians"], b=p["gaussians"])
        return self._total(table, {name: array[:, None] for name, array in p.items()}, q)[:, 0]

    def _directed(self, p: Arrays, q: Arrays) -> Floats:
        return in_blocks(self._block, p, q)

    def _block(self, p: Arrays, q: Arrays) -> Floats:
        return self._total(cross_pairs(divergences, q["gaussians"], p["gaussians"]), p, q).T

    def _total(self, table: Floats, p: Arrays, q: Arrays) -> Floats:
        return ordered_sum(p["weights"] * self._terms(table, p, q["weights"][..., None, None]), 2)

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


@dataclass(frozen=True)
class _Bound:
    """The measure itself on bounds of its components' divergences, since it grows with each of them."""

    measure: _FromComponents

    def sketch(self, a: Arrays) -> Arrays:
        rest = {name: array for name, array in a.items() if name != "gaussians"}
        with np.errstate(all="ignore"):
            vectors = dict(zip("uv", bound_vectors(a["gaussians"]), strict=True))
            if isinstance(self.measure, WeightedAverageKl):  # linear in both sides, so each is summed first
                vectors = {name: a["weights"][:, None] @ side for name, side in vectors.items()}
                rest["weights"] = np.ones((len(a["weights"]), 1))
        return rest | vectors

    def between(self, a: Arrays, b: Arrays) -> Floats:
        with np.errstate(all="ignore"):
            bounds = in_blocks(self._block, a, b)
            if self.measure.symmetric:
                bounds = (bounds + in_blocks(self._block, b, a).T) / 2
            # An overflow bounds nothing, and the search rounds bounds to float32.
            return np.where(np.abs(bounds) < 1e38, bounds - 1e-6 * (1 + np.abs(bounds)), -np.inf)

    def _block(self, p: Arrays, q: Arrays) -> Floats:
        table = np.tensordot(q["v"], p["u"], (2, 2))
        return self.measure._total(table, p, q).T
