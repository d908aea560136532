"""What a user would pick instead for finding flaws. Each learns from good RGB images."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from gmmtex.arrays import Floats, Pixels
from scripts.peers.networks import tokens

Inspect = Callable[[Pixels], tuple[float, Floats]]
"""An image's score and its heat map."""


def nearest_patch(name: str, images: Sequence[Pixels], seed: int = 0) -> Inspect:
    """The distance to the nearest good patch: AnomalyDINO without rotations, PatchCore without a coreset."""
    short, long = sorted(images[0].shape[:2])
    zoom = max(1, 224 / short) if long < 700 else 448 / short
    grids = (tokens(image, name, zoom) for image in images)
    bank = np.concatenate([grid.reshape(-1, grid.shape[2]) for grid in grids])

    def inspect(image: Pixels) -> tuple[float, Floats]:
        grid = tokens(image, name, zoom)
        far = 1 - (grid.reshape(-1, grid.shape[2]) @ bank.T).max(axis=1)
        score = np.sort(far)[-max(1, len(far) // 100) :].mean() if name == "dinov2" else far.max()
        heat = cv2.resize(far.reshape(grid.shape[:2]), image.shape[1::-1])
        return float(score), cv2.GaussianBlur(heat, (0, 0), 4 / zoom)

    return inspect
