"""The commands' work for a classifier."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from gmmtex.config.schema import Config
from gmmtex.errors import InputError
from gmmtex.estimators import model as classifier
from gmmtex.estimators.stored_model import read_model, write_model
from gmmtex.experiments.results import Results
from gmmtex.report.map_files import MapFolder
from gmmtex.report.model import PREDICTION_COLUMNS, prediction_rows, print_model
from gmmtex.report.summary import print_results
from gmmtex.report.tables import Rows
from gmmtex.runner import run_config
from gmmtex.runtime.workspace import Workspace


def train(config: Config, work: Workspace, model: Path) -> None:
    training = config.dataset.read(config.demands(), work.n_jobs).for_training()
    write_model(classifier.train(config, training, work), model)


def evaluate(config: Config, work: Workspace, out: Path, title: str) -> None:
    print_results({title: run_config(config, work, out, title)})


def predict(
    model: Path, named: Iterable[classifier.Named], maps: MapFolder | None, jobs: int, skip_bad: bool
) -> tuple[Sequence[str], Rows]:
    if maps:
        remedy = "Leave out --maps, or train with --task segment or --task flaws."
        raise InputError(f"{model} is a classifier, which makes no maps. {remedy}")
    loaded = read_model(model, examples=False)
    return PREDICTION_COLUMNS, prediction_rows(loaded, loaded.predict(named, jobs, skip_bad=skip_bad))


def show_model(model: Path) -> None:
    print_model(read_model(model, examples=False), model)


def show_results(results: Path, title: str) -> None:
    print_results({title: Results.read(results)})
