"""The sparse-representation earth mover's distance of Li, Wang and Zhang (2013)."""

import logging
from functools import cache
from typing import Literal

import numpy as np
from pydantic import Field

from gmmtex.arrays import Arrays, Floats
from gmmtex.geometry.logarithm import log_of_factors
from gmmtex.measures.components import as_vectors, cross_pairs
from gmmtex.measures.emd import EarthMover, unit_factors
from gmmtex.measures.gaussians import pack, pooled_forms, separations
from gmmtex.measures.transport import transport_costs
from gmmtex.mixtures.batch import Mixtures

logger = logging.getLogger(__name__)


class SparseEmd(EarthMover):
    """⟨c, f⟩ for the flows f ≥ 0 that minimise ½‖weights − marginals of f‖² + λ⟨c, f⟩.

    Weight is left unmoved where moving it is dear, so the value is 0 once every λcᵢⱼ ≥ αᵢ + βⱼ.
    """

    ground: Literal["lie-group", "product"] = "lie-group"
    """c is ‖log Pᵢ − log Pⱼ‖_F, or (1 − θ)·√(uᵀS⁻¹u) + θ·‖log Σᵢ − log Σⱼ‖_F with S = (Σᵢ + Σⱼ)/2."""
    penalty: float = Field(default=1e-3, ge=1e-8)
    """λ. The value tends to the exact earth mover's distance as it falls."""
    theta: float = Field(default=0.4, ge=0, le=1)
    """θ, the share of the covariances in the product ground distance."""

    def embed(self, mixtures: Mixtures, learned: Arrays) -> Arrays:
        factors = unit_factors(mixtures) if self.ground == "lie-group" else mixtures.cholesky
        arrays = {"weights": mixtures.weights, "logarithms": as_vectors(log_of_factors(factors))}
        return (
            arrays if self.ground == "lie-group" else {**arrays, "gaussians": pack(mixtures.means, factors)}
        )

    def _transport(self, costs: Floats, supplies: Floats, demands: Floats) -> Floats:
        totals = transport_costs(costs, supplies, demands, self.penalty)
        rows, columns = np.nonzero(totals == 0)
        if costs[rows, :, columns].all(axis=(1, 2)).any():
            _warn_of_collapse(self.penalty)
        return totals

    def _ground_costs(self, a: Arrays, b: Arrays) -> Floats:
        costs = cross_pairs(separations, a["logarithms"], b["logarithms"])
        if self.ground == "lie-group":
            return costs
        shifts = np.sqrt(2 * cross_pairs(pooled_forms, a["gaussians"], b["gaussians"], 0.0))
        return (1 - self.theta) * shifts + self.theta * costs


@cache
def _warn_of_collapse(penalty: float) -> None:
    """Once, not for every block."""
    logger.warning(
        "sr-emd is 0 between some mixtures because they are too far apart to move any weight at the penalty "
        "%g. Lower measure.penalty.",
        penalty,
    )
