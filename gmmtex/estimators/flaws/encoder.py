"""From an image to the layers that the flaw detector's head reads, a tile at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from gmmtex.estimators.cached_views import describe_cached
from gmmtex.features.octaves import Octaves
from gmmtex.heads.flaws.baseline import rings_of
from gmmtex.heads.flaws.head import Layer, Layers, area_of, cut
from gmmtex.heads.flaws.surprise import Codebook, Components, Drift, Normality
from gmmtex.images.image import Image
from gmmtex.images.pictures import Picture
from gmmtex.images.pixel_format import PixelFormat
from gmmtex.images.tiles import Tile, tiles_of
from gmmtex.runtime.cache import Cache

STEP = 1536
ROOMY_PIXELS = 30 * 10**6
"""Beside a larger image and a network, memory has room only for smaller tiles, whose overlaps cost time."""
KINDS: dict[str, type[Normality]] = {"drift": Drift, "token-drift": Drift, "tokens": Codebook}


@dataclass(frozen=True)
class FlawEncoder:
    features: Octaves
    pixel_format: PixelFormat
    cache: Cache | None

    def image(self, picture: Picture) -> Image:
        return picture.image(self.pixel_format)

    def tiles(self, image: Image) -> list[Tile]:
        shape = image.pixels.shape
        is_tight = self.features.network_views and shape[0] * shape[1] > ROOMY_PIXELS
        return tiles_of(shape, STEP // 2 if is_tight else STEP, self.features.reach)

    def describe(self, image: Image, tile: Tile) -> Layers:
        """The layers of the tile's outer box."""
        part, weights, layers = image.crop(tile.outer), self.features.view_weights, []
        for view, maps in describe_cached(self.features, part.pixels, self.cache).items():
            kind = KINDS.get(view, Components)
            for found in maps:
                assert found.grid
                rows, columns, stride = found.grid.rows, found.grid.columns, int(found.scale)
                places = rows + tile.outer[0].start, columns + tile.outer[1].start
                rings = rings_of(*places, image.pixels.shape, stride)
                valid = np.ones(rings.shape, bool) if part.valid is None else part.valid[::stride, ::stride]
                planes = np.moveaxis(found.descriptors, -1, 0)
                layers.append(Layer(planes, stride, weights[view] / len(maps), rings, valid, kind))
        return layers

    def sample(self, image: Image, most_pixels: int, seed: int) -> Iterator[Layers]:
        """The inner boxes of all tiles, or of random ones up to about so many pixels."""
        tiles = self.tiles(image)
        for number in np.random.default_rng(seed).permutation(len(tiles)):
            tile = tiles[number]
            if most_pixels > 0 and (image.valid is None or image.valid[tile.inner].any()):
                layers = cut(self.describe(image, tile), tile.within)
                most_pixels -= area_of(layers)
                yield layers


def quarters(layers: Layers) -> list[Layers]:
    """Four parts, or as many as the coarsest layer has room for."""
    coarsest, finest = max(layer.stride for layer in layers), layers[0]
    sides = [count * finest.stride for count in finest.valid.shape]
    edges = (sorted({0, round(side / 2 / coarsest) * coarsest, side}) for side in sides)
    spans = ([slice(*pair) for pair in pairwise(places)] for places in edges)
    return [cut(layers, (rows, columns)) for rows, columns in product(*spans)]
