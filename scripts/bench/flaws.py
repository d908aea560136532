"""The flaw detector against DINOv2-small, and on images of up to 100 megapixels."""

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
from scripts.bench.scale import large_images
from scripts.bench.timing import Gauge, Race, Row, side_by_side
from scripts.flaws import ours
from scripts.peers.detectors import nearest_patch

SPECK = np.s_[3455:3457, 3454:3459]
"""Ten pixels, where four tiles meet."""


def rows(scratch: Path) -> Iterator[Row]:
    good = [paper(256, seed) for seed in range(20)]
    if find_spec("transformers"):
        methods = partial(ours, None, good[:8]), partial(nearest_patch, "dinov2", good[:8])
        fitted = [method() for method in methods]
        with single_threaded():
            timed = {
                "Training a flaw detector on 8 images": side_by_side(*methods, rounds=1),
                "A heat map": side_by_side(*(partial(inspect, good[8]) for inspect in fitted)),
            }
        for work, (own, theirs) in timed.items():
            shown = work == "A heat map"
            yield Race(f"{work}, 256×256 in colour, one core", own, "DINOv2-small", theirs, 10, shown)
    FlawDetector().fit(good).save(scratch / "model")
    yield from large_images("Finding flaws in", _speckled, scratch)
    mask = np.asarray(cv2.imread(str(scratch / "maps/large_mask.png"), cv2.IMREAD_GRAYSCALE))
    yield Gauge("A ten-pixel flaw there is missed", not mask[SPECK].any(), "", at_most=0, published=False)
    mask[3420:3490, 3420:3490] = 0
    yield Gauge("Flagged pixels elsewhere", int(np.count_nonzero(mask)), "", published=False)


def paper(side: int, seed: int) -> Pixels:
    """A faint real texture under a sensor's noise, in colour."""
    rng = np.random.default_rng(seed)
    start = rng.integers(512)
    grey = np.pad(data.gravel() // 8, (0, side), "reflect")[start : start + side, start : start + side]
    return cv2.applyColorMap(
        120 + grey + rng.integers(12, size=grey.shape, dtype=np.uint8), cv2.COLORMAP_BONE
    )


def _speckled(side: int) -> Pixels:
    image = paper(side, 20)
    image[SPECK] //= 2
    return image
