"""Pixels for people to look at."""

import math

import cv2
import numpy as np

from gmmtex.arrays import Bools, Pixels
from gmmtex.images.image import resized
from gmmtex.images.page import Values

THUMBNAIL_SIDE, LONGEST_SIDES = 96, 8 / 3
DIM = 64
LEFT_OUT = np.array([255, 0, 160])


def encode(pixels: Pixels, suffix: str) -> bytes:
    """An image file's content, in 8 bits."""
    bgr = _visible(pixels)[..., ::-1] if pixels.ndim == 3 else pixels
    return cv2.imencode(suffix, bgr if bgr.dtype == np.uint8 else _rounded(bgr))[1].tobytes()


def thumbnail(
    values: Values, counts: Bools | None, shape: tuple[int, int], side: int = THUMBNAIL_SIDE
) -> bytes:
    """A small JPEG in the proportions of `shape`, stretched if deep or dim, and pink where not `counts`."""
    scale = side * min(1 / math.sqrt(math.prod(shape)), LONGEST_SIDES / max(shape))
    size = max(round(shape[1] * scale), 1), max(round(shape[0] * scale), 1)
    small = resized(values, size)
    share = None if counts is None else resized(counts * np.uint8(255), size)[..., None] / 255
    shown = small if share is None or share.max() < 1 else small[share[..., 0] == 1]
    if values.dtype != np.uint8 or shown.max() < DIM:
        low, high = np.percentile(shown, [0.1, 99.9])
        small = ((small - low) * (255 / (high - low or 1))).clip(0, 255)
    if share is not None:
        tint = np.sqrt(1 - share) / 2
        small = (1 - tint) * _visible(np.atleast_3d(small)) + tint * LEFT_OUT
    return encode(small, ".jpg")


def _visible(pixels: Pixels) -> Pixels:
    """Any number of channels as three, each the mean of a third of them."""
    channels = pixels.shape[2]
    if channels <= 3:
        return pixels if channels == 3 else pixels[..., [0, -1, 0]]
    return np.dstack([third.mean(axis=2) for third in np.array_split(pixels, 3, axis=2)])


def _rounded(pixels: Pixels) -> Pixels:
    return np.rint(pixels).clip(0, 255).astype(np.uint8)
