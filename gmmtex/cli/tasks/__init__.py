"""The tasks that `--task` names. Each has a module here, which is imported when a command needs it."""

from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, cast

from gmmtex.errors import InputError, suggest

if TYPE_CHECKING:
    from gmmtex.config.schema import Config
    from gmmtex.report.map_files import MapFolder
    from gmmtex.report.tables import Rows
    from gmmtex.runtime.workspace import Workspace

TASKS = {
    "classify": "one sub-folder of images for each class",
    "segment": "images with their masks or scribbles",
    "flaws": "good images to learn from",
}
"""What the folder of each holds."""


class Request(NamedTuple):
    """What `predict` was asked for."""

    maps: "MapFolder | None"
    probabilities: bool
    skip_bad: bool
    n_jobs: int


class Predictor(NamedTuple):
    header: Sequence[str]
    rows: Callable[[Iterable[tuple[str, Path]]], "Rows"]
    """For named files, their rows as the images come. A file that is left out gives a `Skipped`."""


class Task(Protocol):
    def train(self, config: "Config", work: "Workspace", model: Path) -> None:
        """Write the model of the config's folder."""

    def evaluate(self, config: "Config", work: "Workspace", out: Path, title: str) -> None:
        """Fill `out` with results and a report, and print the summary."""

    def predictor(self, model: Path, request: Request) -> Predictor:
        """Load the model."""

    def show_model(self, model: Path) -> None: ...

    def show_results(self, results: Path, title: str) -> None: ...


def task_named(name: str) -> Task:
    if name not in TASKS:
        raise InputError(f"There is no task {name!r}. {suggest(name, TASKS)}")
    return cast(Task, import_module(f"{__name__}.{name}"))


def task_for(folder: Path, asked: str | None) -> Task:
    """The task asked for, or classification. Refuses a folder that is plainly laid out for another."""
    task, plain = task_named(asked or "classify"), _plain_task(folder)
    if plain and asked not in (plain, "classify"):
        advice = "" if asked else f" To classify, give a folder with {TASKS['classify']}."
        raise InputError(f"{folder} seems to hold {TASKS[plain]}. For that, pass --task {plain}.{advice}")
    return task


def _plain_task(folder: Path) -> str | None:
    def sub_folders(parent: Path) -> set[str]:
        return {path.name.lower() for path in parent.glob("[!.]*") if path.is_dir()} - {"results"}

    found = sub_folders(folder)
    if "images" in found and found & {"masks", "scribbles"}:
        return "segment"
    return "flaws" if {"good"} in (found, sub_folders(folder / "train")) else None
