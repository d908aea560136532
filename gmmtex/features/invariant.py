"""The default features: a view that ignores rotation, brightness and contrast, and views that keep them."""

from collections.abc import Sequence
from functools import cache
from typing import Literal, get_args

from pydantic import Field

from gmmtex.arrays import Floats, Pixels
from gmmtex.features.base import Features
from gmmtex.features.flaws import flaws
from gmmtex.features.grey import to_grey
from gmmtex.features.jets import Pyramid, grid_of
from gmmtex.features.local_shape import Shape, invariants, orientations, shape_of
from gmmtex.features.photometry import chromaticities, standardise, tones

ExtraView = Literal["orientation", "tone", "colour", "flaws"]

THINNING = 7
"""The extra views have few dimensions, so one point in this many is enough for them."""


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

    @property
    def views(self) -> tuple[str, ...]:
        return ("invariant", *dict.fromkeys(self.extra_views))

    @property
    def n_zooms(self) -> int:
        return self.zooms

    @property
    def smallest_side(self) -> int:
        return 16

    def describe(self, region: Pixels, views: Sequence[str]) -> dict[str, list[Floats]]:
        grey = to_grey(region)
        mean, spread = standardise(grey)
        pyramid, grid = Pyramid(grey), grid_of(grey.shape, (grey.size / self.points) ** 0.5)
        zooms = range(self.zooms)

        @cache
        def jets(step: int) -> Floats:
            return pyramid.jets(self.finest * 2 ** (step / 2), grid)

        @cache
        def shape(step: int) -> Shape:
            return shape_of(jets(step))

        def invariant(zoom: int) -> Floats:
            shapes = [shape(zoom + 2 * i) for i in range(self.scales)]
            return invariants(shapes, normalise=self.normalise)

        describers = {
            "invariant": lambda: [invariant(zoom) for zoom in zooms],
            "orientation": lambda: [orientations(shape(zoom + 1), THINNING // 2) for zoom in zooms],
            "tone": lambda: [tones(jets(zoom + 1)[:, ::THINNING], mean, spread) for zoom in zooms],
            "colour": lambda: chromaticities(region, self.zooms),
            "flaws": lambda: flaws(grey, pyramid.level(1), self.zooms),
        }
        return {view: describers[view]() for view in views}
