"""The flaw detector against DINOv2-small, and on images of up to 100 megapixels."""

import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from skimage import data

from gmmtex import FlawDetector
from gmmtex.arrays import Pixels
from gmmtex.runtime.parallel import single_threaded
from scripts.bench.timing import GMMTEX, Gauge, Race, Row, seconds_and_gigabytes, side_by_side
from scripts.flaws import ours
from scripts.peers.detectors import nearest_patch


def rows() -> Iterator[Row]:
    good = [paper(256, seed) for seed in range(20)]
    if find_spec("transformers"):
        methods = partial(ours, None, good[:8]), partial(nearest_patch, "dinov2", good[:8])
        fitted = [method() for method in methods]
        with single_threaded():
            timed = {
                "Training a flaw detector on 8 images": side_by_side(*methods, rounds=2),
                "A heat map": side_by_side(*(partial(inspect, good[8]) for inspect in fitted)),
            }
        for work, (own, theirs) in timed.items():
            yield Race(f"{work}, 256×256 in colour, one core", own, "DINOv2-small", theirs, 10)
    yield from _large(FlawDetector().fit(good))


def paper(side: int, seed: int) -> Pixels:
    """A faint real texture under a sensor's noise, in colour."""
    rng = np.random.default_rng(seed)
    start = rng.integers(512)
    grey = np.pad(data.gravel() // 8, (0, side), "reflect")[start : start + side, start : start + side]
    return cv2.applyColorMap(
        120 + grey + rng.integers(12, size=grey.shape, dtype=np.uint8), cv2.COLORMAP_BONE
    )


def _large(detector: FlawDetector) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        model, large, maps = (Path(folder, name) for name in ("model", "large.bmp", "maps"))
        detector.save(model)
        seconds = []
        for side in 5000, 10_000:
            image = paper(side, 20)
            image[3135:3137, 3134:3139] //= 2  # ten pixels, where four tiles meet
            cv2.imwrite(str(large), image[..., ::-1])
            taken, gigabytes = seconds_and_gigabytes(
                [*GMMTEX, "predict", model, large, "--maps", maps, "--overwrite"]
            )
            seconds.append(taken)
            yield Gauge(f"`predict --maps`, flaws in {side**2 // 10**6} megapixels in colour", taken, "s")
        yield Gauge("The same, peak memory", gigabytes, "GB", at_most=2)
        yield Gauge("Finding flaws: time for four times the area", seconds[1] / seconds[0], "×", at_most=5)
        mask = np.asarray(cv2.imread(str(maps / "large_mask.png"), cv2.IMREAD_GRAYSCALE))
        found = np.count_nonzero(mask[3135:3137, 3134:3139])
        yield Gauge("Flagged pixels of a ten-pixel flaw in 100 megapixels", found, "", at_least=1)
        mask[3100:3170, 3100:3170] = 0
        yield Gauge("Flagged pixels elsewhere", np.count_nonzero(mask), "")
