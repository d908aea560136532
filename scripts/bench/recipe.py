"""The default recipe: prediction against DINOv2-small, and a whole evaluation."""

import os
import tempfile
from collections.abc import Iterator
from functools import partial
from unittest import mock

import numpy as np
from gmmtex.estimators.pipeline import Pipeline

from gmmtex.arrays import Pixels
from gmmtex.config.files import load_config
from gmmtex.datasets.download import provide
from gmmtex.estimators.classifier import TextureClassifier
from scripts.bench.timing import GMMTEX, Gauge, Race, Row, seconds_and_gigabytes, side_by_side
from scripts.peers.classifiers import HAS_DINOV2, Describe, dinov2

BATCH, PEER_BATCH = 128, 8


def rows() -> Iterator[Row]:
    network = dinov2() if HAS_DINOV2 else None
    yield from _prediction("kth-tips", 40, (200, 200), network)
    yield from _prediction("uiuc", 20, (480, 640), network)
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, GMMTEX_CACHE=folder):
        command = [
            *GMMTEX,
            "evaluate",
            provide("uiuc"),
            "--train",
            20,
            "--repeats",
            10,
            "--out",
            f"{folder}/out",
        ]
        seconds, gigabytes = seconds_and_gigabytes(command)
    yield Gauge("`evaluate` on all of UIUC, 20 training images, 10 splits", seconds, "s", at_most=120)
    yield Gauge("The same, peak memory", gigabytes, "GB", at_most=2)


def _prediction(name: str, train: int, shape: tuple[int, int], network: Describe | None) -> Iterator[Row]:
    """Both sides get arrays and every core. The peer's time leaves out its linear head."""
    pipeline = Pipeline(load_config(None, {"dataset.name": name, "splits.train": train}))
    collection = pipeline.read()
    split = pipeline.config.splits.draw(collection)[0]
    pixels: list[Pixels] = [picture.pixels() for picture in collection.pictures]
    classifier = TextureClassifier().fit([pixels[i] for i in split.train], collection.labels[split.train])
    images = [pixels[i] for i in split.test if pixels[i].shape == shape]
    for label, counts in ("one image", (1, 1)), ("per image of a batch", (BATCH, PEER_BATCH)):
        work = (
            f"`TextureClassifier.predict`, {shape[1]}×{shape[0]}, {len(split.train)} training images, {label}"
        )
        ours = partial(classifier.predict, images[: counts[0]])
        if network:
            seconds, peer = np.divide(side_by_side(ours, partial(network, images[: counts[1]])), counts)
            yield Race(work, seconds, "DINOv2-small", peer, 10)
        else:
            yield Gauge(
                f"{work} (the peer needs transformers)", 1e3 * side_by_side(ours)[0] / counts[0], "ms"
            )
