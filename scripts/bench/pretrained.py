"""The config `pretrained`: what prediction costs beyond the bare network."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from gmmtex.estimators.classify.estimator import TextureClassifier
from scripts.bench.timing import Gauge, Row, side_by_side, sized
from scripts.peers.classifiers import HAS_DINOV2, dinov2
from scripts.published import read_set

TRAIN, BATCH = 50, 16


def rows(scratch: Path) -> Iterator[Row]:
    """Both sides get arrays and every core. The model must have kept the whole network."""
    if not HAS_DINOV2:
        return
    data = read_set("kth-tips")
    chosen = np.flatnonzero([picture.shape == (200, 200) for picture in data.pictures])[: TRAIN + BATCH]
    images = [picture.pixels() for picture in data.select(chosen)]
    classifier = TextureClassifier("pretrained").fit(images[:TRAIN], data.labels[chosen[:TRAIN]])
    assert {"class-token", "mean-token", "tokens-3"} & set(classifier.model_.encoder.views)
    for count in 1, sized(BATCH, 2):
        batch = images[TRAIN : TRAIN + count]
        ours, bare = side_by_side(partial(classifier.predict, batch), partial(dinov2(), batch), rounds=2)
        work = f"`pretrained`: `predict` on {count} of 200×200, as a multiple of bare DINOv2-small's time"
        yield Gauge(work, ours / bare, "×", at_most=1.2, published=count > 1)
