"""The default recipe and the paper's, on the demo set."""

from collections.abc import Iterator
from pathlib import Path

from gmmtex.config.files import load_config
from gmmtex.datasets.demo import write_demo_set
from gmmtex.experiments.evaluation import Evaluation, evaluate
from gmmtex.runtime.cache import Cache
from gmmtex.runtime.workspace import Workspace

SPLITS = {"train": 0.25, "repeats": 10}
SMALL_PATCHES = {"features.patch": 16, "features.step": 3}


def demo_runs(folder: Path, *, n_jobs: int | None, cache: Cache) -> Iterator[tuple[str, Path, Evaluation]]:
    """Write the demo set to `folder/images`, and give each recipe's title, place and evaluation."""
    write_demo_set(images := folder / "images")
    shared = {"dataset": {"path": images, "groups": "folder"}, "splits": SPLITS}
    for title, place, config in (
        ("Demo, default recipe", folder, load_config(None, shared)),
        ("Demo, the paper's recipe", folder / "paper", load_config("kth", shared | SMALL_PATCHES)),
    ):
        yield title, place, evaluate(config, work=Workspace(n_jobs, cache))
