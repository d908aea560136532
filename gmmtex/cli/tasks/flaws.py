"""The commands' work for a flaw detector."""

from functools import partial
from pathlib import Path

from gmmtex.cli.tasks import Predictor, Request
from gmmtex.cli.tasks.maps import rows_with_skipped
from gmmtex.config.schema import Config
from gmmtex.datasets.surfaces import Surface
from gmmtex.estimators.flaws.model import FlawModel
from gmmtex.experiments.flaws import FlawResults, evaluate_flaws
from gmmtex.report import flaws as report
from gmmtex.runtime.workspace import Workspace


def train(config: Config, work: Workspace, model: Path) -> None:
    good = Surface.of(config.dataset).good(config.demands(), work.n_jobs)
    FlawModel.fit(config, good, work).write(model)


def evaluate(config: Config, work: Workspace, out: Path, title: str) -> None:
    evaluation = evaluate_flaws(config, work)
    report.write_flaw_run(evaluation, out, title, work.n_jobs)
    report.print_flaw_results(evaluation.results, title)


def predictor(model: Path, request: Request) -> Predictor:
    loaded = FlawModel.read(model)
    rows = partial(
        loaded.inspect, then=partial(report.prediction_row, loaded, request.maps), n_jobs=request.n_jobs
    )
    demands = loaded.demands(skip_bad=request.skip_bad)
    return Predictor(report.PREDICTION_COLUMNS, partial(rows_with_skipped, rows, demands))


def show_model(model: Path) -> None:
    report.print_detector(FlawModel.read(model), model)


def show_results(results: Path, title: str) -> None:
    report.print_flaw_results(FlawResults.read(results), title)
