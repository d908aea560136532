"""Descriptors for finding flaws. They keep direction and contrast, and ignore exposure and uneven light."""

from collections.abc import Sequence
from itertools import chain
from typing import Annotated, Self

import cv2
import numpy as np
from pydantic import Field

from gmmtex.arrays import Floats, Pixels
from gmmtex.features.base import Features
from gmmtex.features.dense import MOST_BANDS, planar_map, regular_grid
from gmmtex.features.dense_tokens import STRIDE as TOKEN_STRIDE
from gmmtex.features.dense_tokens import token_planes
from gmmtex.features.grey import band_of, to_grey
from gmmtex.features.jets import Pyramid
from gmmtex.features.maps import FeatureMap, Grid
from gmmtex.features.network import DEFAULT_NETWORK, load_network
from gmmtex.planes import averaged, blurred, enlarged, halved
from gmmtex.runtime.weights import find_weights

DARK = 16.0
"""Grey levels added before the logarithm, so that noise in the shadows does not rule it."""
FAINT = 0.002
"""Likewise for the mean size of a derivative of that logarithm."""
WINDOW = 1.5
"""The σ of a window, in points of its octave."""
LEAST_SIDE = 96
"""An octave beyond the second is used if the training images are this many pixels wide in it."""
MOST_OCTAVES = 4
SMALL_SIDE = 160
"""A narrower image has too few tokens to say where a flaw is, unless it is enlarged."""
SPAN = 256
"""Drift is measured against so many pixels to either side."""
DRIFT_REACH = SPAN + 128


