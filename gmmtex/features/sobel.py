"""The paper's descriptors: each patch's covariance of I, |Ix|, |Iy|, |Ixx| and |Iyy|."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field, field_validator

from gmmtex.arrays import Floats, Pixels
from gmmtex.compiled import kernel
from gmmtex.errors import InputError
from gmmtex.features.base import Features
from gmmtex.features.grey import to_grey
from gmmtex.geometry.logarithm import log_of_factors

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

    patch: int = Field(40, gt=0)
    """The side of a patch, in pixels."""
    step: int = Field(5, gt=0)
    """The distance between neighbouring patches, in pixels."""
    log: bool = False
    """Whether to take the covariance's matrix logarithm first."""
    pixel_range: float = Field(255, ge=1e-6, le=1e12)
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

    def describe(self, region: Pixels, views: Sequence[str]) -> dict[str, list[Floats]]:
        return {view: [self.descriptors(region)] for view in views}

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
            return triangles * scale
        covariances = np.empty((len(triangles), MAPS, MAPS))
        covariances[:, COLUMNS, ROWS] = covariances[:, ROWS, COLUMNS] = triangles
        factors = np.linalg.cholesky(scale * (covariances + LOG_FLOOR * np.eye(MAPS)))
        return np.ascontiguousarray(log_of_factors(factors)[:, ROWS, COLUMNS])


@kernel
def _patch_covariances(grey: Floats, patch: int, step: int, out: Floats) -> None:
    """One sweep down the region. For whole-number pixels every sum is exact."""
    down, across, _ = out.shape
    width = grey.shape[1]
    lines, maps, columns = np.empty((3, width + 2)), np.empty((MAPS, width)), np.zeros((SUMS, width))
    running, above, at_top = (
        np.zeros((width + 1, SUMS)),
        np.zeros((across, SUMS)),
        np.zeros((down, across, SUMS)),
    )
    _read_line(grey, -1, lines[2])
    _read_line(grey, 0, lines[0])
    for y in range((down - 1) * step + patch):
        _read_line(grey, y + 1, lines[(y + 1) % 3])
        _filter(lines[(y + 2) % 3], lines[y % 3], lines[(y + 1) % 3], maps)
        _accumulate(maps, columns)
        starts, ends = (
            (y + 1) % step == 0 and y + 1 < down * step,
            y + 1 >= patch and (y + 1 - patch) % step == 0,
        )
        if not (starts or ends):
            continue
        for x in range(width):
            for s in range(SUMS):
                running[x + 1, s] = running[x, s] + columns[s, x]
        for p in range(across):
            for s in range(SUMS):
                above[p, s] = running[p * step + patch, s] - running[p * step, s]
        if starts:
            for p in range(across):
                for s in range(SUMS):
                    at_top[(y + 1) // step, p, s] = above[p, s]
        if ends:
            row, m = (y + 1 - patch) // step, float(patch * patch)
            for p in range(across):
                for s in range(SUMS):
                    above[p, s] -= at_top[row, p, s]
                for s in range(PAIRS):
                    out[row, p, s] = (m * above[p, MAPS + s] - above[p, ROWS[s]] * above[p, COLUMNS[s]]) / (
                        m * (m - 1)
                    )


@kernel
def _read_line(grey: Floats, y: int, line: Floats) -> None:
    height, width = grey.shape
    pixels, origin = grey[height - 2 if y == height else abs(y)], np.float64(grey[0, 0])
    for x in range(width):
        line[x + 1] = pixels[x] - origin
    line[0], line[width + 1] = line[2], line[width - 1]


@kernel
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


@kernel
def _accumulate(maps: Floats, columns: Floats) -> None:
    for i in range(MAPS):
        for x in range(maps.shape[1]):
            columns[i, x] += maps[i, x]
    for s in range(PAIRS):
        first, second, sums = maps[ROWS[s]], maps[COLUMNS[s]], columns[MAPS + s]
        for x in range(len(sums)):
            sums[x] += first[x] * second[x]
