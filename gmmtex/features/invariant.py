"""The default features: a view that ignores rotation, brightness and contrast, and views that keep them."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Literal, Self, get_args

import numpy as np
from pydantic import Field

from gmmtex.arrays import Floats, Pixels
from gmmtex.features.base import Features
from gmmtex.features.dead_leaves import dead_leaves
from gmmtex.features.extremes import flaws
from gmmtex.features.grey import band_of, to_grey
from gmmtex.features.jets import Pyramid
from gmmtex.features.local_shape import Shape, invariants, orientations, shape_of
from gmmtex.features.maps import FeatureMap, Grid, cells_of
from gmmtex.features.photometry import chromaticities, standardise, tones

ExtraView = Literal["orientation", "tone", "colour", "flaws"]

MOST_BANDS = 8
THINNING = {"orientation": 2, "tone": 3}
"""These views have few dimensions, so every second or third row and column is enough for them."""


class Invariant(Features):
    """Gaussian derivatives on a grid of points. Zoom z has the scales σ = finest · 2^(z/2 + i), i < scales.

    Scales are in pixels, whatever the image's size, and zooms share those they have in common.
    """

    zooms: int = Field(default=7, ge=1, le=12)
    scales: int = Field(default=3, ge=1, le=6)
    finest: float = Field(default=0.45, ge=0.3, le=16)
    points: int = Field(default=6000, ge=64, le=250_000)
    """About how many points of the image are described."""
    normalise: bool = True
    """Whether each zoom's contrast is taken out, and not only the whole image's."""
    extra_views: tuple[ExtraView, ...] = get_args(ExtraView)
    """What the classifier may use beside the invariant view, if the training images show that it helps."""
    bands: int | None = Field(default=None, ge=0, le=MOST_BANDS)
    """How many channels, or runs of channels, get an invariant view each. By default the images decide."""

    @property
    def views(self) -> tuple[str, ...]:
        return ("invariant", *dict.fromkeys(self.extra_views), *self._band_views)

    @property
    def main_views(self) -> tuple[str, ...]:
        return "invariant", *self._band_views

    @property
    def smallest_side(self) -> int:
        return 16

    def for_bands(self, bands: int) -> Self:
        return self.model_copy(update={"bands": min(bands, MOST_BANDS)}) if self.bands is None else self

    @property
    def reference_images(self) -> Callable[[], list[Pixels]]:
        return partial(dead_leaves, max(self.bands or 0, 3))

    def describe(self, pixels: Pixels, views: Sequence[str]) -> dict[str, list[FeatureMap]]:
        grey = to_grey(pixels)
        mean, spread = standardise(grey)
        pyramid, zooms = Pyramid(grey), range(self.zooms)
        grid = self._grid(grey.shape, cells_of(grey.shape, (grey.size / self.points) ** 0.5))

        @cache
        def jets(step: int) -> Floats:
            return pyramid.jets(self._sigma(step), grid)

        @cache
        def shape(step: int) -> Shape:
            return shape_of(jets(step))

        def invariant(zoom: int) -> FeatureMap:
            shapes = [shape(zoom + 2 * i) for i in range(self.scales)]
            return FeatureMap(invariants(shapes, normalise=self.normalise), grid, self._sigma(zoom + 2))

        def thinned(name: str, stacks: list[Floats], of: Callable[[Floats], Floats]) -> list[FeatureMap]:
            some, places = self._thinned(name, stacks, grid)
            return [FeatureMap(maps.T, places, self._sigma(zoom + 1)) for zoom, maps in enumerate(of(some))]

        def view(name: str) -> list[FeatureMap]:
            if name in self._band_views:
                band = band_of(pixels, self._band_views.index(name), len(self._band_views))
                return Invariant.describe(self, band, ["invariant"])["invariant"]
            if name == "colour":
                return chromaticities(pixels, self.zooms, max(self.bands or 0, 3))
            if name == "flaws":
                return [FeatureMap(ranked) for ranked in flaws(grey, pyramid.level(1), self.zooms)]
            if name == "orientation":
                maps, energies = map(list, zip(*(shape(zoom + 1) for zoom in zooms), strict=True))
                return thinned(name, maps, partial(orientations, energies=energies))
            if name == "tone":
                levels = [jets(zoom + 1)[:3] for zoom in zooms]
                return thinned(name, levels, partial(tones, mean=mean, spread=spread))
            return list(map(invariant, zooms))

        return {name: view(name) for name in views}

    @property
    def _band_views(self) -> list[str]:
        return [f"band-{band + 1}" for band in range(self.bands or 0)]

    def _sigma(self, step: int) -> float:
        return self.finest * 2 ** (step / 2)

    def _grid(self, shape: tuple[int, ...], cells: tuple[int, ...]) -> Grid:
        return Grid.jittered(shape, cells)

    def _thinned(self, view: str, stacks: list[Floats], grid: Grid) -> tuple[Floats, Grid | None]:
        step = THINNING[view]
        return np.array([maps[:, ::step, ::step] for maps in stacks]), grid.every(step)
