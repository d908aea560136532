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
        return transport_costs(
            self._ground_costs(a, b), a["weights"].copy(), b["weights"].copy(), self._penalty()
        )

    def _penalty(self) -> float:
        """See `transport`; 0 moves all the weight."""
        return 0.0

    @abstractmethod
    def _ground_costs(self, a: Arrays, b: Arrays) -> Floats:
        """The cost of a unit of weight between each two components, (N, K, M, K′)."""


def unit_factors(mixtures: Mixtures) -> Floats:
    """Cholesky factors of each component's P = |Σ|^(−1/(n+1))·[[1, μᵀ], [μ, Σ + μμᵀ]], with |P| = 1."""
    factors = block_factors(mixtures)
    factors[..., 0, 0], factors[..., 1:, 0] = 1, mixtures.means
    factors /= np.exp(np.log(np.diagonal(factors, axis1=-2, axis2=-1)).mean(axis=-1))[..., None, None]
    return factors
