"""The segmenter against its peers on one mosaic, and on images of up to 100 megapixels."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from gmmtex import TextureSegmenter
from gmmtex.datasets.mosaics import mosaic
from gmmtex.runtime.parallel import single_threaded
from scripts.bench.scale import large_images
from scripts.bench.timing import Race, Row, side_by_side, sized
from scripts.peers.segmenters import dinov2, forest
from scripts.segmentation import METHODS, Method


def rows(scratch: Path) -> Iterator[Row]:
    quarters = np.array([mosaic(seed) for seed in range(4)])
    grey, _, strokes = (np.block([[a, b], [c, d]]) for a, b, c, d in quarters.swapaxes(0, 1))
    step = sized(1, 4)
    image, strokes = cv2.applyColorMap(grey[::step, ::step], cv2.COLORMAP_BONE), strokes[::step, ::step]
    peers: dict[str, Method] = {"scikit-image's forest": forest}
    if find_spec("transformers"):
        peers["DINOv2-small"] = dinov2
    methods = [partial(method, [image], [strokes], 0) for method in (METHODS["default"][0], *peers.values())]
    fitted = [method() for method in methods]
    with single_threaded():
        timed = {
            "Training a segmenter on strokes": side_by_side(*methods, rounds=1),
            "Segmenting": side_by_side(*(partial(segment, image) for segment in fitted), rounds=2),
        }
    for work, (own, *theirs) in timed.items():
        for peer, seconds in zip(peers, theirs, strict=True):
            shown = work == "Segmenting"
            yield Race(f"{work}, 512×512 in colour, one core", own, peer, seconds, 10, published=shown)
    TextureSegmenter().fit([image], [strokes]).save(scratch / "model")
    yield from large_images("Segmenting", lambda side: np.tile(image, (20, 20, 1))[:side, :side], scratch)
