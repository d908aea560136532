"""Values that no surface gave: codes for missing data, and the hot and dead pixels of a sensor."""

import math

import numpy as np

from gmmtex.arrays import Bools, Indices
from gmmtex.images.levels import sample_of
from gmmtex.images.page import Values, both

Places = tuple[Indices, ...]
"""Rows and columns."""

NOWHERE: Places = (np.empty(0, int),) * 2
FEW = 16
MARGIN = 1.0  # how far a hot pixel lies beyond all texture, in units of the texture's range
LEAST_MARGIN = 48  # and in grey levels, in an image of integers
NEIGHBOURS = np.array([(row, column) for row in (-1, 0, 1) for column in (-1, 0, 1) if row or column]).T


def without_codes(values: Values, valid: Bools | None) -> Bools | None:
    """`valid`, less the pixels that hold a code for "no data", such as −9999, or 65535 in 12-bit data."""
    for _ in range(3):  # a mosaic may use several
        known = values if valid is None else values[valid]
        for end in known.min(), known.max():
            if _is_code(float(end), known) and not _are_specks(holes := _holding(values, end)):
                valid = both(valid, ~holes)
                break
        else:
            break
        if valid is not None and not valid.any():
            break
    return valid


def _holding(values: Values, code: float) -> Bools:
    return np.asarray(np.atleast_3d(values == code).any(axis=2))


def _are_specks(holes: Bools) -> bool:
    """Whether they are so few and so far apart that they can be repaired as hot pixels."""
    touching = np.count_nonzero(holes[1:] & holes[:-1]) + np.count_nonzero(holes[:, 1:] & holes[:, :-1])
    return int(np.count_nonzero(holes)) <= FEW and not touching


def _is_code(value: float, known: Values) -> bool:
    """Whether an extreme value repeats, and stands far apart from others that are a texture without it."""
    if 0 <= value < 999 or np.count_nonzero(known == value) < 2:
        return False
    rest = known[known != value]
    sample = np.sort(rest[:: len(rest) // 4096 | 1]).astype(float)
    if len(np.unique(sample)) < 8:
        return False
    low, high = sample[len(sample) // 500], sample[-1 - len(sample) // 500]
    gap = (value - high) if value > high else (low - value)
    # A small area at the top of the scale is more likely a flaw or a highlight.
    factor = 3.5 if len(rest) < 0.98 * known.size else 12
    is_far = abs(value) > factor * max(-low, high) or (value < 0 and gap > (high - low) / 2)
    # A real peak has slopes.
    between = np.count_nonzero(np.abs(rest - value) < 0.75 * gap)
    return bool(is_far and between <= 8)


def repair_hot_pixels(values: Values) -> tuple[Values, Places]:
    """The image with its hot and dead pixels replaced by their neighbours' median, and where they were.

    They are few, far outside the range of all other pixels, and alone or in pairs. A lens blurs a real speck
    over its neighbours, so that stays.
    """
    if values.dtype == np.uint8 and not _has_outliers(values):
        return values, NOWHERE
    height, width = values.shape[:2]
    most = FEW + height * width // 2000
    repaired, places = values, set[tuple[int, int]]()
    for channel in range(math.prod(values.shape[2:]) if height * width > 16 * most else 0):
        plane = np.atleast_3d(values)[..., channel]
        sample = np.sort(sample_of(plane, 64), axis=None)
        spared = FEW + len(sample) // 500
        low, high = float(sample[spared]), float(sample[-1 - spared])
        margin = max(MARGIN * (high - low), LEAST_MARGIN if values.dtype.kind == "u" else 0)
        if low == high or (low - margin <= float(plane.min()) and float(plane.max()) <= high + margin):
            continue
        outside = (plane < np.float64(low - margin)) | (plane > np.float64(high + margin))
        if np.count_nonzero(outside) > most:
            continue
        rows, columns = np.nonzero(outside)
        near_rows = height - 1 - abs(height - 1 - abs(rows[:, None] + NEIGHBOURS[0]))
        near_columns = width - 1 - abs(width - 1 - abs(columns[:, None] + NEIGHBOURS[1]))
        around = plane[near_rows, near_columns].astype(float)
        medians = np.median(around, axis=1)
        excess = (around - medians[:, None]) / (plane[rows, columns] - medians + 1e-300)[:, None]
        alone = np.count_nonzero(excess > 0.3, axis=1) <= 1
        rest = plane[~outside]
        beyond = np.maximum(plane[outside] - float(rest.max()), float(rest.min()) - plane[outside])
        # Glints come in all strengths, and among many real specks the smallest are real too.
        if alone.mean() >= 0.5 and beyond[alone].max() > float(rest.max()) - float(rest.min()):
            repaired = values.copy() if repaired is values else repaired
            np.atleast_3d(repaired)[rows[alone], columns[alone], channel] = medians[alone]
            places.update(zip(rows[alone].tolist(), columns[alone].tolist(), strict=True))
    return repaired, tuple(np.array(sorted(places)).T) if places else NOWHERE


def _has_outliers(values: Values) -> bool:
    """Whether an 8-bit image may hold a hot pixel. This settles most images at a glance."""
    sample = np.sort(sample_of(values, 16).reshape(-1, math.prod(values.shape[2:])), axis=0, kind="stable")
    spared = min(2, len(sample) // 2)
    ranges = list(zip(sample[spared].tolist(), sample[-1 - spared].tolist(), strict=True))

    def reaches_beyond(least: int, most: int) -> bool:
        return any(max(lo - least, most - hi) > max(MARGIN * (hi - lo), LEAST_MARGIN) for lo, hi in ranges)

    return reaches_beyond(0, 255) and reaches_beyond(int(values.min()), int(values.max()))
