"""What a user with a folder of textures would pick instead: LBP or DINOv2-small, with a linear head."""

from collections.abc import Callable
from importlib.util import find_spec

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from gmmtex.arrays import Floats, Pixels

Describe = Callable[[list[Pixels]], Floats]
"""One vector for each grey 8-bit image."""

HAS_DINOV2 = all(map(find_spec, ("torch", "transformers")))


def linear_head() -> Pipeline:
    return make_pipeline(StandardScaler(), LogisticRegression(C=10, max_iter=2000))


def lbp() -> Describe:
    """Roots of the histograms of uniform local binary patterns at three radii."""
    from skimage.feature import local_binary_pattern

    def histogram(image: Pixels, radius: int) -> Floats:
        codes = local_binary_pattern(image, 8 * radius, radius, "uniform").astype(int)
        return np.sqrt(np.bincount(codes.ravel(), minlength=8 * radius + 2) / codes.size)

    return lambda images: np.array([np.concatenate([histogram(i, r) for r in (1, 2, 3)]) for i in images])


def dinov2() -> Describe:
    """The class token, with the shorter side at 224 pixels. Images of one call must have one size."""
    import torch
    from transformers import AutoModel

    model = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    mean, sd = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)[:, :, None, None]

    def prepare(image: Pixels) -> Floats:
        size = [round(side * 224 / min(image.shape) / 14) * 14 for side in image.shape[::-1]]
        return (cv2.resize(image, size, interpolation=cv2.INTER_AREA).astype(np.float32) / 255 - mean) / sd

    def describe(images: list[Pixels]) -> Floats:
        with torch.inference_mode():
            return model(torch.from_numpy(np.stack(list(map(prepare, images))))).pooler_output.numpy()

    return describe
