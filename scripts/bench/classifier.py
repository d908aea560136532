"""The default recipe against DINOv2-small with a linear head. Both sides have every core."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from gmmtex import TextureClassifier
from scripts.bench.inputs import public_set
from scripts.bench.timing import (
    GMMTEX,
    Gauge,
    Race,
    Row,
    run_process,
    seconds_and_gigabytes,
    side_by_side,
    sized,
)
from scripts.peers.classifiers import dinov2


def rows(scratch: Path) -> Iterator[Row]:
    images, train, model = public_set("uiuc", scratch), sized(20, 3), scratch / "model"
    paths = [path for folder in sorted(images.glob("*/")) for path in sorted(folder.iterdir())[:train]]
    classifier = TextureClassifier().fit(paths, [path.parent.name for path in paths])
    classifier.save(model)

    command = [*GMMTEX, "evaluate", images, "--train", train, "--repeats", 10, "--no-cache", "--overwrite"]
    seconds, gigabytes = min(seconds_and_gigabytes([*command, "--out", scratch / "out"]) for _ in range(2))
    peer_seconds = run_process([sys.executable, "-m", "scripts.peers.evaluate", images, train])
    work = f"`evaluate` on UIUC, {train} training images per class, 10 splits"
    yield Race(work, seconds, "DINOv2-small and a linear head", peer_seconds, 10)
    yield Gauge(f"{work}: peak memory", gigabytes, "GB", at_most=2)

    image = max(paths[0].parent.iterdir())
    arrays = [np.asarray(cv2.imread(str(image), cv2.IMREAD_GRAYSCALE))]
    seconds, peer_seconds = side_by_side(partial(classifier.predict, arrays), partial(dinov2(), arrays))
    yield Race("`TextureClassifier.predict`, one 640×480 array", seconds, "DINOv2-small", peer_seconds, 10)
    [seconds] = side_by_side(partial(run_process, [*GMMTEX, "predict", model, image]))
    yield Gauge("`predict` on one image, as a whole command", seconds, "s", at_most=1.5)
