"""What a user with a folder of textures would pick instead: LBP or DINOv2-small, with a plain head."""

from collections.abc import Callable

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import euclidean_distances
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler, normalize

from gmmtex.arrays import Floats, Indices, Pixels
from gmmtex.features.grey import to_grey
from gmmtex.features.network import load_network
from gmmtex.runtime.weights import has_pretrained_extra

Describe = Callable[[list[Pixels]], Floats]
"""One vector for each 8-bit image."""

HAS_DINOV2 = has_pretrained_extra()


def linear_head() -> Pipeline:
    return make_pipeline(StandardScaler(), LogisticRegression(C=10, max_iter=2000))


def tuned_kernel_ridge(candidates: list[Floats], labels: Indices, train: Indices, test: Indices) -> Indices:
    """Predictions from the vectors, width and ridge with the least leave-one-out error on `train`."""
    targets = np.eye(labels.max() + 1)[labels[train]]
    targets -= targets.mean(axis=0)
    least, predicted = np.inf, labels[:0]
    for vectors in candidates:
        squared = euclidean_distances(vectors, vectors[train], squared=True).astype(float)
        for width in 0.5, 2, 8:
            kernel = np.exp(-squared / (width * squared[train].mean()))
            values, basis = np.linalg.eigh(kernel[train])
            for ridge in 1e-4, 1e-3, 1e-2, 0.1, 1:
                duals = basis @ (basis.T @ targets / (values + ridge)[:, None])
                error = np.square(duals / (np.square(basis) @ (1 / (values + ridge)))[:, None]).sum()
                if error < least:
                    least, predicted = error, (kernel[test] @ duals).argmax(axis=1)
    return predicted


def lbp() -> Describe:
    """Roots of the histograms of uniform local binary patterns at three radii."""
    from skimage.feature import local_binary_pattern

    def histogram(image: Pixels, radius: int) -> Floats:
        codes = local_binary_pattern(
            np.rint(to_grey(image)).astype(np.uint8), 8 * radius, radius, "uniform"
        ).astype(int)
        return np.sqrt(np.bincount(codes.ravel(), minlength=8 * radius + 2) / codes.size)

    return lambda images: np.array([np.concatenate([histogram(i, r) for r in (1, 2, 3)]) for i in images])


def dinov2_tokens() -> Describe:
    """The class token and the mean of the others, each of length 1, from the whole image at about 224×224."""
    network = load_network()

    def describe(images: list[Pixels]) -> Floats:
        found = network.tokens(images, 224)
        parts = [t.summary for t in found], [t.maps[0].mean(axis=(0, 1)) for t in found]
        return np.hstack([normalize(part) for part in parts])

    return describe


def dinov2() -> Describe:
    """The bare network, for timing: the class token of grey images of one size, 224 pixels high or wide."""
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
