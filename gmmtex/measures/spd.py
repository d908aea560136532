"""The affine-invariant distance between embedded mixtures."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from gmmtex.arrays import Arrays, Floats
from gmmtex.geometry.factors import block_factors
from gmmtex.measures.base import Measure
from gmmtex.mixtures.batch import Mixtures
from gmmtex.mixtures.order import sort_components


class Spd(Measure):
    """‖log(S_p^(-1/2) S_q S_p^(-1/2))‖_F."""

    same_components: ClassVar[bool] = True

    order: Literal["sorted", "given", "matched"] = "matched"
    epsilon: float = Field(0.0, ge=0)

    def embed(self, mixtures: Mixtures, learned: Arrays) -> Arrays:
        factors = block_factors(mixtures if self.order == "given" else sort_components(mixtures))
        if self.epsilon:
            ridge = np.broadcast_to(np.sqrt(self.epsilon) * np.eye(factors.shape[-1]), factors.shape)
            factors = np.linalg.qr(np.concatenate([factors.mT, ridge], axis=-2), mode="r").mT
        return {"factors": factors}

    def between(self, a: Arrays, b: Arrays) -> Floats:
        from scipy.optimize import linear_sum_assignment

        def squares(ratios: Floats) -> Floats:
            return (4 * np.log(np.linalg.svd(ratios, compute_uv=False)) ** 2).sum(-1)

        inverses, factors = np.linalg.inv(a["factors"]), b["factors"]
        if self.order != "matched":
            return np.sqrt([squares(inverse @ factors).sum(-1) for inverse in inverses])
        costs = (squares(inverse[:, None] @ factors[:, None]) for inverse in inverses)
        return np.sqrt([[cost[linear_sum_assignment(cost)].sum() for cost in row] for row in costs])
