"""Descriptors at every other pixel, for saying where a texture is. No pixel far away changes them."""

from collections.abc import Sequence
from typing import Self

import cv2
import numpy as np
from pydantic import Field

from gmmtex.arrays import Floats, Pixels
from gmmtex.features.base import Features
from gmmtex.features.grey import band_of, to_grey
from gmmtex.features.jets import Pyramid
from gmmtex.features.local_shape import shape_of
from gmmtex.features.maps import FeatureMap, Grid
from gmmtex.planes import blurred, enlarged, halved

STRIDE = 2
SURROUND = 4
"""Brightness and contrast are compared with those of a window that so many halvings give: σ ≈ 20 pixels."""
NOISE = 0.5
"""In grey levels. Less contrast than this is not raised further."""
DARK = 8.0
"""Grey levels added before a ratio of colours, so that noise in the shadows does not rule it."""
PER_SCALE = 6
MOST_BANDS = 4


def regular_grid(shape: tuple[int, ...], stride: int) -> Grid:
    """The pixels 0, stride, 2·stride and so on, each way."""
    return Grid(np.arange(0, shape[0], stride), np.arange(0, shape[1], stride))


def planar_map(planes: Floats, shape: tuple[int, ...], stride: int) -> FeatureMap:
    """The map of planes (n, rows, columns) on an image's regular grid. It copies nothing."""
    return FeatureMap(np.moveaxis(planes, 0, -1), regular_grid(shape, stride), stride)


class Dense(Features):
    """The view `local`: colour, and Gaussian derivatives at σ = finest · 2^i over the surrounding contrast.

    The view `fine` is the part of it that reaches least far, and so places a border best. The view `detail`
    has a point at every pixel, with what the others smooth away.
    """

    scales: int = Field(default=3, ge=1, le=5)
    finest: float = Field(default=0.7, ge=0.3, le=4)
    bands: int = Field(default=0, ge=0, le=MOST_BANDS)
    """How many runs of channels are also described on their own. With 0, the images decide."""

    @property
    def views(self) -> tuple[str, ...]:
        return "local", "fine", "detail"

    @property
    def smallest_side(self) -> int:
        return 16

    def for_bands(self, bands: int) -> Self:
        return self.model_copy(update={"bands": self.bands or min(bands, MOST_BANDS)})

    def describe(self, pixels: Pixels, views: Sequence[str]) -> dict[str, list[FeatureMap]]:
        grid, grey = regular_grid(pixels.shape, STRIDE), to_grey(pixels)
        bands = [band_of(pixels, band, self.bands) for band in range(self.bands)]
        colours = _colours(pixels, bands, grid)
        per_band = 1 + PER_SCALE * self.scales + 2
        planes = np.empty((len(colours) + (1 + len(bands)) * per_band, *colours.shape[1:]), np.float32)
        planes[: len(colours)], details = colours, np.empty((1 + len(bands), *grey.shape), np.float32)
        shapes = np.split(planes[len(colours) :], len(details))
        for band, shape, detail in zip((grey, *bands), shapes, details, strict=True):
            self._write_shapes(band, grid, shape, detail)
        maps = {
            "local": planar_map(planes, pixels.shape, STRIDE),
            "fine": planar_map(planes[: len(colours) + 1 + PER_SCALE], pixels.shape, STRIDE),
            "detail": planar_map(details, pixels.shape, 1),
        }
        return {view: [maps[view]] for view in views if view in maps}

    def _write_shapes(self, grey: Floats, grid: Grid, planes: Floats, detail: Floats) -> None:
        """The planes are brightness, each scale's shape, and brightness and contrast in the surround."""
        # Jets come column by column, so those of the transposed image lie row by row.
        pyramid, turned = Pyramid(np.asarray(cv2.transpose(grey), np.float32)), Grid(grid.columns, grid.rows)
        jets = pyramid.jets(self.finest, turned)
        brightness = jets[:1].copy()
        offset = brightness - _surrounding(brightness)
        contrast = np.sqrt(_surrounding(offset * offset) + NOISE**2)
        planes[0], planes[-2], planes[-1] = brightness / 64 - 2, offset / contrast, np.log(contrast)
        for i, own in enumerate(np.split(planes[1:-2], self.scales)):
            jets = pyramid.jets(self.finest * 2**i, turned) if i else jets
            jets[1:] /= contrast
            maps = shape_of(jets).maps
            # Slope, Laplacian, anisotropy and its part along the slope, then the main axis's direction.
            own[:2], own[2:4] = maps[:2], maps[3:5]
            np.multiply(maps[7:], maps[3], out=own[4:])
        smooth, unit = enlarged(np.concatenate([brightness, contrast]), grey.shape)
        np.divide(np.subtract(grey, smooth, out=smooth), unit, out=detail)


def _surrounding(plane: Floats) -> Floats:
    return enlarged(blurred(halved(plane, SURROUND), 0.6), plane.shape[1:], 2**SURROUND)


def _colours(pixels: Pixels, bands: list[Floats], grid: Grid) -> Floats:
    """Log ratios of neighbouring channels. A grey image has those of an RGB one, which are 0."""
    if not bands and pixels.shape[2:] != (3,):
        return np.zeros((2, len(grid.rows), len(grid.columns)), np.float32)
    channels = np.stack(bands) if bands else np.ascontiguousarray(np.moveaxis(pixels, -1, 0), np.float32)
    return np.diff(np.log(np.maximum(halved(channels), 0) + DARK), axis=0)
