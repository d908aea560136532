"""The affine-invariant distance between embedded mixtures."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from gmmtex.arrays import Arrays, Floats, Indices, take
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
    """How components are paired: by their means' first coordinate, as they come, or for the least distance."""
    epsilon: float = Field(0.0, ge=0)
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
        blocks = np.concatenate([a["blocks"], b["blocks"]])
        squares = _matched if self.order == "matched" else _in_order
        return np.sqrt(squares(blocks, rows, columns + len(a["blocks"])))

    def seconds_per_pair(self, a: Arrays, b: Arrays) -> float:
        components = a["blocks"].shape[1]
        return components ** (2 if self.order == "matched" else 1) * _seconds_per_block(a["blocks"])

    def lower_bound(self, typical: Arrays) -> LowerBound:
        blocks = typical["blocks"]
        return _LogEuclideanBound(whitener(blocks.reshape(-1, blocks.shape[2])), self.order == "matched")


def _seconds_per_block(blocks: Floats) -> float:
    return 3e-8 + 6e-11 * block_size(blocks) ** 3


def _in_order(blocks: Floats, first: Indices, second: Indices) -> Floats:
    """Squared distances between mixtures `first` and `second`, with components paired by position."""
    _, components, width = blocks.shape
    places = np.arange(components)[:, None]  # one position at a time keeps the blocks in the cache
    left, right = (first * components + places).ravel(), (second * components + places).ravel()
    total, *others = squared_distances(blocks.reshape(-1, width), left, right).reshape(components, -1)
    return sum(others, total)  # NumPy's own sum changes its order with the number of pairs


def _matched(blocks: Floats, first: Indices, second: Indices) -> Floats:
    """The same under the best pairing. Where it pays, bounds rule out most pairs of blocks."""
    _, components, width = blocks.shape
    table, shape = blocks.reshape(-1, width), (len(first), components, components)

    def refine(entries: Indices) -> Floats:
        pairs, i, j = np.unravel_index(entries, shape)
        return squared_distances(table, first[pairs] * components + i, second[pairs] * components + j)

    per_block, entries = _seconds_per_block(blocks), len(first) * components**2
    saved = entries * (per_block * (1 - 2 / components) - 1e-7)
    if saved < 2e-3 + 10 * per_block * (len(table) + 100):
        return least_totals(refine(np.arange(entries)).reshape(shape))
    sketched, border = sketch(blocks[:, :, None], whitener(table)), first.max() + 1
    bounds = squared_bounds(take(sketched, slice(border)), take(sketched, slice(border, None)))
    return least_totals(bounds[first, :, second - border].astype(np.float64, order="C"), refine)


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
