"""The default features: a view that ignores rotation, brightness and contrast, and views that keep them."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from gmmtex.arrays import Floats, Pixels
from gmmtex.features.base import Features


class Invariant(Features):
    """Gaussian derivatives at four scales, an octave apart, on a grid of points."""

    zooms: int = Field(default=3, ge=1, le=12)
    points: int = Field(default=4096, ge=64, le=1_000_000)
    variant_views: tuple[Literal["tone"], ...] = ("tone",)

    @property
    def views(self) -> tuple[str, ...]:
        return ("invariant", *self.variant_views)

    @property
    def smallest_side(self) -> int:
        return 16

    def describe(self, region: Pixels, views: Sequence[str]) -> dict[str, list[Floats]]:
        from gmmtex.features.jets import Pyramid

        grey = (region.mean(axis=2) if region.ndim == 3 else region).astype(np.float32)
        mean, spread = grey.mean(), grey.std() + np.float32(1e-3)
        step = max(1, (grey.size / self.points) ** 0.5)
        grid = max(1, int(grey.shape[0] / step)), max(1, int(grey.shape[1] / step))
        pyramid = Pyramid((grey - mean) / spread)
        jets = [pyramid.jets(2 ** (j / 2), grid) for j in range(self.zooms + 6)]
        described = {
            "invariant": [_invariants(jets[zoom : zoom + 7 : 2]) for zoom in range(self.zooms)],
            "tone": [(jet[0, ::8, None] * spread + mean) for jet in jets[: self.zooms]],
        }
        return {view: described[view] for view in views}


def _invariants(jets: list[Floats]) -> Floats:
    maps, finer = [jets[0][0]], []
    for _, x, y, xx, xy, yy in jets:
        gradient, shape = x + 1j * y, (xx - yy) + 2j * xy
        units = [z / (np.abs(z) + 1e-6) for z in (gradient, shape)]
        along = (shape * np.conj(units[0]) ** 2).real
        sizes = np.abs(gradient), xx + yy, np.abs(xx + yy), np.abs(shape), along
        maps += [np.sign(size) * np.sqrt(np.abs(size)) for size in sizes]
        maps += [(unit * np.conj(other)).real for unit, other in zip(units, finer, strict=False)]
        finer = units
    return np.stack(maps).T
