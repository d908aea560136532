"""The dense descriptors, joined by a pretrained network's tokens."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from pydantic import Field

from gmmtex.arrays import Floats, Pixels
from gmmtex.features.dense import Dense, planar_map
from gmmtex.features.maps import FeatureMap
from gmmtex.features.network import DEFAULT_NETWORK, Network, load_network
from gmmtex.runtime.weights import find_weights

STRIDE = 16
STEP, OVERLAP = 384, 128
"""The network sees windows of their sum, so its time is linear in the area. Overlaps are cross-faded."""


class DenseTokens(Dense):
    """Adds the view `tokens`: unit vectors from the network, at every sixteenth pixel."""

    network: str = DEFAULT_NETWORK
    depth: float = Field(default=2 / 3, gt=0, le=1)
    """The share of its blocks that run. The last ones know more of objects, and less of textures."""

    @property
    def views(self) -> tuple[str, ...]:
        return *super().views, *self.network_views

    @property
    def network_views(self) -> tuple[str, ...]:
        return ("tokens",)

    @property
    def identity(self) -> str:
        return find_weights(self.network).digest

    def describe(self, pixels: Pixels, views: Sequence[str]) -> dict[str, list[FeatureMap]]:
        described = super().describe(pixels, views)
        if "tokens" in views:
            [planes] = token_planes(load_network(self.network, [self.depth]), pixels)
            described["tokens"] = [planar_map(planes, pixels.shape, STRIDE)]
        return described


def token_planes(network: Network, pixels: Pixels, stride: int = STRIDE) -> list[Floats]:
    """For each of the network's depths, unit vectors on a regular grid, (n, rows, columns).

    On a grid finer than `STRIDE` no token is lost between the points, so each point takes the nearest.
    """
    height, width = pixels.shape[:2]
    totals: dict[int, Floats] = {}
    for rows, columns in product(_windows(height), _windows(width)):
        for depth, tokens in enumerate(network.tokens([pixels[rows, columns]])[0].maps):
            planes = np.moveaxis(tokens / (np.linalg.norm(tokens, axis=2, keepdims=True) + 1e-9), -1, 0)
            down = _spread(rows, len(tokens), height, stride)
            across = _spread(columns, tokens.shape[1], width, stride)
            if depth not in totals:
                totals[depth] = np.zeros((len(planes), len(down), len(across)), np.float32)
            ys, xs = (slice(-(-span.start // stride), -(-span.stop // stride)) for span in (rows, columns))
            totals[depth][:, ys, xs] += down[ys] @ planes @ across[xs].T
    return list(totals.values())


def _windows(length: int) -> list[slice]:
    starts = range(0, max(1, round((length - OVERLAP) / STEP)) * STEP, STEP)
    return [slice(start, length if start == starts[-1] else start + STEP + OVERLAP) for start in starts]


def _spread(window: slice, cells: int, length: int, stride: int) -> Floats:
    """(points, cells): interpolation from a window's tokens to the image's grid, faded in overlaps."""
    points = np.arange(0, length, stride) + 0.5
    places = ((points - window.start) * cells / (window.stop - window.start) - 0.5).clip(0, cells - 1)
    places = places.round() if stride < STRIDE else places
    rising = (points - window.start) / OVERLAP if window.start else np.inf
    falling = (window.stop - points) / OVERLAP if window.stop < length else np.inf
    fade = np.broadcast_to(np.minimum(rising, falling), points.shape).clip(0, 1)
    return (fade[:, None] * np.maximum(1 - np.abs(places[:, None] - np.arange(cells)), 0)).astype(np.float32)
