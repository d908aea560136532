"""Black corners: what a round field of view, a turned scan or a map's edge leaves around the texture."""

import cv2
import numpy as np

from gmmtex.arrays import Bools
from gmmtex.images.levels import sample_of
from gmmtex.images.page import Values

BLACK = 3  # grey levels, which allow for JPEG
SMALLEST, LARGEST = 0.004, 0.6  # shares of the image
RIM = 2


def outside_black_corners(values: Values) -> Bools | None:
    """False in the corners that are black, if they have plain shapes and hard edges, as shadows do not."""
    black = BLACK if values.dtype == np.uint8 else 0
    height, width = values.shape[:2]
    corners = np.abs(values[:: max(height - 1, 1), :: max(width - 1, 1)])
    if corners.min() > black or min(height, width) < 16 or corners.reshape(4, -1).max(axis=1).min() > black:
        return None
    strength = np.abs(values) if values.ndim == 2 else np.abs(values).max(axis=2)
    is_black = strength <= black
    valid = _without_corners(is_black)
    if not SMALLEST < 1 - valid.mean() < LARGEST:
        return None
    kernel = np.ones((2 * RIM + 1,) * 2, np.uint8)
    inner = cv2.erode(valid.view(np.uint8), kernel)
    rim = strength[(inner > cv2.erode(inner, kernel[:3, :3]))]
    texture = sample_of(strength, 128)[sample_of(inner, 128) > 0]
    # Pores and binary patterns are black elsewhere too.
    if not rim.size or not texture.size or np.ptp(texture) == 0 or (texture <= black).mean() > 0.03:
        return None
    if np.median(rim) < max(0.6 * np.median(texture), 8 * black) or not _is_plain(valid):
        return None
    return valid if strength[~valid].max() == 0 else inner > 0


def _without_corners(is_black: Bools) -> Bools:
    """The largest area that remains without the black that reaches a corner; so lettering goes too."""
    marks, (height, width) = is_black.astype(np.uint8), is_black.shape
    for corner in (0, 0), (width - 1, 0), (0, height - 1), (width - 1, height - 1):
        if marks[corner[::-1]] == 1:
            cv2.floodFill(marks, None, corner, (2,))
    valid = np.zeros_like(marks)
    if outlines := _outlines(marks != 2):
        cv2.drawContours(valid, [max(outlines, key=cv2.contourArea)], 0, (1,), cv2.FILLED)
    return valid.view(bool)


def _is_plain(valid: Bools) -> bool:
    """Whether the texture is convex, or each corner is, to within a pixel or so along its outline."""
    return any(
        all(
            cv2.contourArea(hull := cv2.convexHull(outline)) - cv2.contourArea(outline)
            <= 0.75 * cv2.arcLength(hull, closed=True)
            for outline in _outlines(area)
        )
        for area in (valid, ~valid)
    )


def _outlines(area: Bools) -> list[Values]:
    return list(cv2.findContours(area.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])
