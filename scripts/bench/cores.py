"""Two cores against one for each task's commands, and two dask workers against one, on loopback."""

from collections.abc import Iterator
from pathlib import Path

from distributed import LocalCluster

from scripts.bench.inputs import public_set, write_inspected, write_masked
from scripts.bench.timing import GMMTEX, Race, Row, run_process, sized

TARGET = 1.7


def rows(scratch: Path) -> Iterator[Row]:
    images, side = public_set("uiuc", scratch), sized(768, 128)
    masked = write_masked(scratch / "masked", sized(12, 4), side)
    inspected = write_inspected(scratch / "inspected", sized(32, 6), side)
    tasks = {
        "classify": ("UIUC", images, [images], ["--train", 0.5, "--repeats", 10]),
        "segment": (
            f"12 mosaics of {side}×{side}",
            masked,
            [masked / "images"] * sized(5, 1),
            ["--repeats", 2],
        ),
        "flaws": (f"32 good images of {side}×{side}", inspected, [inspected / "test"] * sized(3, 1), []),
    }
    for task, (name, folder, new, protocol) in tasks.items():
        model, shared = scratch / f"{task}.gmmtex", [folder, "--task", task, "--no-cache", "--overwrite"]
        commands: dict[str, list[object]] = {
            "train": [*shared, "--out", model],
            "evaluate": [*shared, *protocol, "--out", scratch / "out"],
            "predict": [model, *new],
        }
        for command, arguments in commands.items():
            seconds = [
                run_process([*GMMTEX, command, *arguments, "--jobs", jobs])
                for jobs in sized((1, 2) * 2, (1, 2))
            ]
            one, two = min(seconds[::2]), min(seconds[1::2])
            yield Race(
                f"`{command}`, {task}, {name}, two cores",
                two,
                "one core",
                one,
                TARGET,
                task == "classify" or command == "predict",
            )
    yield _on_workers(scratch / "classify.gmmtex", images)


def _on_workers(model: Path, images: Path) -> Race:
    seconds = []
    with LocalCluster(
        n_workers=0,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        predict = [*GMMTEX, "predict", model, "--scheduler", cluster.scheduler_address]
        for workers in 1, 2:
            cluster.scale(workers)
            cluster.wait_for_workers(workers)
            run_process([*predict, *sorted(images.glob("*/"))[:3]])  # each worker loads its kernels
            seconds.append(run_process([*predict, images]))
    return Race(
        "`predict --scheduler`, UIUC, two workers of one thread", seconds[1], "one worker", seconds[0], TARGET
    )
