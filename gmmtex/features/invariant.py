"""The default features: a view that ignores rotation, brightness and contrast, and views that keep them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, Self, get_args

import numpy as np
from pydantic import Field

from gmmtex.arrays import Floats, Pixels
from gmmtex.features.base import Features
from gmmtex.features.dead_leaves import dead_leaves
from gmmtex.features.extremes import flaws
from gmmtex.features.grey import band_of, to_grey
from gmmtex.features.jets import Pyramid
from gmmtex.features.local_shape import invariants, orientations, shape_of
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
        if not views:
            return {}
        grey = to_grey(pixels)
        mean, spread = standardise(grey)
        pyramid = Pyramid(grey)
        grid = self._grid(grey.shape, cells_of(grey.shape, (grey.size / self.points) ** 0.5))
        sigmas = [self._sigma(step) for step in range(self.zooms + max(2 * self.scales - 2, 1))]
        jets, middle = pyramid.stacked_jets(sigmas, grid), slice(1, self.zooms + 1)
        maps, energy = shape_of(jets)

        def invariant(zoom: int) -> FeatureMap:
            own = slice(zoom, zoom + 2 * self.scales - 1, 2)
            descriptors = invariants(maps[own], energy[own], normalise=self.normalise)
            return FeatureMap(descriptors, grid, self._sigma(zoom + 2))

        def thinned(name: str, stack: Floats, of: Callable[[Floats], Floats]) -> list[FeatureMap]:
            some, places = self._thinned(name, stack[middle], grid)
            return [
                FeatureMap(own.T, places, sigma) for own, sigma in zip(of(some), sigmas[middle], strict=True)
            ]

        def view(name: str) -> list[FeatureMap]:
            if name in self._band_views:
                band = band_of(pixels, self._band_views.index(name), len(self._band_views))
                return Invariant.describe(self, band, ["invariant"])["invariant"]
            if name == "colour":
                return chromaticities(pixels, self.zooms, max(self.bands or 0, 3))
            if name == "flaws":
                return [FeatureMap(ranked) for ranked in flaws(grey, pyramid.level(1), self.zooms)]
            if name == "orientation":
                return thinned(name, maps, partial(orientations, energy=energy[middle]))
            if name == "tone":
                return thinned(name, jets[:, :3], partial(tones, mean=mean, spread=spread))
            return list(map(invariant, range(self.zooms)))

        return {name: view(name) for name in views}

    @property
    def _band_views(self) -> list[str]:
        return [f"band-{band + 1}" for band in range(self.bands or 0)]

    def _sigma(self, step: int) -> float:
        return self.finest * 2 ** (step / 2)

    def _grid(self, shape: tuple[int, ...], cells: tuple[int, ...]) -> Grid:
        return Grid.jittered(shape, cells)

    def _thinned(self, view: str, stack: Floats, grid: Grid) -> tuple[Floats, Grid | None]:
        step = THINNING[view]
        return np.ascontiguousarray(stack[..., ::step, ::step]), grid.every(step)
