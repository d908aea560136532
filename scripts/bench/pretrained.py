"""The config `pretrained`: what prediction costs beyond the bare network."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from gmmtex.estimators.classifier import TextureClassifier
from scripts.bench.timing import Gauge, Row, side_by_side
from scripts.peers.classifiers import HAS_DINOV2, dinov2
from scripts.published import read_set

TRAIN, BATCH = 50, 16


def rows() -> Iterator[Row]:
    """Both sides get arrays and every core. The model must have kept the whole network."""
    if not HAS_DINOV2:
        return
    data = read_set("kth-tips")
    chosen = np.flatnonzero([picture.shape == (200, 200) for picture in data.pictures])[: TRAIN + BATCH]
    images = [picture.pixels() for picture in data.select(chosen)]
    classifier = TextureClassifier("pretrained").fit(images[:TRAIN], data.labels[chosen[:TRAIN]])
    assert {"class-token", "mean-token", "tokens-3"} & set(classifier.model_.encoder.views)
    for count in 1, BATCH:
        batch = images[TRAIN : TRAIN + count]
        ours, bare = side_by_side(partial(classifier.predict, batch), partial(dinov2(), batch))
        yield Gauge(
            f"`pretrained`: `predict` on {count} of 200×200, over bare DINOv2-small", ours / bare, "×", 1.2
        )
