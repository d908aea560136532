"""Synthetic images with the statistics of photographs, from which the default anchors are learned."""

import cv2
import numpy as np

from gmmtex.arrays import Pixels

IMAGES, SIDE, LEAVES = 12, 160, 500


def dead_leaves(channels: int = 3) -> list[Pixels]:
    """Always the same images: overlapping ellipses of all sizes, with grain, blur, tint and exposure."""
    rng = np.random.default_rng(0)
    return [_image(rng, channels) for _ in range(IMAGES)]


def _image(rng: np.random.Generator, channels: int) -> Pixels:
    leaves = np.zeros((SIDE, SIDE), np.uint16)
    radii = (rng.uniform(2, 6) / np.sqrt(1 - rng.random(LEAVES))).clip(max=SIDE / 4)
    angles = rng.uniform(0, 180) + rng.uniform(5, 90) * rng.normal(size=LEAVES)
    centres, stretch = rng.uniform(0, SIDE, (LEAVES, 2)), rng.uniform(1, 2)
    for leaf, (centre, radius, angle) in enumerate(zip(centres, radii, angles, strict=True)):
        cv2.ellipse(leaves, (centre, (2 * radius * stretch, 2 * radius / stretch), angle), (leaf,), -1)
    shades = rng.normal(size=(LEAVES, 1)) + rng.uniform(0, 0.4) * rng.normal(size=(LEAVES, channels))
    logs = cv2.GaussianBlur(shades[leaves], (0, 0), rng.uniform(0.4, 1.5))
    for sigma in 0.6, 1.5, 4:
        grain = cv2.GaussianBlur(rng.normal(size=leaves.shape), (0, 0), sigma)
        logs += rng.uniform(0, 0.7) * grain[..., None] / grain.std()
    tint = rng.uniform(40, 170) * np.exp(0.15 * rng.normal(size=channels))
    return (tint * np.exp(rng.uniform(0.05, 0.45) * logs)).clip(0, 255).astype(np.uint8)
