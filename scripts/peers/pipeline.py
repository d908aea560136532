"""The paper's experiment as a careful user would assemble it today: the baseline for speed and accuracy.

OpenCV for filters and box sums, scikit-learn for EM, pyRiemann for distances (block by block,
its fastest use here), joblib on every core, each pair computed once for all splits.

usage: python scripts/peers/pipeline.py FOLDER PATCH STEP [--side N] [--classes a,b,c]
needs: numpy opencv-python-headless scikit-learn pyriemann joblib
"""

import argparse
import json
import time
import warnings
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from pyriemann.geometry.distance import pairwise_distance
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import StratifiedShuffleSplit

COMPONENTS, NEIGHBOURS, REPEATS = 5, 5, 20

Array = NDArray[Any]


def descriptors(region: Array, patch: int, step: int) -> Array:
    """Upper triangles of the patches' 5 x 5 covariances: (patches, 15)."""
    orders = (1, 0), (0, 1), (2, 0), (0, 2)
    maps = [region] + [np.abs(cv2.Sobel(region, cv2.CV_64F, dx, dy, ksize=3)) for dx, dy in orders]
    y, x = np.meshgrid(*(np.arange(0, size - patch + 1, step) for size in region.shape), indexing="ij")

    def box_sums(values: Array) -> Array:
        s = cv2.integral(values)
        return (s[y + patch, x + patch] - s[y, x + patch] - s[y + patch, x] + s[y, x]).ravel()

    sums, m = [box_sums(f) for f in maps], patch * patch
    pairs = zip(*np.triu_indices(5), strict=True)
    return np.stack([(box_sums(maps[i] * maps[j]) - sums[i] * sums[j] / m) / (m - 1) for i, j in pairs], 1)


def mixtures(path: Path, patch: int, step: int, side: int | None) -> list[tuple[Array, Array, Array]]:
    """One (weights, means, covariances) per quadrant, components sorted by their first mean coordinate."""
    image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    assert image is not None
    if side:
        image = cv2.resize(image, (side, side), interpolation=cv2.INTER_LINEAR)
    h, w = image.shape[0] // 2, image.shape[1] // 2
    fitted = []
    for top, left in (0, 0), (0, w), (h, 0), (h, w):
        points = descriptors(image[top : top + h, left : left + w].astype(float), patch, step)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            em = GaussianMixture(COMPONENTS, reg_covar=1e-6, random_state=0).fit(points)
        order = np.argsort(em.means_[:, 0])
        fitted.append((em.weights_[order], em.means_[order], em.covariances_[order]))
    return fitted


def embed(weights: Array, means: Array, covariances: Array) -> Array:
    """The diagonal blocks of the embedding: (K, n + 1, n + 1)."""
    lifted = np.concatenate([means, np.ones((len(weights), 1))], axis=1)
    blocks = weights[:, None, None] * lifted[:, :, None] * lifted[:, None, :]
    blocks[:, :-1, :-1] += covariances
    return blocks


def squared_distances(blocks: Array) -> Array:
    """All pairs of one block position; NaN where pyRiemann breaks down."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return pairwise_distance(blocks, metric="riemann", squared=True)


def accuracy(distances: Array, labels: Array, train: Array, test: Array) -> float:
    train_regions, test_regions = ((4 * part[:, None] + np.arange(4)).ravel() for part in (train, test))
    nearest = np.argpartition(distances[np.ix_(test_regions, train_regions)], NEIGHBOURS, axis=1)[
        :, :NEIGHBOURS
    ]
    one_hot = np.eye(labels.max() + 1)
    region_votes = one_hot[labels[train_regions[nearest] // 4]].sum(1).argmax(1)
    return (one_hot[region_votes.reshape(-1, 4)].sum(1).argmax(1) == labels[test]).mean()


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("patch", type=int)
    parser.add_argument("step", type=int)
    parser.add_argument("--side", type=int)
    parser.add_argument("--classes", type=lambda names: names.split(","))
    args = parser.parse_args()
    classes = args.classes or sorted(p.name for p in args.folder.iterdir())
    paths = [p for name in classes for p in sorted((args.folder / name).iterdir())]
    labels = np.array([classes.index(p.parent.name) for p in paths])

    with Parallel(n_jobs=-1) as parallel:
        start = time.perf_counter()
        fitted = parallel(delayed(mixtures)(p, args.patch, args.step, args.side) for p in paths)
        blocks = np.array([embed(*mixture) for image in fitted for mixture in image])
        modelled = time.perf_counter()
        distances = np.sqrt(
            sum(parallel(delayed(squared_distances)(blocks[:, k]) for k in range(COMPONENTS)))
        )
        measured = time.perf_counter()

    broken = np.isnan(distances)
    distances[broken] = np.inf
    splits = StratifiedShuffleSplit(REPEATS, train_size=0.8, random_state=0).split(labels, labels)
    scores = [accuracy(distances, labels, train, test) for train, test in splits]
    seconds = {"mixtures": modelled - start, "distances": measured - modelled}
    print(
        json.dumps(
            {"mean": np.mean(scores), "sd": np.std(scores), "nan_share": broken.mean(), "seconds": seconds}
        )
    )


if __name__ == "__main__":
    main()