class Octaves(Features):
    """Views of the image's logarithm, at σ = 1, 2, 4 and 8 pixels.

    `points` has the signed roots of Gaussian derivatives at σ and 2σ, in which spots and cracks stand out.
    `windows` has their mean sizes nearby, which change where the texture is smoother, rougher or turned.
    `drift` has how the finest sizes differ from those along the same column, and along the same row. It shows
    a wide, faint change within a part, even where good parts differ more from each other.
    """

    octaves: int | None = Field(default=None, ge=1, le=MOST_OCTAVES)
    """How many values of σ are used. By default the training images' size decides it."""
    bands: int = Field(default=0, ge=0, le=MOST_BANDS)
    """How many runs of channels are compared, in place of red, green and blue. With 0, the images decide."""
    drift: bool = True

    @property
    def views(self) -> tuple[str, ...]:
        return tuple(view for view in self.view_weights if self.drift or not view.endswith("drift"))

    @property
    def view_weights(self) -> dict[str, float]:
        """How much each view counts in a heat map."""
        return {"points": 1 / 2, "windows": 1 / 2, "drift": 1}

    @property
    def smallest_side(self) -> int:
        return 16

    @property
    def reach(self) -> int:
        """How many pixels away a change can be seen in a heat map."""
        return DRIFT_REACH if self.drift else 16 * 2 ** max(self.octaves or MOST_OCTAVES, 2)

    def for_bands(self, bands: int) -> Self:
        return self.model_copy(update={"bands": self.bands or min(bands, MOST_BANDS)})

    def for_side(self, side: int) -> Self:
        """These features for images whose shorter side is about so long."""
        suited = int(np.clip(1 + np.log2(side / LEAST_SIDE), 2, MOST_OCTAVES))
        return self.model_copy(update={"octaves": self.octaves or suited})

    def describe(self, pixels: Pixels, views: Sequence[str]) -> dict[str, list[FeatureMap]]:
        grey, octaves = _logarithm(to_grey(pixels)), self.octaves or MOST_OCTAVES
        jets = _derivatives(grey, octaves + 1)
        tones, sizes = np.concatenate([halved(grey[None]), self._colours(pixels)]), list[Floats]()
        maps: dict[str, list[FeatureMap]] = {"points": [], "windows": []}
        for octave in range(octaves):
            stride = 2 ** (octave + 1)
            contrasts = tones - enlarged(blurred(halved(tones, 2), 0.8), tones.shape[1:], 4)
            points = np.concatenate([contrasts, jets[0][:, ::2, ::2], jets[1]])
            for plane in points[len(contrasts) :]:  # one at a time, which keeps it in the processor's cache
                np.copysign(np.sqrt(np.abs(plane)), plane, out=plane)
            sizes = [*map(halved, sizes[-2:]), _sizes(jets.pop(0))]
            if octave == 0 and "drift" in views:
                logs = halved(np.log(halved(sizes[0]) + FAINT))
                maps["drift"] = [drift_map(blurred(logs, 0.85), pixels.shape, 8)]
            means = blurred(np.concatenate([contrasts[:1], tones[1:], *sizes]), WINDOW)[:, ::2, ::2]
            windows = np.concatenate([means[: len(tones)], np.log(means[len(tones) :] + FAINT)])
            maps["points"].append(planar_map(points, grey.shape, stride))
            maps["windows"].append(planar_map(windows, grey.shape, 2 * stride))
            tones = halved(tones)
        return {view: maps[view] for view in views if view in maps}

    def _colours(self, pixels: Pixels) -> Floats:
        """Log ratios of neighbouring channels, halved. A grey image has those of an RGB one, which are 0."""
        count = self.bands or 3
        if pixels.ndim == 2:
            return np.zeros((count - 1, *(-(-side // 2) for side in pixels.shape)), np.float32)
        channels = np.concatenate([halved(band_of(pixels, band, count)[None]) for band in range(count)])
        return np.diff(_logarithm(channels), axis=0)


class OctaveTokens(Octaves):
    """Adds the view `tokens`, a pretrained network's unit vectors. `token-drift` replaces `drift`."""

    network: str = DEFAULT_NETWORK
    depths: tuple[Annotated[float, Field(gt=0, le=1)], ...] = Field(default=(5 / 6, 1.0), min_length=1)
    """After which shares of its blocks the tokens are taken."""
    zoom: int | None = Field(default=None, ge=1, le=2)
    """How much the network's input is enlarged. By default it is 2 for small training images."""
    blend: bool = False
    """Whether tokens are interpolated to a coarser grid. That saves memory, and dulls small flaws."""

    @property
    def network_views(self) -> tuple[str, ...]:
        return tuple(view for view in self.views if view.startswith("token"))

    @property
    def view_weights(self) -> dict[str, float]:
        return {"points": 1 / 6, "windows": 1 / 6, "tokens": 2 / 3, "token-drift": 1}

    @property
    def reach(self) -> int:
        # Tiles then hold the same windows of the network as the whole image does.
        return DRIFT_REACH + 64 if self.drift else 256

    @property
    def identity(self) -> str:
        return find_weights(self.network).digest

    def for_side(self, side: int) -> Self:
        return (
            super().for_side(side).model_copy(update={"zoom": self.zoom or (2 if side < SMALL_SIDE else 1)})
        )

    def describe(self, pixels: Pixels, views: Sequence[str]) -> dict[str, list[FeatureMap]]:
        described = super().describe(pixels, views) if set(views) - set(self.network_views) else {}
        if "tokens" in views:
            zoom, spacing = self.zoom or 1, TOKEN_STRIDE if self.blend else TOKEN_STRIDE // 2
            seen = pixels if pixels.shape[2:] == (3,) else to_grey(pixels)
            seen = cv2.resize(seen, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
            units = token_planes(load_network(self.network, self.depths), seen, spacing)
            for planes in units:  # a blend of tokens is shorter than each, and would seem more usual
                planes /= np.sqrt(np.einsum("nyx,nyx->yx", planes, planes)) + 1e-9
            described["tokens"] = [planar_map(planes, pixels.shape, spacing // zoom) for planes in units]
            if "token-drift" in views:
                means = blurred(halved(units[0]), 0.7)
                described["token-drift"] = [drift_map(means, pixels.shape, 2 * spacing // zoom)]
        return described


def drift_map(planes: Floats, shape: tuple[int, ...], stride: int) -> FeatureMap:
    """The planes less their running means down each column, then the same less those across each row."""
    taps = 2 * (SPAN // stride) + 1
    means = (averaged(planes, window) for window in ((taps, 1), (1, taps)))
    return planar_map(np.concatenate([planes - mean for mean in means]), shape, stride)


def _derivatives(grey: Floats, octaves: int) -> list[Floats]:
    # Jets come column by column, so those of the transposed image lie row by row.
    pyramid, grids = (
        Pyramid(np.ascontiguousarray(grey.T)),
        (regular_grid(grey.shape, 2**i) for i in range(octaves)),
    )
    return [pyramid.jets(2**i, Grid(grid.columns, grid.rows))[1:] for i, grid in enumerate(grids)]


def _logarithm(levels: Floats) -> Floats:
    return np.log(np.maximum(levels, 0) + np.float32(DARK))


def _sizes(jets: Floats) -> Floats:
    """The sizes of the five derivatives and of the two diagonal slopes, halved."""
    parts = chain(jets, (combine(jets[0], jets[1]) for combine in (np.add, np.subtract)))
    return np.concatenate([halved(np.abs(part)[None]) for part in parts])
