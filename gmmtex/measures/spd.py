"""The affine-invariant distance between embedded mixtures."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from gmmtex.arrays import Arrays, Floats, Indices
from gmmtex.geometry.bounds import sketch, squared_bounds, whitener
from gmmtex.geometry.distance import squared_distances
from gmmtex.geometry.factors import add_ridge, block_size, pack_blocks
from gmmtex.measures.base import BoundedMeasure, LowerBound
from gmmtex.measures.matching import least_totals
from gmmtex.mixtures.batch import Mixtures
from gmmtex.mixtures.order import component_order


class Spd(BoundedMeasure):
    """‖log(S^(-1/2) S′ S^(-1/2))‖_F for the embeddings S and S′, summed in squares over their K blocks.

    A value depends on its two mixtures alone, to the last bit, and not on which comes first.
    """

    same_components: ClassVar[bool] = True

    order: Literal["sorted", "given", "matched"] = "matched"
    """How components are paired: by their means' first coordinate, as they come, or at the least cost."""
    epsilon: float = Field(default=0.0, ge=0)
    """Added to the embedding's diagonal, as in the paper. The factored form does not need it."""

    def embed(self, mixtures: Mixtures, learned: Arrays) -> Arrays:
        """`blocks`, as `pack_blocks` gives them."""
        if self.order == "sorted":
            order = component_order(mixtures)
        else:
            order = np.arange(mixtures.n_components)[None].repeat(len(mixtures), axis=0)
        blocks = pack_blocks(mixtures, order)
        return {"blocks": add_ridge(blocks, self.epsilon) if self.epsilon else blocks}

    def at(self, a: Arrays, b: Arrays, rows: Indices, columns: Indices) -> Floats:
        _, components, width = a["blocks"].shape
        table = np.concatenate([a["blocks"], b["blocks"]]).reshape(-1, width)
        places = np.arange(components)
        first, second = rows * components, (columns + len(a["blocks"])) * components
        if self.order == "matched":
            left = first[:, None] + places.repeat(components)
            right = (second[:, None] + places).repeat(components, axis=0)
            costs = squared_distances(table, left.ravel(), right.ravel())
            return np.sqrt(least_totals(costs.reshape(-1, components, components)))
        left, right = first + places[:, None], second + places[:, None]  # a position's blocks stay in cache
        squares = squared_distances(table, left.ravel(), right.ravel()).reshape(components, -1)
        return np.sqrt(sum(squares))  # NumPy's sum would change its order with the number of pairs

    def seconds_per_pair(self, a: Arrays, b: Arrays) -> float:
        blocks = a["blocks"].shape[1] ** (2 if self.order == "matched" else 1)
        return blocks * (3e-8 + 6e-11 * block_size(a["blocks"]) ** 3)

    def lower_bound(self, typical: Arrays) -> LowerBound:
        blocks = typical["blocks"]
        return _LogEuclideanBound(whitener(blocks.reshape(-1, blocks.shape[2])), self.order == "matched")


@dataclass(frozen=True)
class _LogEuclideanBound:
    whitener: Floats
    matched: bool

    def sketch(self, a: Arrays) -> Arrays:
        return sketch(a["blocks"][:, :, None] if self.matched else a["blocks"], self.whitener)

    def between(self, a: Arrays, b: Arrays) -> Floats:
        bounds = squared_bounds(a, b)
        if self.matched:
            costs = bounds.swapaxes(1, 2).astype(np.float64, order="C")
            bounds = least_totals(costs.reshape(-1, *costs.shape[2:])).reshape(costs.shape[:2])
        return np.sqrt(bounds)
