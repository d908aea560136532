"""What a user would pick instead for segmenting. Each learns from RGB images and labels, 0 for unlabelled."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from gmmtex.arrays import Floats, Indices, Pixels
from scripts.peers.networks import tokens

Segment = Callable[[Pixels], Indices]


def forest(images: Sequence[Pixels], labels: Sequence[Indices], seed: int = 0) -> Segment:
    """scikit-image's trainable segmentation, the recipe of ilastik and Weka, with blurred probabilities."""
    channels = 1 if all(np.array_equal(image[..., 0], image[..., 1]) for image in images) else 3

    def describe(image: Pixels) -> Floats:
        found = multiscale_basic_features(image[..., :channels], sigma_min=1, sigma_max=16, channel_axis=-1)
        return found.reshape(-1, found.shape[2])

    rng, x, y = np.random.default_rng(seed), [], []
    for image, label in zip(images, labels, strict=True):
        some = rng.permutation(np.flatnonzero(label))[: 40_000 // len(images)]
        x.append(describe(image)[some])
        y.append(label.ravel()[some])
    trees = RandomForestClassifier(50, max_depth=14, random_state=seed).fit(
        np.concatenate(x), np.concatenate(y)
    )

    def segment(image: Pixels) -> Indices:
        odds = trees.predict_proba(describe(image)).astype(np.float32).reshape(*image.shape[:2], -1)
        return trees.classes_[cv2.GaussianBlur(odds, (0, 0), 4).argmax(-1)]

    return segment


def dinov2(images: Sequence[Pixels], labels: Sequence[Indices], seed: int = 0) -> Segment:
    """A linear head on DINOv2-small's patch tokens, as napari-convpaint can be set up."""
    rng, x, y = np.random.default_rng(seed), [], []
    for image, label in zip(images, labels, strict=True):
        grid, some = tokens(image), rng.permutation(np.flatnonzero(label))[: 12_000 // len(images)]
        rows, columns = np.unravel_index(some, label.shape)
        x.append(grid[rows * len(grid) // len(label), columns * grid.shape[1] // label.shape[1]])
        y.append(label[rows, columns])
    head = LogisticRegression(C=10, max_iter=300).fit(np.concatenate(x), np.concatenate(y))

    def segment(image: Pixels) -> Indices:
        grid = tokens(image)
        odds = head.predict_proba(grid.reshape(-1, grid.shape[2])).reshape(*grid.shape[:2], -1)
        return head.classes_[cv2.resize(odds.astype(np.float32), image.shape[1::-1]).argmax(-1)]

    return segment
