"""Whole commands, as fresh processes."""

import os
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest import mock

from gmmtex.config.files import load_config
from gmmtex.datasets.download import provide
from scripts.bench.scale import write_noise_textures
from scripts.bench.timing import GMMTEX, Gauge, Race, Row, run_process, seconds_and_gigabytes, side_by_side

# pyRiemann imports PyTorch where it finds it, which would slow each of the peer's processes.
HIDDEN_TORCH = "raise ImportError"
PEER = Path(__file__).parents[1] / "peers" / "pipeline.py"


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        (scratch / "torch.py").write_text(HIDDEN_TORCH)
        with mock.patch.dict(os.environ, GMMTEX_CACHE=folder, PYTHONPATH=folder):
            yield from _experiments(scratch)
            yield from _large_images(scratch)
            yield from _other_commands(scratch)
            yield from _start_up(scratch)


def _experiments(scratch: Path) -> Iterator[Row]:
    out = "--out", scratch / "out", "--overwrite"
    for name, target in ("kth", 15), ("uiuc", 2):
        config = load_config(name).resolved()
        dataset, features = config["dataset"], config["features"]
        peer = [
            sys.executable,
            PEER,
            provide(dataset["name"], dataset["classes"]),
            features["patch"],
            features["step"],
        ]
        peer += ["--classes", ",".join(dataset["classes"])]
        peer += ["--side", dataset["resize"][0]] if dataset["resize"] else []
        ours = [*GMMTEX, "run", name, "--no-cache", *out]
        seconds, peer_seconds = side_by_side(partial(run_process, ours), partial(run_process, peer), rounds=2)
        yield Race(
            f"`run configs/{name}.yaml --no-cache`",
            seconds,
            "`scripts/peers/pipeline.py`",
            peer_seconds,
            target,
        )
        yield Gauge("The same, peak memory", seconds_and_gigabytes(ours)[1], "GB", at_most=1)
    with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=str(scratch / "kernels")):
        first = seconds_and_gigabytes([*GMMTEX, "run", "kth", "--no-cache", *out])[0]
    yield Gauge("The first `run configs/kth.yaml`, which compiles", first, "s", at_most=30)
    run_process([*GMMTEX, "table1", "--no-cache", "--starts", "1", "--set", "splits.repeats=1", *out])
    yield Gauge("`table1`, empty cache", seconds_and_gigabytes([*GMMTEX, "table1", *out])[0], "s", at_most=60)
    cached = side_by_side(
        partial(run_process, [*GMMTEX, "run", "kth", "--set", "classifier.neighbours=3", *out])
    )[0]
    yield Gauge("`run configs/kth.yaml` with another classifier, cached", cached, "s")

    large = [*GMMTEX, "run", "kth-all", "--set", "measure.order=matched", "--no-cache", *out, "--jobs"]
    one, two = (seconds_and_gigabytes([*large, jobs])[0] for jobs in (1, 2))
    yield Race("`run configs/kth-all.yaml`, matched order, two cores", two, "one core", one, 1.8)
    default = [*GMMTEX, "evaluate", provide("kth-tips"), "--repeats", 3, "--no-cache", *out, "--jobs"]
    run_process([*default, 2])
    one, two = (seconds_and_gigabytes([*default, jobs])[0] for jobs in (1, 2))
    yield Race("`evaluate` on all of KTH-TIPS, 3 splits, two cores", two, "one core", one, 1.8)


def _large_images(scratch: Path) -> Iterator[Row]:
    images = write_noise_textures(scratch / "large", 100, (960, 1280))
    ours = [*GMMTEX, "run", "umd", "--set", f"dataset.path={images}", "--set", "dataset.classes=null"]
    ours += ["--no-cache", "--out", str(scratch / "out"), "--overwrite"]
    contenders = (
        partial(run_process, command) for command in (ours, [sys.executable, PEER, images, 256, 32])
    )
    seconds, peer_seconds = side_by_side(*contenders, rounds=2)
    work = "`run` with UMD's settings on 100 made images of 1280×960"
    yield Race(work, seconds, "`scripts/peers/pipeline.py`", peer_seconds, 2)


def _other_commands(scratch: Path) -> Iterator[Row]:
    stages = [f"{stage} kth" for stage in ("split", "extract", "fit", "embed", "distances")]
    for words in *stages, "compare kth --vary mixture.components=1,3,5", "demo":
        command = [*GMMTEX, *words.split(), "--no-cache", "--out", scratch / "out", "--overwrite"]
        yield Gauge(f"`{words} --no-cache`", side_by_side(partial(run_process, command), rounds=1)[0], "s")


def _start_up(scratch: Path) -> Iterator[Row]:
    images, model = provide("kth-tips"), scratch / "model"
    train = [*GMMTEX, "train", images, "--out", model, "--no-cache", "--overwrite"]
    yield Gauge("`train` on all of KTH-TIPS", side_by_side(partial(run_process, train), rounds=1)[0], "s")
    image = min(images.glob("cotton/*.png"))
    similar = "similar", model, image, "--out", scratch / "out", "--overwrite"
    for work, arguments, limit in (
        ("`--help`", ["--help"], 0.5),
        ("`predict` on one image, with that model", ["predict", model, image], 1.5),
        ("`similar`, with that model", similar, 1.5),
    ):
        yield Gauge(work, side_by_side(partial(run_process, [*GMMTEX, *arguments]))[0], "s", at_most=limit)
