"""All three tasks on bundled textures, and the paper's method beside the default."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gmmtex.arrays import Floats, Indices, Pixels
from gmmtex.config.files import load_config
from gmmtex.datasets.demo import write_demo_set
from gmmtex.datasets.flawed import flawed_set, write_flawed_set
from gmmtex.datasets.mosaics import Mosaic, mosaic, write_mosaics
from gmmtex.estimators.rehearsal import compiling_ahead
from gmmtex.experiments.evaluation import Evaluation, evaluate
from gmmtex.runtime.cache import Cache
from gmmtex.runtime.workspace import Workspace

SPLITS = {"train": 0.25, "repeats": 10}
SMALL_PATCHES = {"features.patch": 16, "features.step": 3}
FLAWS = ("good", "scratch", "patch")


class Inspected(NamedTuple):
    kind: str
    image: Pixels
    heat: Floats


@dataclass(frozen=True)
class Demo:
    default: Evaluation
    paper: Evaluation
    mosaic: Mosaic
    segmented: Indices
    n_good: int
    inspected: list[Inspected]
    threshold: float

    @property
    def pixel_accuracy(self) -> float:
        """Away from the strokes."""
        return float(np.mean((self.segmented == self.mosaic.truth)[self.mosaic.strokes == 0]))


def run_demo(folder: Path, n_jobs: int | None, cache: Cache) -> Demo:
    """Also writes a folder for each task, `images`, `mosaics` and `surface`, to try the commands on."""
    write_demo_set(folder / "images")
    shared = {"dataset": {"path": folder / "images", "groups": "folder"}, "splits": SPLITS}
    recipes = load_config(None, shared), load_config("kth", shared | SMALL_PATCHES)
    with compiling_ahead(*recipes, n_jobs=n_jobs):
        default = evaluate(recipes[0], work=Workspace(n_jobs, cache))
        # Only now, or a spare core would wait for them. The estimators load scikit-learn.
        from gmmtex.estimators.flaws.estimator import FlawDetector
        from gmmtex.estimators.segment.estimator import TextureSegmenter

        write_mosaics(folder / "mosaics")
        write_flawed_set(folder / "surface")
        pieced = mosaic()
        [segmented] = (
            TextureSegmenter(n_jobs=n_jobs).fit([pieced.image], [pieced.strokes]).predict([pieced.image])
        )
        good, tests, _ = flawed_set(n_good=25 - len(FLAWS), kinds=FLAWS)
        detector = FlawDetector(n_jobs=n_jobs).fit(good)
        inspected = list(map(Inspected, FLAWS, tests, detector.heat_maps(tests)))
        # Last, when a spare core has compiled its kernels.
        paper = evaluate(recipes[1], default.collection, Workspace(n_jobs, cache))
    return Demo(default, paper, pieced, segmented, len(good), inspected, detector.threshold_)
