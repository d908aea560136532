"""Folders of images to time commands on."""

from pathlib import Path

import cv2
import numpy as np

from gmmtex.arrays import Pixels
from gmmtex.datasets.download import provide
from gmmtex.datasets.flawed import with_flaw
from gmmtex.datasets.mosaics import cells, pieced
from scripts.bench.timing import sized

CLASSES = 10


def public_set(name: str, scratch: Path) -> Path:
    """A whole public set; for a quick run, a few of its images."""
    whole, few = provide(name), scratch / name
    if sized(True, False):
        return whole
    for folder in sorted(path for path in whole.iterdir() if path.is_dir())[:3]:
        (few / folder.name).mkdir(parents=True, exist_ok=True)
        for image in sorted(folder.iterdir())[:6]:
            (few / folder.name / image.name).write_bytes(image.read_bytes())
    return few


def noise_texture(label: int, side: int, rng: np.random.Generator) -> Pixels:
    """Filtered noise; each label has its own grain."""
    noise = rng.standard_normal((side, side), np.float32)
    smooth = cv2.GaussianBlur(noise, (0, 0), sigmaX=0.6 + 0.3 * label, sigmaY=0.6 + 0.6 * (label % 3))
    return (128 + 35 * smooth / smooth.std()).clip(0, 255).astype(np.uint8)


def write_classes(root: Path, count: int, side: int) -> Path:
    rng = np.random.default_rng(count)
    for number in range(count):
        _write(root / f"{number % CLASSES}/{number}.jpg", noise_texture(number % CLASSES, side, rng))
    return root


def write_masked(root: Path, count: int, side: int) -> Path:
    """Mosaics of three textures, with their masks."""
    rng = np.random.default_rng(count)
    for number in range(count):
        truth = cells((side, side), rng.integers(side, size=(6, 2))) % 3
        layers = [noise_texture(2 * label, side, rng) for label in range(3)]
        _write(root / f"images/{number}.png", pieced(layers, truth))
        _write(root / f"masks/{number}.png", truth.astype(np.uint8))
    return root


def write_inspected(root: Path, count: int, side: int) -> Path:
    """So many good images to train on, and half as many each of good and scratched ones to test."""
    rng = np.random.default_rng(count)
    for number in range(count):
        _write(root / f"train/good/{number}.png", noise_texture(2, side, rng))
    for number in range(count // 2):
        scratched, mask = with_flaw(noise_texture(2, side, rng), "scratch", rng)
        _write(root / f"test/good/{number}.png", noise_texture(2, side, rng))
        _write(root / f"test/scratch/{number}.png", scratched)
        _write(root / f"ground_truth/scratch/{number}_mask.png", mask * np.uint8(255))
    return root


def _write(path: Path, pixels: Pixels) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), pixels)
