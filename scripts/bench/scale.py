"""Time and memory on many images, and on very large ones."""

from collections.abc import Callable, Iterator
from pathlib import Path

import cv2

from gmmtex.arrays import Pixels
from scripts.bench.inputs import write_classes
from scripts.bench.timing import GMMTEX, Gauge, Row, seconds_and_gigabytes, sized


def rows(scratch: Path) -> Iterator[Row]:
    seconds = []
    for count in sized((1000, 10_000), (30, 60)):
        images, out = write_classes(scratch / str(count), count, 200), scratch / f"{count}.gmmtex"
        taken, gigabytes = seconds_and_gigabytes([*GMMTEX, "train", images, "--out", out, "--no-cache"])
        seconds.append(taken)
    work = f"`train` on {count:,} images of 200×200"
    yield Gauge(work, taken, "s")
    yield Gauge(f"{work}: peak memory", gigabytes, "GB", at_most=4)
    yield Gauge("Time for ten times the images", taken / seconds[0], "×", at_most=13, published=False)


def large_images(verb: str, image_of: Callable[[int], Pixels], scratch: Path) -> Iterator[Row]:
    """`predict --maps` by `scratch/model` on square images, which leaves the largest's in `scratch/maps`."""
    predict = [*GMMTEX, "predict", scratch / "model", scratch / "large.bmp", "--maps", scratch / "maps"]
    seconds = []
    for side in sized((2500, 10_000), (150, 600)):
        cv2.imwrite(str(scratch / "large.bmp"), image_of(side)[..., ::-1])
        taken, gigabytes = seconds_and_gigabytes([*predict, "--overwrite"])
        seconds.append(taken)
    work = f"{verb} {side**2 / 1e6:g} megapixels in colour, with `--maps`"
    yield Gauge(work, taken, "s")
    yield Gauge(f"{work}: peak memory", gigabytes, "GB", at_most=2)
    yield Gauge("Time for 16 times the area", taken / seconds[0], "×", at_most=20, published=False)
