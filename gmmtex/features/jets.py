"""Gaussian derivatives of an image at any scale, computed only on a sparse grid of points."""

import math

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.features.maps import Grid
from gmmtex.runtime.compiled import kernel, subroutine

LEAST_WIDTH = 0.8
"""Narrower Gaussians are too coarsely sampled to give derivatives between pixels."""


class Pyramid:
    """A contiguous float32 image and its halvings, which are made when they are first needed."""

    def __init__(self, image: Floats) -> None:
        self.levels = [image]

    def level(self, halvings: int) -> Floats:
        while len(self.levels) <= halvings:
            self.levels.append(halve(self.levels[-1]))
        return self.levels[halvings]

    def jets(self, scale: float, grid: Grid) -> Floats:
        """I, σI_x, σI_y, σ²I_xx, σ²I_xy and σ²I_yy at the scale σ, (6, columns, rows)."""
        level = 0
        while _width(scale, level + 1) >= LEAST_WIDTH:
            level += 1
        rows, columns = map(np.ascontiguousarray, (grid.rows, grid.columns))
        return _jets(self.level(level), rows, columns, 2**level, float(scale), _width(scale, level))


def _width(scale: float, level: int) -> float:
    """The blur that a level lacks to reach `scale`, in its own pixels. Each halving adds a variance of 1."""
    return math.sqrt(max(scale**2 - (4**level - 1) / 3, 0)) / 2**level


@kernel(fastmath={"contract"})
def halve(image: Floats) -> Floats:
    """Every other pixel, after a binomial blur of five taps."""
    height, width = image.shape
    halved = np.empty(((height + 1) // 2, (width + 1) // 2), np.float32)
    line, four, six = np.empty(width + 4, np.float32), np.float32(4), np.float32(6)
    for y in range(len(halved)):
        a, b = image[_mirror(2 * y - 2, height)], image[_mirror(2 * y - 1, height)]
        c, d, e = image[2 * y], image[_mirror(2 * y + 1, height)], image[_mirror(2 * y + 2, height)]
        for x in range(width):
            line[x + 2] = a[x] + e[x] + four * (b[x] + d[x]) + six * c[x]
        for x in (-2, -1, width, width + 1):
            line[x + 2] = line[_mirror(x, width) + 2]
        for x in range(halved.shape[1]):
            outer, inner = line[2 * x] + line[2 * x + 4], line[2 * x + 1] + line[2 * x + 3]
            halved[y, x] = (outer + four * inner + six * line[2 * x + 2]) * np.float32(1 / 256)
    return halved


@kernel(inline="always")
def _mirror(index: int, length: int) -> int:
    if 0 <= index < length:
        return index
    period = max(2 * length - 2, 1)
    return min(index % period, -index % period)


@subroutine
def _filters(length: int, places: Indices, shrink: int, scale: float, width: float) -> tuple[Indices, Floats]:
    """For each point along one axis, its pixels (points, taps) and three filters (points, 3, taps).

    The filters give a Gaussian mean, and the slope and curvature of the parabola that fits best under
    the same Gaussian. So they ignore constants exactly, wherever the point lies between pixels.
    """
    points, reach = len(places), math.ceil(3 * width - 0.5)
    taps = 2 * reach + (1 if shrink == 1 else 2)
    pixels, filters = np.empty((points, taps), np.int64), np.empty((points, 3, taps), np.float32)
    window, offsets, unit = np.empty(taps), np.empty(taps), scale / shrink
    for point in range(points):
        centre = places[point] / shrink
        total = mean = second = third = fourth = 0.0
        for tap in range(taps):
            pixel = int(centre) - reach + tap
            pixels[point, tap], offsets[tap] = _mirror(pixel, length), pixel - centre
            window[tap] = math.exp(-0.5 * (offsets[tap] / width) ** 2)
            total, mean = total + window[tap], mean + window[tap] * offsets[tap]
        for tap in range(taps):
            w, x = window[tap] / total, offsets[tap] - mean / total
            window[tap], offsets[tap] = w, x
            second, third, fourth = second + w * x * x, third + w * x * x * x, fourth + w * x * x * x * x
        skew = third / second
        for tap in range(taps):
            w, x = window[tap], offsets[tap]
            bend = (x * x - skew * x - second) / (fourth - skew * third - second * second)
            filters[point, 0, tap] = w
            filters[point, 1, tap] = w * unit * (x / second - skew * bend)
            filters[point, 2, tap] = w * unit * unit * 2 * bend
    return pixels, filters


@kernel(fastmath={"contract"})
def _jets(level: Floats, ys: Indices, xs: Indices, shrink: int, scale: float, width: float) -> Floats:
    """Filter down, transpose, and filter across, so that both passes run along memory."""
    n_rows, n_columns = len(ys), len(xs)
    rows, down = _filters(level.shape[0], ys, shrink, scale, width)
    columns, across = _filters(level.shape[1], xs, shrink, scale, width)
    lines, turned = (
        np.empty((3, level.shape[1]), np.float32),
        np.empty((3, level.shape[1], n_rows), np.float32),
    )
    for row in range(n_rows):
        lines.fill(0)
        for tap in range(rows.shape[1]):
            source, w0, w1, w2 = (
                level[rows[row, tap]],
                down[row, 0, tap],
                down[row, 1, tap],
                down[row, 2, tap],
            )
            for x in range(len(source)):
                lines[0, x] += w0 * source[x]
                lines[1, x] += w1 * source[x]
                lines[2, x] += w2 * source[x]
        for order in range(3):
            for x in range(level.shape[1]):
                turned[order, x, row] = lines[order, x]
    jets = np.zeros((6, n_columns, n_rows), np.float32)
    for column in range(n_columns):
        for tap in range(columns.shape[1]):
            x = columns[column, tap]
            w0, w1, w2 = across[column, 0, tap], across[column, 1, tap], across[column, 2, tap]
            for y in range(n_rows):
                jets[0, column, y] += w0 * turned[0, x, y]
                jets[1, column, y] += w1 * turned[0, x, y]
                jets[3, column, y] += w2 * turned[0, x, y]
            for y in range(n_rows):
                jets[2, column, y] += w0 * turned[1, x, y]
                jets[4, column, y] += w1 * turned[1, x, y]
                jets[5, column, y] += w0 * turned[2, x, y]
    return jets
