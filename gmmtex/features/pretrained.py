"""The default features, joined by views of a pretrained network's tokens."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Annotated

import numpy as np
from pydantic import Field

from gmmtex.arrays import Floats, Pixels
from gmmtex.features.invariant import Invariant
from gmmtex.features.maps import FeatureMap, Grid
from gmmtex.features.network import DEFAULT_NETWORK, Tokens, load_network
from gmmtex.mixtures.base import MixtureFit
from gmmtex.mixtures.blocks import Blocks
from gmmtex.runtime.weights import find_weights

BATCH = 4
MOST_DIMENSIONS = 384
TOKEN_MAP = Blocks(size=32, prior=0.3)
ONE_TOKEN = Blocks(size=1, prior=4)
"""With so wide a prior, the embedding is nearly linear in the token."""


class Pretrained(Invariant):
    """Adds the views `class-token`, `mean-token`, and `tokens-1`, `tokens-2`, … for each of `depths`."""

    network: str = DEFAULT_NETWORK
    """A name on the Hugging Face hub, or a folder."""
    depths: tuple[Annotated[float, Field(gt=0, le=1)], ...] = Field(default=(0.5, 0.7, 1.0), min_length=1)
    """Shares of the network's blocks. The class and mean tokens come from the greatest."""
    side: int = Field(default=224, ge=32, le=1024)
    """The network sees the whole image in its own proportions, scaled to about the square of this."""

    @property
    def views(self) -> tuple[str, ...]:
        return *super().views, *self._depth_of

    @property
    def main_views(self) -> tuple[str, ...]:
        return *super().main_views, *self._depth_of

    @property
    def identity(self) -> str:
        return find_weights(self.network).digest

    def fit_for(self, view: str) -> MixtureFit | None:
        return None if view not in self._depth_of else ONE_TOKEN if view.endswith("-token") else TOKEN_MAP

    def describe(self, pixels: Pixels, views: Sequence[str]) -> dict[str, list[FeatureMap]]:
        return next(self.describe_each([pixels], views))

    def describe_each(
        self, images: Iterable[Pixels], views: Sequence[str]
    ) -> Iterator[dict[str, list[FeatureMap]]]:
        learned = {view: self._depth_of[view] for view in views if view in self._depth_of}
        others, depths = [view for view in views if view not in learned], sorted(set(learned.values()))
        remaining = iter(images)
        while batch := list(islice(remaining, BATCH)):
            found = load_network(self.network, depths).tokens(batch, self.side) if learned else []
            for i, pixels in enumerate(batch):
                yield Invariant.describe(self, pixels, others) | {
                    view: [_map_of(view, found[i], depths.index(depth), pixels.shape)]
                    for view, depth in learned.items()
                }

    @property
    def _depth_of(self) -> dict[str, float]:
        maps = {f"tokens-{number}": depth for number, depth in enumerate(self.depths, 1)}
        return {"class-token": max(self.depths), "mean-token": max(self.depths), **maps}


def _map_of(view: str, tokens: Tokens, place: int, shape: tuple[int, ...]) -> FeatureMap:
    if view == "class-token":
        return FeatureMap(_standardised(tokens.summary[None]))
    cells = _standardised(tokens.maps[place])
    if view == "mean-token":
        return FeatureMap(_standardised(cells.mean(axis=(0, 1))[None]))
    return FeatureMap(
        cells @ _mixing(cells.shape[2]), Grid.even(shape, cells.shape[:2]), shape[0] / len(cells)
    )


def _standardised(tokens: Floats) -> Floats:
    """Each token with a mean of 0 and a variance of 1 over its channels."""
    return (tokens - tokens.mean(axis=-1, keepdims=True)) / (tokens.std(axis=-1, keepdims=True) + 1e-6)


@cache
def _mixing(channels: int) -> Floats:
    """Cosines (channels, whole blocks), which spread every channel over all blocks and learn nothing."""
    frequencies = np.arange(max(min(channels, MOST_DIMENSIONS) // TOKEN_MAP.size, 1) * TOKEN_MAP.size)
    angles = np.outer(np.arange(channels) + 0.5, frequencies) * (np.pi / channels)
    return (np.cos(angles) * (2 / channels) ** 0.5).astype(np.float32)
