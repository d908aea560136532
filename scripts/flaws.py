"""The flaw detector against its peers: `python -m scripts.flaws FOLDER [--methods ...] [--alarms]`.

FOLDER holds the two sets that docs/flaws.md describes. Only the rows that are run are replaced.
"""

import argparse
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import gmmtex
from gmmtex.arrays import Bools, Floats, Pixels
from gmmtex.datasets.flawed import flawed_set
from scripts.peers.detectors import Inspect, nearest_patch
from scripts.published import replace_row

TABLE, ALARMS = Path("results/published/flaws.csv"), Path("results/published/false-alarms.csv")
SETS = {"piped": (8, 2), "magnetic-tile": (16, 3)}
"""How many good images are learned from, and one in how many test images is used."""
HEADER = ("set", "method", "seeds", "image AUROC %", "pixel AUROC %", "training s", "prediction s")
CAPTION = """Made by `python -m scripts.flaws`; [the guide](../../docs/flaws.md#accuracy) has the method.
Figures are means over a set's surfaces, ± their standard deviation over seeds. Times are CPU seconds on one
thread, for one surface's training and for one image's prediction."""

TRAININGS = {"piped": [(1, 0), (4, 0), (8, 0), (8, 2), (32, 0)], "magnetic-tile": [(16, 0), (761, 0)]}
"""Numbers of good training images, and of flawed ones among them."""
ALARMS_HEADER = ("set", "trained on", "promised", "false alarms", "missed flaws")
ALARMS_CAPTION = """Made by `python -m scripts.flaws --alarms`: the default recipe, asked for 5% false alarms.
Counts are over all of a set's test images. The rate is promised where there are enough separate specimens."""


class Surface(NamedTuple):
    good: list[Pixels]
    tests: list[Pixels]
    masks: list[Bools]
    is_flawed: Bools


def ours(config: str | None, images: Sequence[Pixels], seed: int = 0) -> Inspect:
    detector = gmmtex.FlawDetector(config, random_state=seed, n_jobs=1).fit(images)

    def inspect(image: Pixels) -> tuple[float, Floats]:
        [heat] = detector.heat_maps([image])
        return float(heat.max()), heat

    return inspect


Method = Callable[[Sequence[Pixels], int], Inspect]
METHODS: dict[str, tuple[Method, int]] = {
    "anomalydino": (partial(nearest_patch, "dinov2"), 1),
    "patchcore": (partial(nearest_patch, "resnet50"), 1),
    "default": (partial(ours, None), 3),
    "pretrained": (partial(ours, "pretrained"), 1),
}
"""Each with its number of seeds. The slow ones run once."""


def surfaces(folder: Path, shots: int, every: int) -> Iterator[Surface]:
    def read(path: Path) -> Pixels:
        return np.asarray(Image.open(path).convert("RGB"))

    for root in sorted(path.parent for path in folder.glob("**/train")):
        good, paths = sorted(root.glob("train/good/*")), sorted(root.glob("test/*/*"))[::every]
        tests, masks = list(map(read, paths)), []
        for path, image in zip(paths, tests, strict=True):
            mask = next(root.glob(f"ground_truth/{path.parent.name}/{path.stem}_mask.*"), None)
            masks.append(read(mask)[..., 0] > 127 if mask else np.zeros(image.shape[:2], bool))
        is_flawed = np.array([path.parent.name != "good" for path in paths])
        yield Surface([read(good[i * len(good) // shots]) for i in range(shots)], tests, masks, is_flawed)


def measure(method: Method, surface: Surface, seed: int) -> list[float]:
    """Image and pixel AUROC in %, and the seconds of training and of one prediction."""
    start = time.process_time()
    inspect = method(surface.good, seed)
    trained = time.process_time()
    scores, heats = zip(*map(inspect, surface.tests), strict=True)
    seconds = [trained - start, (time.process_time() - trained) / len(scores)]
    truth, heat = (np.concatenate([a[::2, ::2] for a in side], axis=None) for side in (surface.masks, heats))
    return [100 * roc_auc_score(surface.is_flawed, scores), 100 * roc_auc_score(truth, heat), *seconds]


def row(folder: Path, name: str) -> list[str]:
    method, seeds = METHODS[name]
    warm_up = [np.dstack([image] * 3) for image in flawed_set(n_good=4)[0]]
    method(warm_up, 0)(warm_up[0])  # loading and compiling are not timed
    with threadpool_limits(1):
        found = surfaces(folder, *SETS[folder.name])
        runs = np.mean([[measure(method, one, seed) for seed in range(seeds)] for one in found], axis=0)
    shares = [f"{own.mean():.1f}" + (f" ± {own.std(ddof=1):.1f}" if seeds > 1 else "") for own in runs.T[:2]]
    return [folder.name, name, str(seeds), *shares, *(f"{own.mean():.3g}" for own in runs.T[2:])]


def alarms_row(folder: Path, n_good: int, n_flawed: int) -> list[str]:
    """The flawed training images are taken from the test images, evenly, and are not tested."""
    flagged, is_flawed, promised = [], [], []
    for surface in surfaces(folder, n_good, 1):
        flawed = np.flatnonzero(surface.is_flawed)
        taken = flawed[np.arange(n_flawed) * len(flawed) // max(n_flawed, 1)]
        rest = np.delete(np.arange(len(surface.tests)), taken)
        detector = gmmtex.FlawDetector(n_jobs=1).fit(surface.good + [surface.tests[i] for i in taken])
        flagged += list(detector.predict([surface.tests[i] for i in rest]) == -1)
        is_flawed += list(surface.is_flawed[rest])
        promised.append(detector.model_.is_rate_promised)
    wrong, truth = np.not_equal(flagged, is_flawed), np.array(is_flawed)
    counts = [f"{own.sum()} of {len(own)} ({own.mean():.1%})" for own in (wrong[~truth], wrong[truth])]
    trained = f"{n_good} good" + (f" and {n_flawed} flawed" if n_flawed else "")
    return [folder.name, trained, "yes" if all(promised) else "no", *counts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--alarms", action="store_true", help="measure the threshold instead")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    logging.disable(logging.WARNING)
    if arguments.alarms:
        for name in SETS:
            for counts in TRAININGS[name]:
                replace_row(
                    ALARMS, ALARMS_CAPTION, ALARMS_HEADER, alarms_row(arguments.folder / name, *counts)
                )
        return
    for name, method in product(SETS, arguments.methods):
        replace_row(
            TABLE, CAPTION, HEADER, row(arguments.folder / name, method), list(product(SETS, METHODS))
        )


if __name__ == "__main__":
    main()
