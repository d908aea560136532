"""The commands' work for a classifier."""

from functools import partial
from pathlib import Path

from gmmtex.cli.tasks import Predictor, Request
from gmmtex.config.schema import Config
from gmmtex.errors import InputError
from gmmtex.estimators.classify import model as classifier
from gmmtex.estimators.classify.stored import read_model, write_model
from gmmtex.estimators.rehearsal import compiling_ahead
from gmmtex.experiments.results import Results
from gmmtex.report.model import PREDICTION_COLUMNS, prediction_rows, print_model
from gmmtex.report.summary import print_results
from gmmtex.runtime.workspace import Workspace


def train(config: Config, work: Workspace, model: Path) -> None:
    training = config.dataset.read(config.demands(), work.n_jobs).for_training()
    with compiling_ahead(config, n_jobs=work.n_jobs):
        write_model(classifier.train(config, training, work), model)


def evaluate(config: Config, work: Workspace, out: Path, title: str) -> None:
    from gmmtex.runner import run_config  # the other commands start sooner without it

    print_results({title: run_config(config, work, out, title)})


def predictor(model: Path, request: Request) -> Predictor:
    if request.maps:
        remedy = "Leave out --maps, or train with --task segment or --task flaws."
        raise InputError(f"{model} is a classifier, which makes no maps. {remedy}")
    loaded = read_model(model, examples=False)
    predict = partial(
        loaded.predict, demands=loaded.demands(skip_bad=request.skip_bad), n_jobs=request.n_jobs
    )
    chances = [f"probability_{name}" for name in loaded.classes] if request.probabilities else []
    return Predictor(
        [*PREDICTION_COLUMNS, *chances],
        lambda named: prediction_rows(loaded, predict(named), request.probabilities),
    )


def show_model(model: Path) -> None:
    print_model(read_model(model, examples=False), model)


def show_results(results: Path, title: str) -> None:
    print_results({title: Results.read(results)})
