"""Mosaics of textures, whose labels are known because they were pieced together."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from gmmtex.arrays import Indices, Pixels

TEXTURES = ("brick", "grass", "gravel")
"""Photographs that ship with scikit-image, 512×512."""


class Mosaic(NamedTuple):
    image: Pixels
    truth: Indices
    """Each pixel's texture, counted from 1."""
    strokes: Indices
    """The truth under one stroke in each region, and 0 elsewhere."""


def cells(shape: Sequence[int], centres: Pixels) -> Indices:
    """For each pixel, the nearest of the centres, which are (row, column)."""
    rows, columns = (np.arange(0, side, 2, dtype=np.float32) for side in shape[:2])
    nearest, least = np.zeros((len(rows), len(columns)), np.uint8), np.float32(np.inf)
    for cell, (row, column) in enumerate(centres.astype(np.float32)):
        squares = np.square(rows - row)[:, None] + np.square(columns - column)
        nearest[squares < least] = cell
        least = np.minimum(least, squares)
    return nearest.repeat(2, axis=0).repeat(2, axis=1)[: shape[0], : shape[1]]


def pieced(layers: Sequence[Pixels], choice: Indices) -> Pixels:
    """Each pixel from the layer that `choice` names."""
    found = layers[0].copy()
    for index, layer in enumerate(layers[1:], 1):
        cv2.copyTo(layer, (choice == index).view(np.uint8), found)
    return found


def mosaic(seed: int = 0) -> Mosaic:
    """Four regions of `TEXTURES`, 256×256, in grey. The seeds 0 to 3 share no pixel of the photographs."""
    from skimage import data

    rng, (top, left) = np.random.default_rng(seed), 256 * np.array(divmod(seed % 4, 2))
    centres = np.array(list(product((64, 192), repeat=2))) + rng.integers(-30, 31, (4, 2))
    textures = rng.permutation(np.arange(seed, seed + 4) % len(TEXTURES)).astype(np.uint8)
    truth = textures[cells((256, 256), centres)]
    image = pieced([getattr(data, name)()[top : top + 256, left : left + 256] for name in TEXTURES], truth)
    drawn = np.zeros_like(truth)
    for centre, angle in zip(centres[:, ::-1], rng.uniform(0, np.pi, 4), strict=True):
        reach = np.rint(28 * np.array([np.cos(angle), np.sin(angle)])).astype(int)
        cv2.line(drawn, (centre - reach).tolist(), (centre + reach).tolist(), 1, 5)
    return Mosaic(image, truth + 1, (truth + 1) * drawn)


def write_mosaics(root: Path, count: int = 4) -> None:
    """Write a folder for `--task segment`: `images/` and `scribbles/`."""
    from PIL import Image

    for seed in range(count):
        made = mosaic(seed)
        for folder, values in ("images", made.image), ("scribbles", made.strokes):
            (root / folder).mkdir(parents=True, exist_ok=True)
            Image.fromarray(values).save(root / folder / f"mosaic-{seed + 1}.png")
