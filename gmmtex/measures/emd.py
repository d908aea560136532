"""What the earth mover's distances share: weights are moved between components, at a ground cost."""

from abc import abstractmethod

import numpy as np

from gmmtex.arrays import Arrays, Floats
from gmmtex.geometry.factors import block_factors
from gmmtex.measures.base import Measure
from gmmtex.measures.components import in_blocks
from gmmtex.measures.transport import transport_costs
from gmmtex.mixtures.batch import Mixtures


class EarthMover(Measure):
    """The least cost of moving one mixture's weights onto the other's. `embed` must give `weights`."""

    def between(self, a: Arrays, b: Arrays) -> Floats:
        return in_blocks(self._block, a, b)

    def _block(self, a: Arrays, b: Arrays) -> Floats:
        return self._transport(self._ground_costs(a, b), a["weights"].copy(), b["weights"].copy())

    def _transport(self, costs: Floats, supplies: Floats, demands: Floats) -> Floats:
        return transport_costs(costs, supplies, demands, 0.0)

    @abstractmethod
    def _ground_costs(self, a: Arrays, b: Arrays) -> Floats:
        """The cost of a unit of weight between each two components, (N, K, M, K′)."""


def unit_scales(mixtures: Mixtures) -> Floats:
    """The s that give each component's P = s²·[[1, μᵀ], [μ, Σ + μμᵀ]] the determinant 1, (N, K)."""
    logs = np.log(np.diagonal(mixtures.cholesky, axis1=-2, axis2=-1))
    return np.exp(-logs.sum(axis=-1) / (mixtures.n_features + 1))


def unit_factors(mixtures: Mixtures) -> Floats:
    """The Cholesky factor of each component's P, (N, K, n + 1, n + 1)."""
    factors = block_factors(mixtures)
    factors[..., 0, 0], factors[..., 1:, 0] = 1, mixtures.means
    factors *= unit_scales(mixtures)[..., None, None]
    return factors
