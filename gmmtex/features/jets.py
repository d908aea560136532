"""Gaussian derivatives of an image at any scale, computed only on a sparse grid of points."""

import math
from functools import lru_cache

import cv2
import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.compiled import kernel

HALVING_VARIANCE = 1.0
"""The blur that `cv2.pyrDown` adds, in squared pixels of the finer level."""
LEAST_WIDTH = 0.8
"""Narrower Gaussians are too coarsely sampled to give derivatives between pixels."""


class Pyramid:
    """An image and its halvings, which are made when they are first needed."""

    def __init__(self, image: Floats) -> None:
        self.levels = [image]

    def jets(self, scale: float, grid: tuple[int, int]) -> Floats:
        """I, σI_x, σI_y, σ²I_xx, σ²I_xy and σ²I_yy at the scale σ on an even grid, (6, columns · rows)."""
        level = 0
        while _width(scale, level + 1) >= LEAST_WIDTH:
            level += 1
        while len(self.levels) <= level:
            self.levels.append(cv2.pyrDown(self.levels[-1]))
        down, across = (_filters(n, m, scale, level) for n, m in zip(self.levels[0].shape, grid, strict=True))
        return _filter(self.levels[level], *down, *across).reshape(6, -1)


def _width(scale: float, level: int) -> float:
    """The blur that a level lacks to reach `scale`, in its own pixels."""
    return math.sqrt(max(scale**2 - HALVING_VARIANCE * (4**level - 1) / 3, 0)) / 2**level


@lru_cache(maxsize=512)
def _filters(length: int, points: int, scale: float, level: int) -> tuple[Indices, Floats]:
    """For each point along one axis, its pixels (points, taps) and three filters (points, 3, taps)."""
    width, size = _width(scale, level), -(-length // 2**level)
    centres = np.floor((np.arange(points) + 0.5) * length / points) / 2**level
    reach = math.ceil(3 * width)
    pixels = np.floor(centres).astype(np.int64)[:, None] + np.arange(-reach, reach + 2)
    offsets = (pixels - centres[:, None]) * 2**level / scale
    # A parabola fitted under a Gaussian window gives derivatives that are exact on quadratic images.
    basis = np.stack([np.ones_like(offsets), offsets, offsets**2 / 2], axis=1)
    window = np.exp(-0.5 * ((pixels - centres[:, None]) / width) ** 2)
    weighted = basis * window[:, None]
    filters = np.linalg.solve(weighted @ basis.swapaxes(1, 2), weighted)
    filters[:, 0] = window / window.sum(axis=1, keepdims=True)
    period = max(2 * size - 2, 1)
    mirrored = np.minimum(pixels % period, -pixels % period)
    return mirrored, filters.astype(np.float32)


@kernel(fastmath={"contract"})
def _filter(image: Floats, rows: Indices, down: Floats, columns: Indices, across: Floats) -> Floats:
    """Filter down, transpose, and filter across, so that both passes run along memory."""
    lines = np.empty((3, image.shape[1]), np.float32)
    turned = np.empty((3, image.shape[1], len(rows)), np.float32)
    for row in range(len(rows)):
        lines[:] = 0
        for tap in range(rows.shape[1]):
            source, w0, w1, w2 = (
                image[rows[row, tap]],
                down[row, 0, tap],
                down[row, 1, tap],
                down[row, 2, tap],
            )
            for x in range(len(source)):
                lines[0, x] += w0 * source[x]
                lines[1, x] += w1 * source[x]
                lines[2, x] += w2 * source[x]
        for order in range(3):
            for x in range(image.shape[1]):
                turned[order, x, row] = lines[order, x]
    jets = np.zeros((6, len(columns), len(rows)), np.float32)
    for column in range(len(columns)):
        for tap in range(columns.shape[1]):
            x = columns[column, tap]
            w0, w1, w2 = across[column, 0, tap], across[column, 1, tap], across[column, 2, tap]
            for y in range(len(rows)):
                jets[0, column, y] += w0 * turned[0, x, y]
                jets[1, column, y] += w1 * turned[0, x, y]
                jets[3, column, y] += w2 * turned[0, x, y]
            for y in range(len(rows)):
                jets[2, column, y] += w0 * turned[1, x, y]
                jets[4, column, y] += w1 * turned[1, x, y]
                jets[5, column, y] += w0 * turned[2, x, y]
    return jets
