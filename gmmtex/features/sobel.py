"""The paper's descriptors: each patch's covariance of I, |Ix|, |Iy|, |Ixx| and |Iyy|."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field, field_validator

from gmmtex.arrays import Floats, Pixels
from gmmtex.errors import InputError
from gmmtex.features.base import Features
from gmmtex.features.grey import to_grey
from gmmtex.features.maps import FeatureMap, Grid
from gmmtex.geometry.logarithm import log_of_factors
from gmmtex.runtime.compiled import kernel, subroutine
from gmmtex.runtime.lanes import LANES, load, scratch, store

VIEW = "sobel"
MAPS = 5
PAIRS = MAPS * (MAPS + 1) // 2
SUMS = MAPS + PAIRS
ROWS, COLUMNS = np.triu_indices(MAPS)
LOG_FLOOR = 1e-3
"""Added to each variance before the logarithm, in squared grey levels; 8-bit rounding alone gives 1/12."""


class SobelCovariance(Features):
    """One descriptor per square patch: the upper triangle, row by row, of its 5×5 covariance.

    Derivatives are 3×3 Sobel filters, with the region mirrored about its edge pixels.
    """

    patch: int = Field(default=40, gt=0)
    """The side of a patch, in pixels."""
    step: int = Field(default=5, gt=0)
    """The distance between neighbouring patches, in pixels."""
    log: bool = False
    """Whether to take the covariance's matrix logarithm first."""
    pixel_range: float = Field(default=255, ge=1e-6, le=1e12)
    """The value of white."""

    @field_validator("patch")
    @classmethod
    def _more_pixels_than_features(cls, patch: int) -> int:
        if patch**2 <= MAPS:
            raise ValueError(
                f"a patch of side {patch} has fewer pixels than its {MAPS} features. Use 3 or more."
            )
        return patch

    @property
    def views(self) -> tuple[str, ...]:
        return (VIEW,)

    @property
    def smallest_side(self) -> int:
        return self.patch

    def describe(self, pixels: Pixels, views: Sequence[str]) -> dict[str, list[FeatureMap]]:
        corners = (np.arange(0, side - self.patch + 1, self.step) for side in pixels.shape[:2])
        grid = Grid(*(corner + self.patch // 2 for corner in corners))
        descriptors = self.descriptors(pixels).reshape(len(grid.rows), len(grid.columns), PAIRS)
        return {view: [FeatureMap(descriptors, grid, self.patch / 2)] for view in views}

    def descriptors(self, region: Pixels) -> Floats:
        """(patches, 15), patches in reading order. Raises `InputError` if no patch fits."""
        height, width = region.shape[:2]
        if min(height, width) < self.patch:
            raise InputError(
                f"A region of {width}×{height} pixels is smaller than a patch of side {self.patch}. "
                "Use larger images or a smaller features.patch."
            )
        down, across = ((side - self.patch) // self.step + 1 for side in (height, width))
        triangles = np.empty((down * across, PAIRS))
        _patch_covariances(to_grey(region), self.patch, self.step, triangles.reshape(down, across, PAIRS))
        scale = (self.pixel_range / 255) ** 2
        if not self.log:
            return np.multiply(triangles, scale, out=triangles)
        covariances = np.empty((len(triangles), MAPS, MAPS))
        covariances[:, COLUMNS, ROWS] = covariances[:, ROWS, COLUMNS] = triangles
        factors = np.linalg.cholesky(scale * (covariances + LOG_FLOOR * np.eye(MAPS)))
        return np.ascontiguousarray(log_of_factors(factors)[:, ROWS, COLUMNS])


@kernel
def _patch_covariances(grey: Floats, patch: int, step: int, out: Floats) -> None:
    """One sweep down the region, with each column's running sums of the maps and of their products.

    A row of patches is the difference between the sums at its bottom and at its top. For whole-number pixels
    every sum is exact.
    """
    down, width, runs = len(out), grey.shape[1], -(-grey.shape[1] // LANES)
    lines = np.zeros((3, runs * LANES + 2))
    maps, columns = scratch(MAPS * runs).reshape(MAPS, -1), scratch(SUMS * runs).reshape(SUMS, -1)
    tops, running = np.zeros((min(down, -(-patch // step)), SUMS, width)), np.zeros((width + 1, SUMS))
    for y in range(-2, (down - 1) * step + patch):
        _read_line(grey, y + 1, lines[(y + 1) % 3])
        if y < 0:
            continue
        if y % step == 0 and y // step < down:
            top = tops[y // step % len(tops)]
            for s in range(SUMS):
                for x in range(width):
                    top[s, x] = columns[s, x]
        _filter(lines[(y - 1) % 3], lines[y % 3], lines[(y + 1) % 3], maps)
        _accumulate(maps, columns)
        row, late = divmod(y + 1 - patch, step)
        if row >= 0 and not late:
            _finish_row(tops[row % len(tops)], columns, patch, step, running, out[row])


@subroutine(_nrt=False)
def _finish_row(top: Floats, bottom: Floats, patch: int, step: int, running: Floats, out: Floats) -> None:
    for x in range(top.shape[1]):
        for s in range(SUMS):
            running[x + 1, s] = running[x, s] + (bottom[s, x] - top[s, x])
    m = float(patch * patch)
    for place in range(len(out)):
        left, right = place * step, place * step + patch
        for s in range(PAIRS):
            first = running[right, ROWS[s]] - running[left, ROWS[s]]
            second = running[right, COLUMNS[s]] - running[left, COLUMNS[s]]
            product = running[right, MAPS + s] - running[left, MAPS + s]
            out[place, s] = (m * product - first * second) / (m * (m - 1))


@subroutine(_nrt=False)
def _read_line(grey: Floats, y: int, line: Floats) -> None:
    """Row y with a mirrored border, less the region's first pixel, so that a flat region is exactly zero."""
    height, width = grey.shape
    pixels, origin = grey[height - 2 if y == height else abs(y)], np.float64(grey[0, 0])
    for x in range(width):
        line[x + 1] = pixels[x] - origin
    line[0], line[width + 1] = line[2], line[width - 1]


@subroutine(_nrt=False)
def _filter(up: Floats, level: Floats, down: Floats, maps: Floats) -> None:
    for x in range(maps.shape[1]):
        left = up[x] + 2 * level[x] + down[x]
        middle = up[x + 1] + 2 * level[x + 1] + down[x + 1]
        right = up[x + 2] + 2 * level[x + 2] + down[x + 2]
        top = up[x] + 2 * up[x + 1] + up[x + 2]
        centre = level[x] + 2 * level[x + 1] + level[x + 2]
        bottom = down[x] + 2 * down[x + 1] + down[x + 2]
        maps[0, x] = level[x + 1]
        maps[1, x] = abs(right - left)
        maps[2, x] = abs(bottom - top)
        maps[3, x] = abs(left - 2 * middle + right)
        maps[4, x] = abs(top - 2 * centre + bottom)


@subroutine(_nrt=False)
def _accumulate(maps: Floats, columns: Floats) -> None:
    runs = maps.shape[1] // LANES
    for run in range(runs):
        pair = MAPS
        for i in range(MAPS):
            value = load(maps, i * runs + run)
            store(columns, i * runs + run, load(columns, i * runs + run) + value)
            for j in range(i, MAPS):
                at = pair * runs + run
                store(columns, at, load(columns, at) + value * load(maps, j * runs + run))
                pair += 1
