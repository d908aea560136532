"""The segmenter against its peers: `python -m scripts.segmentation FOLDER [--methods ...] [--sets ...]`.

FOLDER holds the four sets that docs/segment.md describes. Only the rows that are run are replaced.
"""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image
from sklearn.metrics import jaccard_score
from threadpoolctl import threadpool_limits

import gmmtex
from gmmtex.arrays import Indices, Pixels
from gmmtex.datasets.mosaics import mosaic
from scripts.peers.segmenters import Segment, dinov2, forest
from scripts.published import replace_row

TABLE = Path("results/published/segmentation.csv")
SETS = ("prague-colour", "prague-grey", "uhcs", "nasa-super")
HEADER = ("set", "method", "seeds", "pixel accuracy %", "mean IoU %", "training s", "prediction s")
CAPTION = """Made by `python -m scripts.segmentation`; [the guide](../../docs/segment.md) has the method.
Figures are means over a set's tasks, ± their standard deviation over seeds. Times are CPU seconds on one
thread, for one task's training and for one image's prediction."""


class Task(NamedTuple):
    images: Sequence[Pixels]
    labels: Sequence[Indices]
    tests: Sequence[Pixels]
    truths: Sequence[Indices]


def ours(config: str | None, images: Sequence[Pixels], labels: Sequence[Indices], seed: int = 0) -> Segment:
    segmenter = gmmtex.TextureSegmenter(config, random_state=seed, n_jobs=1).fit(images, labels)
    return lambda image: segmenter.predict([image])[0]


Method = Callable[[Sequence[Pixels], Sequence[Indices], int], Segment]
METHODS: dict[str, tuple[Method, int]] = {
    "forest": (forest, 1),
    "dinov2": (dinov2, 1),
    "default": (partial(ours, None), 3),
    "pretrained": (partial(ours, "pretrained"), 1),
}
"""Each with its number of seeds. The slow ones run once."""


def strokes(truth: Indices) -> Indices:
    """One stroke for each class, 5 pixels wide and up to 120 long, well inside its region."""
    rng, drawn = np.random.default_rng(0), np.zeros(truth.shape, np.uint8)
    for label in np.unique(truth):
        depth = cv2.distanceTransform(np.pad(truth == label, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
        y, x = map(int, np.unravel_index(depth.argmax(), depth.shape))
        angle = rng.uniform(0, np.pi)
        dx, dy = round(60 * np.cos(angle)), round(60 * np.sin(angle))
        line = cv2.line(np.zeros_like(drawn), (x - dx, y - dy), (x + dx, y + dy), 1, 5)
        drawn[(line > 0) & (depth >= min(10, depth.max() / 2))] = label
    return drawn


def tasks(folder: Path) -> Iterator[Task]:
    def read(path: Path) -> Pixels:
        return np.asarray(Image.open(path).convert("RGB"))

    paths = sorted((folder / "images").iterdir())
    images = list(map(read, paths))
    truths = [np.asarray(Image.open(folder / "masks" / f"{path.stem}.png")) + 1 for path in paths]
    if folder.name == "prague-grey":
        for path, image, truth in zip(paths, images, truths, strict=True):
            examples = {
                int(example.stem) + 1: read(example)
                for example in sorted((folder / "train" / path.stem).iterdir())
            }
            labels = [np.full(example.shape[:2], label, np.uint8) for label, example in examples.items()]
            yield Task(list(examples.values()), labels, [image], [truth])
    elif folder.name == "prague-colour":
        for image, truth in zip(images[::4], truths[::4], strict=True):
            yield Task([image], [strokes(truth)], [image], [truth])
    else:
        others = [i for i in range(len(paths)) if i % 4]
        yield Task(images[::4], truths[::4], [images[i] for i in others], [truths[i] for i in others])


def measure(method: Method, task: Task, seed: int) -> list[float]:
    """Pixel accuracy and mean IoU in %, and the seconds of training and of one prediction."""
    start = time.process_time()
    segment = method(task.images, task.labels, seed)
    trained = time.process_time()
    predicted = [segment(image) for image in task.tests]
    seconds = [trained - start, (time.process_time() - trained) / len(task.tests)]
    found, truth = (np.concatenate(side, axis=None) for side in (predicted, task.truths))
    iou = jaccard_score(truth, found, labels=np.unique(truth), average="macro")
    return [100 * np.mean(found == truth), 100 * iou, *seconds]


def row(folder: Path, name: str) -> list[str]:
    (method, seeds), (image, _, drawn) = METHODS[name], mosaic()
    warm_up = Task([np.dstack([image] * 3)], [drawn], [np.dstack([image] * 3)], [drawn])
    measure(method, warm_up, 0)  # loading and compiling are not timed
    with threadpool_limits(1):
        runs = np.mean(
            [[measure(method, task, seed) for seed in range(seeds)] for task in tasks(folder)], axis=0
        )
    shares = [f"{own.mean():.1f}" + (f" ± {own.std(ddof=1):.1f}" if seeds > 1 else "") for own in runs.T[:2]]
    return [folder.name, name, str(seeds), *shares, *(f"{own.mean():.3g}" for own in runs.T[2:])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    for name, method in product(arguments.sets, arguments.methods):
        replace_row(
            TABLE, CAPTION, HEADER, row(arguments.folder / name, method), list(product(SETS, METHODS))
        )


if __name__ == "__main__":
    main()
