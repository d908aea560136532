"""Good and flawed crops of the texture photographs that ship with scikit-image."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from gmmtex.arrays import Bools, Pixels

SIDE = 96
KINDS = ("good", "good", "good", "good", "spot", "scratch", "smear", "patch")


def flawed_set(
    texture: str = "brick", n_good: int = 12, kinds: Sequence[str] = KINDS, seed: int = 0
) -> tuple[list[Pixels], list[Pixels], list[Bools]]:
    """Good crops to learn from, a test crop of each of `kinds`, and their masks. No two of the 25 overlap."""
    from skimage import data

    rng, photograph = np.random.default_rng(seed), getattr(data, texture)()
    starts = range(0, len(photograph) - SIDE, SIDE)
    crops = rng.permutation([photograph[y : y + SIDE, x : x + SIDE] for y in starts for x in starts])
    pairs = [with_flaw(crop, kind, rng) for crop, kind in zip(crops[n_good:], kinds, strict=False)]
    return list(crops[:n_good]), [image for image, _ in pairs], [mask for _, mask in pairs]


def with_flaw(image: Pixels, kind: str, rng: np.random.Generator) -> tuple[Pixels, Bools]:
    """A grey image with a dark spot, a bright scratch, a smear or a patch of weave; and where that is."""
    (height, width), mask = image.shape, np.zeros(image.shape, np.uint8)
    if kind == "good":
        return image, mask > 0
    x, y = rng.integers(24, [width - 24, height - 24]).tolist()
    if kind == "scratch":
        cv2.line(mask, (x - 20, y - 14), (x + 20, y + 14), 1, 2)
    else:
        cv2.circle(mask, (x, y), 5 if kind == "spot" else 16, 1, cv2.FILLED)
    grey = image.astype(np.float32)
    flaws = {
        "spot": 0.1 * grey,
        "scratch": 250,
        "smear": cv2.GaussianBlur(grey, (0, 0), 4),
        "patch": grey.mean() + 40 * np.sin(np.add.outer(np.arange(height), np.arange(width))),
    }
    opacity = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.7)
    return (grey + opacity * (flaws[kind] - grey)).clip(0, 255).astype(np.uint8), mask > 0


def write_flawed_set(root: Path, texture: str = "brick") -> None:
    """Write a set in MVTec AD's layout."""
    from PIL import Image

    good, tests, masks = flawed_set(texture)
    files = {f"train/good/{number}.png": image for number, image in enumerate(good)}
    for number, (kind, image, mask) in enumerate(zip(KINDS, tests, masks, strict=True)):
        files[f"test/{kind}/{number}.png"] = image
        if mask.any():
            files[f"ground_truth/{kind}/{number}_mask.png"] = mask * np.uint8(255)
    for name, pixels in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(root / name)
