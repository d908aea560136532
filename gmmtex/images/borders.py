"""Bars and borders: flat bands along an edge, with or without lettering, that end in a sharp straight line.

Texture can be flat too. So a band counts only if the rest of the image has no such lines, as stripes and
bricks do, and if it is black, white, lettered or faced by its like, as a sky is not.
"""

from typing import NamedTuple

import numpy as np

from gmmtex.arrays import Floats
from gmmtex.images.image import Box
from gmmtex.images.levels import sample_of
from gmmtex.images.page import Values

SMALLEST_SIDE = 16
SAMPLES = 96  # along each line
TOLERANCE = 0.1  # of a line's difference from the middle of the image
FLAT = 0.9  # the share of a flat line's pixels that are within the tolerance
DEEPEST_SINGLE, DEEPEST_PAIRED = 0.36, 0.42  # of the image's height
BLURRED_LINES = 2


class Band(NamedTuple):
    depth: int
    level: float
    stands_alone: bool
    """Whether it counts without a like band at the opposite edge."""


def inside_borders(values: Values) -> Box:
    """The part of the image within any bars and borders."""
    top, left, (bottom, right) = 0, 0, values.shape[:2]
    for _ in range(3):  # a bar may lie within a border, and that within another
        part = values[top:bottom, left:right]
        if min(part.shape[:2]) < SMALLEST_SIDE:
            break
        flat = _flat_edges(part)
        above, below = _depths(part) if flat[0] or flat[1] else (0, 0)
        part = part[above : len(part) - below]
        before, after = _depths(part.swapaxes(0, 1)) if flat[2] or flat[3] else (0, 0)
        if not above + below + before + after:
            break
        top, bottom, left, right = top + above, bottom - below, left + before, right - after
    return slice(top, bottom), slice(left, right)


def _grey(values: Values) -> Floats:
    return (
        values.astype(float) if values.ndim == 2 else values @ np.full(values.shape[2], 1 / values.shape[2])
    )


def _quantile(values: Floats, share: float = 0.5) -> float:
    """NumPy's own takes many times as long on so few values."""
    return float(np.sort(values, axis=None)[int(share * values.size)])


def _middle(lines: Floats) -> Floats:
    height, width = lines.shape
    return sample_of(lines[height // 3 : -height // 3, width // 3 : -width // 3], 16)


def _flat_edges(values: Values) -> list[bool]:
    """Whether the top, bottom, left and right lines are half flat. This settles most images at a glance."""
    rows, columns = (np.arange(32) * side // 32 for side in values.shape[:2])
    edges = values[0, columns], values[-1, columns], values[rows, 0], values[rows, -1]
    lines = _grey(np.array([*edges, values[rows, columns], values[rows[::-1], columns]]))
    lines.sort()
    spreads = (lines[:4, 18:] - lines[:4, :14]).min(axis=1)
    differences = np.abs(lines[:4, 16:17] - lines[4:].ravel()).sum(axis=1) / 64
    return (spreads <= TOLERANCE * differences).tolist()


def _depths(values: Values) -> tuple[int, int]:
    """The number of rows to cut from the top and from the bottom."""
    height = len(values)
    lines = _grey(values[:, :: values.shape[1] // SAMPLES | 1])
    width = lines.shape[1]
    middle = np.sort(_middle(lines), axis=None)
    levels = np.sort(lines)[:, width // 2, None]
    differences = np.sort(np.abs(levels - middle[np.arange(16) * len(middle) // 16]))[:, 10:11]
    deviations = np.abs(lines - levels)
    flatness = (deviations <= TOLERANCE * differences).mean(axis=1)
    evenness = (deviations <= 2 * TOLERANCE * differences).mean(axis=1)
    first, last = (
        _band(lines[::way], flatness[::way], evenness[::way], values.dtype == np.uint8) for way in (1, -1)
    )
    are_paired = first.depth and last.depth and abs(first.level - last.level) <= TOLERANCE * differences[0, 0]
    above, below = (band.depth if are_paired or band.stands_alone else 0 for band in (first, last))
    rest = flatness[first.depth : height - last.depth]
    return (above, below) if (rest >= FLAT).mean() < 0.04 else (0, 0)


def _band(lines: Floats, flatness: Floats, evenness: Floats, is_8_bit: bool) -> Band:
    """The deepest band at the top of `lines`, which has no depth if there is none."""
    reach = int(DEEPEST_PAIRED * len(lines))
    is_flat = flatness[: reach + 1] >= FLAT
    is_even = np.cumsum(evenness[:reach]) >= 0.6 * np.arange(1, reach + 1)
    for flat in (np.flatnonzero(is_flat[:-1] & ~is_flat[1:] & is_even) + 1).tolist()[:-4:-1]:
        if depth := _sharp_end(lines, flat):
            level = _quantile(lines[:flat])
            # A road or a wall is never quite even. A scanner's black is not either.
            is_exact = (lines[:flat, 1:] == lines[:flat, :-1]).mean(axis=1).max() > 0.6
            if not is_exact and level > _quantile(_middle(lines), 0.02):
                continue
            is_shallow = depth <= DEEPEST_SINGLE * len(lines)
            return Band(depth, level, is_shallow and _is_artificial(lines, flat, level, is_8_bit))
    return Band(0, 0, False)


def _sharp_end(lines: Floats, flat: int) -> int:
    """Where the band whose flat lines end at `flat` meets the texture; 0 if it fades or is ragged."""
    distances = np.abs(lines[flat - 1 : flat + 48] - _quantile(lines[flat - 1]))
    contrast = _quantile(distances[1:, ::4], 0.6)
    equal = (distances[:2] == 0).mean(axis=1)
    if equal[0] >= FLAT and equal[1] < 0.3 and distances[1].mean() > contrast / 3:
        return flat
    near = (distances <= contrast / 3).mean(axis=1)
    # Lettering and JPEG's ripples may reach the band's inner edge.
    last = int(np.argmin(near > max(0.6, _quantile(near) + 0.15))) - 1
    inside = last + 1 + BLURRED_LINES
    if (
        last < 0
        or inside >= len(near)
        or near[inside] > min(_quantile(near[inside:]) + 0.2, near[last] - 0.35)
    ):
        return 0
    step = distances[inside].mean() - _quantile(distances[last])
    return flat + last if step > 0.55 * distances[inside:].mean() else 0


def _is_artificial(lines: Floats, depth: int, level: float, is_8_bit: bool) -> bool:
    """Whether the band is lettered, or is an even black or white."""
    band, texture = lines[:depth], lines[depth + BLURRED_LINES : 2 * len(lines) // 3]
    contrast = np.abs(texture - level).mean()
    marks = np.abs(band - np.median(band, axis=1, keepdims=True))
    if depth >= 8 and (marks[:-BLURRED_LINES] > max(contrast, 48 * is_8_bit)).mean() > 0.004:
        return True
    black, white = (16, 245) if is_8_bit else np.quantile(texture, [0.02, 0.98])
    noise = np.abs(band - level).mean() / contrast
    if level <= black:  # a scanner's black is noisy
        return bool(noise < (0.05 if depth >= 8 else 0.01))
    return bool(level >= white and noise < 0.003 + 0.02 * is_8_bit)
