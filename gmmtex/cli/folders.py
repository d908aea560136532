"""Commands for people with a folder of images."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from gmmtex.cli.options import Jobs, Model, NoCache, Out, Overwrite, Scheduler, Set, SkipBad
from gmmtex.cli.tasks import TASKS, task_for
from gmmtex.errors import InputError

if TYPE_CHECKING:
    from gmmtex.config.schema import Config

app = Typer()

Folder = Annotated[Path, Argument(metavar="FOLDER", help="Class folders of images, or what --task needs.")]
TaskOption = Annotated[
    str | None, Option("--task", metavar="|".join(TASKS), help="What to learn. Default: classify.")
]
ConfigOption = Annotated[
    str | None, Option("--config", metavar="FILE", help="A config, in place of the default recipe.")
]
FalseAlarms = Annotated[
    str | None,
    Option(metavar="0.05|5%", help="With --task flaws, the share of good images that may be flagged."),
]
Groups = Annotated[
    str | None,
    Option(
        metavar="RULE",
        help="Keep together each sub-folder (folder), names that share a pattern's (group), or a column "
        "of --labels. Copies and repeated shots always stay together, except with none.",
    ),
]
Labels = Annotated[
    Path | None,
    Option(metavar="CSV", exists=True, dir_okay=False, help="A table of path, label and, optionally, group."),
]


@app.command()
def demo(out: Out = None, jobs: Jobs = -1, no_cache: NoCache = False, overwrite: Overwrite = False) -> None:
    """Show in one page what gmmtex does. Needs no network."""
    import shlex

    from gmmtex.cli.jobs import cache_for
    from gmmtex.cli.terminal import expendable_stdout
    from gmmtex.experiments.demo import run_demo
    from gmmtex.report.demo import write_demo
    from gmmtex.report.tables import percent, printable
    from gmmtex.runtime.storage import output_folder

    with output_folder(out, "demo", overwrite=overwrite) as output:
        shown = run_demo(output.draft, jobs, cache_for(no_cache))
        runs = write_demo(shown, output.draft)
    flagged = [found.kind for found in shown.inspected if found.heat.max() > shown.threshold]
    with expendable_stdout():
        for name, run in runs.items():
            print(f"{name}: {run.accuracy} % of the crops named rightly")
        print(f"Segmentation from four strokes: {percent(shown.pixel_accuracy)}% of the pixels right")
        print(f"Flaws found from good images alone: {', '.join(flagged) or 'none'}")
        print(
            printable(
                f"\nOpen {output.folder / 'report.html'} in a browser. Then try, here or on your own folder:"
            )
        )
        print(printable(f"  gmmtex evaluate {shlex.quote(str(output.folder / 'images'))} --groups folder"))


@app.command()
def evaluate(
    folder: Folder,
    train: Annotated[
        str | None, Option(metavar="10|0.8", help="Training images per class, or their share.")
    ] = None,
    repeats: Annotated[int | None, Option(metavar="N", help="Number of seeded splits.")] = None,
    test: Annotated[
        Path | None,
        Option(metavar="FOLDER", exists=True, file_okay=False, help="Test on this folder's images."),
    ] = None,
    folds: Annotated[
        str | None, Option(metavar="K|groups", help="Test on each of K folds, or on each group, in turn.")
    ] = None,
    splits: Annotated[
        Path | None,
        Option(metavar="CSV", exists=True, dir_okay=False, help="A table of path, and split or fold."),
    ] = None,
    labels: Labels = None,
    task: TaskOption = None,
    false_alarms: FalseAlarms = None,
    config: ConfigOption = None,
    groups: Groups = None,
    skip_bad: SkipBad = False,
    set_: Set = None,
    out: Out = None,
    jobs: Jobs = -1,
    no_cache: NoCache = False,
    overwrite: Overwrite = False,
    scheduler: Scheduler = None,
) -> None:
    """Measure held-out accuracy on your images, with a report."""
    from gmmtex.cli.jobs import cache_for, job
    from gmmtex.runtime.workspace import Workspace

    protocols = {"dataset.test": test, "splits.folds": folds, "splits.file": splits}
    if sum(choice is not None for choice in protocols.values()) > 1:
        raise InputError("Give only one of --test, --folds and --splits.")
    more = {"dataset.labels": labels, "splits.train": train, "splits.repeats": repeats, **protocols}
    more["flaws.false_alarm_rate"] = false_alarms
    loaded = _config_for(folder, task, config, set_, groups, skip_bad, more)
    chosen, title = task_for(folder, task), folder.resolve().name
    with job(out, title, overwrite, scheduler) as draft:
        chosen.evaluate(loaded, Workspace(jobs, cache_for(no_cache)), draft, title)


@app.command()
def train(
    folder: Folder,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    labels: Labels = None,
    task: TaskOption = None,
    false_alarms: FalseAlarms = None,
    config: ConfigOption = None,
    groups: Groups = None,
    skip_bad: SkipBad = False,
    set_: Set = None,
    jobs: Jobs = -1,
    no_cache: NoCache = False,
    overwrite: Overwrite = False,
    scheduler: Scheduler = None,
) -> None:
    """Train on all of your images, and write one model file."""
    from gmmtex.cli.jobs import cache_for, workers
    from gmmtex.runtime.storage import atomic_file
    from gmmtex.runtime.workspace import Workspace

    more = {"dataset.labels": labels, "flaws.false_alarm_rate": false_alarms}
    loaded = _config_for(folder, task, config, set_, groups, skip_bad, more)
    chosen = task_for(folder, task)
    with workers(scheduler), atomic_file(out, overwrite=overwrite) as draft:
        chosen.train(loaded, Workspace(jobs, cache_for(no_cache)), draft)
    chosen.show_model(out)


@app.command()
def explore(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Images, loose or in class folders.")],
    clusters: Annotated[
        int | None, Option(min=1, metavar="N", help="How many clusters. Default: the images decide.")
    ] = None,
    config: ConfigOption = None,
    skip_bad: SkipBad = False,
    set_: Set = None,
    out: Out = None,
    jobs: Jobs = -1,
    no_cache: NoCache = False,
    overwrite: Overwrite = False,
    scheduler: Scheduler = None,
) -> None:
    """Map and cluster images; find copies, outliers and wrong labels."""
    from gmmtex.cli.jobs import cache_for, job
    from gmmtex.experiments import exploration
    from gmmtex.report.exploration import write_exploration
    from gmmtex.runtime.workspace import Workspace

    loaded, title = _config_for(folder, None, config, set_, None, skip_bad, {}), folder.resolve().name
    with job(out, f"{title}-explore", overwrite, scheduler) as draft:
        collection = loaded.dataset.read_any(loaded.demands(), jobs)
        found = exploration.explore(loaded, collection, clusters, Workspace(jobs, cache_for(no_cache)))
        print(write_exploration(found, draft, title))


@app.command()
def similar(
    model: Model,
    image: Annotated[
        Path, Argument(metavar="IMAGE", exists=True, dir_okay=False, help="The image to match.")
    ],
    count: Annotated[int, Option(min=1, metavar="N", help="How many training images to list.")] = 8,
    out: Out = None,
    jobs: Jobs = -1,
    overwrite: Overwrite = False,
) -> None:
    """List the nearest training images, with a contact sheet."""
    from gmmtex.cli.jobs import job
    from gmmtex.estimators.classify.stored import read_model
    from gmmtex.images.pictures import survey
    from gmmtex.report.model import write_similar
    from gmmtex.report.tables import printable

    loaded = read_model(model)
    picture, *later = survey([(image.name, image)], loaded.demands(), n_jobs=1).pictures
    with job(out, "similar", overwrite) as folder:
        if later:
            print(printable(f"Nearest to {picture.name}, the first of {len(later) + 1} pages:"))
        write_similar(loaded, picture, count, folder, jobs)


def _config_for(
    folder: Path,
    task: str | None,
    source: str | None,
    set_: list[str] | None,
    groups: str | None,
    skip_bad: bool,
    more: dict[str, Any],
) -> "Config":
    from gmmtex.config.files import load_config, parse_overrides

    options = {"dataset.groups": groups, "dataset.skip_bad": skip_bad or None, **more}
    given = {key: value for key, value in options.items() if value is not None}
    overrides = {"dataset.path": folder, **given, **parse_overrides(set_ or [])}
    config = load_config(source, overrides, task or "classify")
    if config.flaws and task != "flaws":
        raise InputError("A rate of false alarms is a setting for finding flaws. Pass --task flaws too.")
    return config
