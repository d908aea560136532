"""A small data set cut from the texture photographs that ship with scikit-image."""

from itertools import product
from pathlib import Path

import cv2
import numpy as np

from gmmtex.arrays import Pixels
from gmmtex.features.regions import quadrants
from gmmtex.images.display import encode

TEXTURES = ("brick", "grass", "gravel")
SIDE = 96
CROPS_PER_AREA = 6
LARGEST_ZOOM = 1.7


def write_demo_set(root: Path) -> None:
    """Write `root/<texture>/<area>/<crop>.png`. Areas are disjoint, so a split by folder shares no pixel."""
    from skimage import data

    rng = np.random.default_rng(0)
    for texture in TEXTURES:
        areas = enumerate(quadrants(getattr(data, texture)()), 1)
        for (number, area), crop in product(areas, range(1, CROPS_PER_AREA + 1)):
            path = root / texture / f"{texture}-area-{number}" / f"{crop}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(encode(_snapshot(area, rng), ".png"))


def _snapshot(area: Pixels, rng: np.random.Generator) -> Pixels:
    """A crop from inside the area, at a random angle, distance and exposure."""
    zoom = LARGEST_ZOOM ** rng.uniform(-1, 1)
    reach = SIDE / zoom / np.sqrt(2)
    centre = rng.uniform(reach, len(area) - reach, size=2)
    transform = cv2.getRotationMatrix2D(tuple(centre), rng.uniform(0, 360), zoom)
    transform[:, 2] = transform[:, 2] + SIDE / 2 - centre
    return cv2.warpAffine(area, transform, (SIDE, SIDE), flags=cv2.INTER_CUBIC) * rng.uniform(0.6, 1.0)
