"""The segmenter against its peers on one mosaic, and on images of up to 100 megapixels."""

import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from gmmtex import TextureSegmenter
from gmmtex.datasets.mosaics import mosaic
from gmmtex.runtime.parallel import single_threaded
from scripts.bench.timing import GMMTEX, Gauge, Race, Row, seconds_and_gigabytes, side_by_side
from scripts.peers.segmenters import dinov2, forest
from scripts.segmentation import ours


def rows() -> Iterator[Row]:
    quarters = np.array([mosaic(seed) for seed in range(4)])
    grey, _, strokes = (np.block([[a, b], [c, d]]) for a, b, c, d in quarters.swapaxes(0, 1))
    image = cv2.applyColorMap(grey, cv2.COLORMAP_BONE)
    peers = {"scikit-image's forest": forest} | (
        {"DINOv2-small": dinov2} if find_spec("transformers") else {}
    )
    methods = [partial(method, [image], [strokes]) for method in (partial(ours, None), *peers.values())]
    fitted = [method() for method in methods]
    with single_threaded():
        timed = {
            "Training a segmenter on strokes": side_by_side(*methods, rounds=2),
            "Segmenting": side_by_side(*(partial(segment, image) for segment in fitted), rounds=2),
        }
    for work, (own, *theirs) in timed.items():
        for peer, seconds in zip(peers, theirs, strict=True):
            yield Race(f"{work}, 512×512 in colour, one core", own, peer, seconds, 10)
    yield from _large(TextureSegmenter().fit([image], [strokes]), image)


def _large(segmenter: TextureSegmenter, image: np.ndarray) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        model, large, maps = (Path(folder, name) for name in ("model", "large.jpg", "maps"))
        segmenter.save(model)
        seconds = []
        for side in 5000, 10_000:
            cv2.imwrite(str(large), np.tile(image[..., ::-1], (20, 20, 1))[:side, :side])
            taken, gigabytes = seconds_and_gigabytes(
                [*GMMTEX, "predict", model, large, "--maps", maps, "--overwrite"]
            )
            seconds.append(taken)
            yield Gauge(f"`predict --maps`, segmenting {side**2 // 10**6} megapixels in colour", taken, "s")
        yield Gauge("The same, peak memory", gigabytes, "GB", at_most=2)
        yield Gauge("Segmenting: time for four times the area", seconds[1] / seconds[0], "×", at_most=5)
