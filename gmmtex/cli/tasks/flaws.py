"""The commands' work for a flaw detector."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from gmmtex.config.schema import Config
from gmmtex.datasets.surfaces import Surface
from gmmtex.estimators.flaw_model import FlawModel
from gmmtex.experiments.flaws import FlawResults, evaluate_flaws
from gmmtex.report import flaws as report
from gmmtex.report.map_files import MapFolder
from gmmtex.report.tables import Rows
from gmmtex.runtime.workspace import Workspace


def train(config: Config, work: Workspace, model: Path) -> None:
    good = Surface.of(config.dataset).good(config.demands(), work.n_jobs)
    FlawModel.fit(config, good, work.n_jobs).write(model)


def evaluate(config: Config, work: Workspace, out: Path, title: str) -> None:
    evaluation = evaluate_flaws(config, work.n_jobs)
    report.write_flaw_run(evaluation, out, title, work.n_jobs)
    report.print_flaw_results(evaluation.results, title)


def predict(
    model: Path, named: Iterable[tuple[str, Path]], maps: MapFolder | None, jobs: int, skip_bad: bool
) -> tuple[Sequence[str], Rows]:
    loaded = FlawModel.read(model)
    row_of = partial(report.prediction_row, loaded, maps)
    return report.PREDICTION_COLUMNS, loaded.inspect(loaded.pictures(named, skip_bad=skip_bad), row_of, jobs)


def show_model(model: Path) -> None:
    report.print_detector(FlawModel.read(model), model)


def show_results(results: Path, title: str) -> None:
    report.print_flaw_results(FlawResults.read(results), title)
