"""Gaussian derivatives of an image at any scale, computed only on a sparse grid of points."""

import math
from collections.abc import Sequence

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.features.maps import Grid
from gmmtex.runtime.compiled import inlined, kernel, subroutine
from gmmtex.runtime.lanes import LANES, load, splat_single, store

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
        return self.stacked_jets([scale], grid)[0]

    def stacked_jets(self, scales: Sequence[float], grid: Grid) -> Floats:
        rows, columns = map(np.ascontiguousarray, (grid.rows, grid.columns))
        stack = np.empty((len(scales), 6, len(columns), len(rows)), np.float32)
        for scale, jets in zip(scales, stack, strict=True):
            level = 0
            while _width(scale, level + 1) >= LEAST_WIDTH:
                level += 1
            _jets(self.level(level), rows, columns, 2**level, float(scale), _width(scale, level), jets)
        return stack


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
def _jets(
    level: Floats, ys: Indices, xs: Indices, shrink: int, scale: float, width: float, jets: Floats
) -> None:
    """`LANES` rows of points at a time: filter down, transpose, and filter across with a row in each lane."""
    height, length = level.shape
    rows, down = _filters(height, ys, shrink, scale, width)
    columns, across = _filters(length, xs, shrink, scale, width)
    lines, turned = np.zeros((LANES, 3, length), np.float32), np.empty((3, length, LANES), np.float32)
    found = np.empty((6, len(xs), LANES), np.float32)
    for first in range(0, len(ys), LANES):
        count = min(LANES, len(ys) - first)
        for lane in range(count):
            _filter_down(level, rows[first + lane], down[first + lane], lines[lane])
        for order in range(3):
            for x in range(length):
                for lane in range(LANES):
                    turned[order, x, lane] = lines[lane, order, x]
        _filter_across(turned, columns, across, found)
        for jet in range(6):
            for column in range(len(xs)):
                source, target = found[jet, column], jets[jet, column, first:]
                for lane in range(count):
                    target[lane] = source[lane]


@inlined
def _filter_down(level: Floats, rows: Indices, filters: Floats, lines: Floats) -> None:
    runs = level.shape[1] // LANES
    for run in range(runs):
        mean = slope = bend = splat_single(0)
        for tap in range(len(rows)):
            x = load(level[rows[tap]], run)
            mean, slope, bend = (
                mean + filters[0, tap] * x,
                slope + filters[1, tap] * x,
                bend + filters[2, tap] * x,
            )
        store(lines[0], run, mean)
        store(lines[1], run, slope)
        store(lines[2], run, bend)
    for order in range(3):
        for place in range(runs * LANES, level.shape[1]):
            total = np.float32(0)
            for tap in range(len(rows)):
                total += filters[order, tap] * level[rows[tap], place]
            lines[order, place] = total


@inlined
def _filter_across(turned: Floats, columns: Indices, filters: Floats, jets: Floats) -> None:
    length, count = turned.shape[1], len(columns)
    for column in range(count):
        i = x = y = xx = xy = yy = splat_single(0)
        for tap in range(columns.shape[1]):
            at = columns[column, tap]
            mean, slope, bend = load(turned, at), load(turned, length + at), load(turned, 2 * length + at)
            w0, w1, w2 = filters[column, 0, tap], filters[column, 1, tap], filters[column, 2, tap]
            i, x, y = i + w0 * mean, x + w1 * mean, y + w0 * slope
            xx, xy, yy = xx + w2 * mean, xy + w1 * slope, yy + w0 * bend
        for jet, value in enumerate((i, x, y, xx, xy, yy)):
            store(jets, jet * count + column, value)
