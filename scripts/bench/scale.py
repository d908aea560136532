"""Time and memory at 1,000 and 10,000 images, and a prediction over 100,000 files."""

import pickle
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from gmmtex.estimators.pipeline import LARGEST_CHUNK, Pipeline

from gmmtex.config.files import load_config
from gmmtex.estimators import tasks
from gmmtex.runtime.parallel import single_threaded
from scripts.bench.timing import GMMTEX, Gauge, Row, run_process, seconds_and_gigabytes

CLASSES, SHAPE = 10, (200, 200)


def write_noise_textures(root: Path, count: int, shape: tuple[int, int]) -> Path:
    """Filtered noise; each class has its own grain."""
    rng = np.random.default_rng(count)
    for number in range(count):
        label = number % CLASSES
        noise = rng.standard_normal(shape, np.float32)
        smooth = cv2.GaussianBlur(noise, (0, 0), sigmaX=0.6 + 0.3 * label, sigmaY=0.6 + 0.6 * (label % 3))
        (root / str(label)).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(
            str(root / f"{label}/{number}.jpg"), (128 + 35 * smooth / smooth.std()).clip(0, 255).astype("u1")
        )
    return root


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        sets = {
            count: write_noise_textures(scratch / str(count), count, SHAPE) for count in (100, 1000, 10_000)
        }
        yield from _default_recipe(sets, scratch / "model")
        yield from _papers_recipe(sets, scratch / "model")
        yield from _many_files(scratch)
        yield from _task_size(sets[100])


def _train(images: Path, model: Path, *options: str) -> list[object]:
    return [*GMMTEX, "train", images, "--out", model, "--overwrite", "--no-cache", *options]


def _default_recipe(sets: dict[int, Path], model: Path) -> Iterator[Row]:
    run_process(_train(sets[100], model))
    seconds: dict[str, list[float]] = {"train": [], "predict": []}
    for count in 1000, 10_000:
        for name, command in (
            ("train", _train(sets[count], model)),
            ("predict", [*GMMTEX, "predict", model, sets[count]]),
        ):
            taken, gigabytes = seconds_and_gigabytes(command)
            seconds[name].append(taken)
            yield Gauge(f"`{name}`, default recipe, {count:,} images of 200×200", taken, "s")
            yield Gauge("The same, peak memory", gigabytes, "GB", at_most=4)
    for name, (small, large) in seconds.items():
        yield Gauge(f"`{name}`: time for ten times the images", large / small, "×", at_most=13)


def _papers_recipe(sets: dict[int, Path], model: Path) -> Iterator[Row]:
    run_process(_train(sets[100], model, "--config", "kth"))
    for count in 1000, 10_000:
        predict: list[object] = [*GMMTEX, "predict", model, sets[100]]
        for name, command in (
            ("`train`", _train(sets[count], model, "--config", "kth")),
            ("`predict` 100", predict),
        ):
            taken, gigabytes = seconds_and_gigabytes(command)
            yield Gauge(f"{name}, the paper's recipe, {count:,} training images", taken, "s")
            yield Gauge("The same, peak memory", gigabytes, "GB", at_most=4)


def _many_files(scratch: Path) -> Iterator[Row]:
    """The same thousand small files, named a hundred times."""
    images, model = write_noise_textures(scratch / "small", 1000, (32, 32)), scratch / "model"
    run_process(_train(write_noise_textures(scratch / "few", 50, (32, 32)), model))
    (_, some), (seconds, many) = (
        seconds_and_gigabytes([*GMMTEX, "predict", model, *[images] * n]) for n in (5, 100)
    )
    yield Gauge("`predict` over 100,000 files of 32×32", seconds, "s")
    yield Gauge("The same, peak memory against 5,000 files", many / some, "×", at_most=1.1)


def _task_size(images: Path) -> Iterator[Row]:
    """What a cluster's worker receives, does and returns for one chunk of images."""
    pipeline = Pipeline(load_config(None, {"dataset.path": images}))
    pictures = pipeline.read().pictures
    learned = pipeline.learn(pictures)
    task = partial(
        tasks.fit_and_embed, pipeline.config, learned.anchors, learned.reductions, pictures[:LARGEST_CHUNK]
    )
    with single_threaded():
        result, start = task(), time.perf_counter()
        task()
    work = f"One task of {LARGEST_CHUNK} images of 200×200, all views"
    yield Gauge(f"{work}: time on one core", 1e3 * (time.perf_counter() - start), "ms")
    yield Gauge("The same, sent to the worker", len(pickle.dumps(task)) / 1e6, "MB")
    yield Gauge("The same, returned", len(pickle.dumps(result)) / 1e6, "MB")
