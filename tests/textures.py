"""Small folders of textures, and what tests read from a run."""

import csv
import json
import sys

import cv2
import numpy as np

GMMTEX = [sys.executable, "-m", "gmmtex"]
CLASSES = ["blobs", "grain", "streaks"]
PAPER_CONFIG = """\
dataset: {path: textures}
regions: quadrants
features: {kind: sobel-covariance, patch: 12, step: 2}
mixture: {fit: em, components: 2}
measure: {kind: spd, order: sorted}
classifier: {kind: knn, neighbours: 5}
splits: {train: 0.5, repeats: 3, seed: 0}
"""


def texture(kind, seed, shape=(64, 64)):
    widths = {"blobs": (2.5, 2.5), "grain": (0.6, 0.6), "streaks": (6, 0.7)}[kind]
    noise = np.random.default_rng([seed, CLASSES.index(kind)]).normal(size=shape)
    smooth = cv2.GaussianBlur(noise, (0, 0), sigmaX=widths[0], sigmaY=widths[1])
    return (128 + 35 * smooth / smooth.std()).clip(0, 255).astype(np.uint8)


def write_textures(root, per_class=6, shape=(64, 64)):
    for kind in CLASSES:
        (root / kind).mkdir(parents=True)
        for seed in range(per_class):
            cv2.imwrite(str(root / kind / f"{seed}.png"), texture(kind, seed, shape))
    return root


def mislabel(root):
    """Put a stranger into a class, so that a run has mistakes to show."""
    cv2.imwrite(str(root / "blobs" / "stranger.png"), texture("grain", 99))


def results_in(folder):
    return json.loads((folder / "results.json").read_text(encoding="utf-8"))


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
