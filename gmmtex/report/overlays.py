"""Label images and heat maps drawn over the image that they describe."""

import cv2
import numpy as np

from gmmtex.arrays import Bools, Floats, Indices, Pixels
from gmmtex.images.display import LEFT_OUT

LONGEST_SIDE = 4096
"""An overlay is for looking at, so a larger image is shrunk."""
FLAGGED, TRUTH = (255, 255, 255), (0, 230, 255)
"""The outlines of what was flagged and of what a mask marks."""
DISTINCT = ["e69f00", "56b4e9", "009e73", "f0e442", "0072b2", "d55e00", "cc79a7"]
"""Okabe and Ito's colours, which colour-blind readers can tell apart."""


def class_colours(count: int) -> Pixels:
    """A colour for each class, (count, 3)."""
    further = np.array([[(step * 69) % 180, 255 - 50 * (step % 3), 230] for step in range(count)], np.uint8)
    first = np.frombuffer(bytes.fromhex("".join(DISTINCT)), np.uint8).reshape(-1, 3)
    return np.concatenate([first, cv2.cvtColor(further[None], cv2.COLOR_HSV2RGB)[0]])[:count]


def label_overlay(pixels: Pixels, labels: Indices, colours: Pixels, side: int = LONGEST_SIDE) -> Pixels:
    """RGB: each pixel tinted with `colours[label]`, fully so along borders. Negative labels get no tint."""
    picture = _backdrop(pixels, side)
    rows, columns = (
        np.arange(new) * old // new for new, old in zip(picture.shape, labels.shape, strict=False)
    )
    shown = labels.take(rows, axis=0).take(columns, axis=1)
    is_border = cv2.morphologyEx(shown.astype(np.int16), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    opacity = np.where(is_border, np.float32(1), np.float32(0.35)) * (shown >= 0)
    return cv2.blendLinear(colours.take(shown, axis=0), picture, opacity, 1 - opacity)


def heat_overlay(
    pixels: Pixels, heat: Floats, threshold: float, truth: Bools | None = None, side: int = LONGEST_SIDE
) -> Pixels:
    """RGB: a tint that begins at half the threshold, and outlines round what passes it and round `truth`."""
    picture = _backdrop(pixels, side)
    share = _peaks(heat, picture.shape) / np.float32(threshold)
    shades = cv2.applyColorMap((170 * np.clip(share, 0, 1.5)).astype(np.uint8), cv2.COLORMAP_INFERNO)
    opacity = np.clip(share - np.float32(0.5), 0, 0.45)
    picture = cv2.blendLinear(cv2.cvtColor(shades, cv2.COLOR_BGR2RGB), picture, opacity, 1 - opacity)
    if truth is not None:
        _outline(picture, _peaks(truth.astype(np.uint8), picture.shape) > 0, TRUTH)
    _outline(picture, share > 1, FLAGGED)
    return picture


def with_gaps(overlay: Pixels, valid: Bools | None) -> Pixels:
    """Pink where the image has no data. The prepared pixels there are stand-ins, and look like texture."""
    if valid is not None:
        overlay[_peaks((~valid).view(np.uint8), overlay.shape) > 0] = LEFT_OUT
    return overlay


def _backdrop(pixels: Pixels, side: int) -> Pixels:
    """The image in RGB, at most `side` long, and brightened if it is dim."""
    zoom = min(1, side / max(pixels.shape[:2]))
    size = [max(1, round(length * zoom)) for length in pixels.shape[1::-1]]
    planes = np.atleast_3d(pixels)
    planes = planes if planes.shape[2] == 3 else planes.mean(axis=2, dtype=np.float32)
    small = np.atleast_3d(cv2.resize(planes, size, interpolation=cv2.INTER_AREA))
    stretched = (small * np.float32(255 / max(float(small.max()), 1))).clip(0, 255).astype(np.uint8)
    return np.ascontiguousarray(np.broadcast_to(stretched, (*small.shape[:2], 3)))


def _peaks(values: Pixels, shape: tuple[int, ...]) -> Pixels:
    """Shrunk to `shape` by the highest value of each cell, so that a small flaw stays in sight."""
    for axis in (1, 0):
        starts = np.arange(shape[axis]) * values.shape[axis] // shape[axis]
        values = np.maximum.reduceat(values, starts, axis=axis)
    return values


def _outline(picture: Pixels, region: Bools, colour: tuple[int, int, int]) -> None:
    width = 2 * (1 + max(region.shape) // 1500) + 1
    picture[cv2.dilate(region.astype(np.uint8), np.ones((width, width), np.uint8)) > region] = colour
