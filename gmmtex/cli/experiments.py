"""Commands for researchers: a config's run, its stages, comparisons and the paper's table."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from gmmtex.cli.options import ConfigArgument, Jobs, NoCache, Out, Overwrite, Scheduler, Set

app = Typer()

STAGES = {
    "run": "Run a config's whole experiment and write its report.",
    "split": "Write the splits and the images' regions.",
    "extract": "Write each region's descriptors.",
    "fit": "Write each region's mixture.",
    "embed": "Write each mixture's embedding, in factored form.",
    "distances": "Write the distances between all regions.",
    "classify": "Classify over the splits and write the report, as `run` does.",
}


def _add_stage(stage: str) -> None:
    @app.command(stage, help=STAGES[stage])
    def command(
        config: ConfigArgument,
        set_: Set = None,
        out: Out = None,
        jobs: Jobs = -1,
        no_cache: NoCache = False,
        overwrite: Overwrite = False,
        scheduler: Scheduler = None,
    ) -> None:
        from gmmtex.cli.jobs import cache_for, job
        from gmmtex.cli.tasks import classify
        from gmmtex.config.files import load_config, parse_overrides
        from gmmtex.experiments.exports import Exporter
        from gmmtex.runtime.workspace import Workspace

        loaded, title = load_config(config, parse_overrides(set_ or [])), Path(config).stem
        is_last = stage in ("run", "classify")
        with job(out, title if is_last else f"{title}-{stage}", overwrite, scheduler) as folder:
            if is_last:
                classify.evaluate(loaded, Workspace(jobs, cache_for(no_cache)), folder, title)
            else:
                collection, work = (
                    loaded.dataset.read(loaded.demands(), jobs),
                    Workspace(jobs, cache_for(no_cache)),
                )
                getattr(Exporter(loaded, collection, work, folder), stage)()


@app.command()
def download(
    config: Annotated[
        str, Argument(metavar="CONFIG", help="A config, or kth-tips, uiuc or umd for a whole set.")
    ],
    archives: Annotated[
        list[Path] | None,
        Option("--from", metavar="FILE", exists=True, dir_okay=False, help="An archive fetched by hand."),
    ] = None,
    set_: Set = None,
) -> None:
    """Put a config's public data set into $GMMTEX_DATA."""
    from gmmtex.config.files import load_config, parse_overrides
    from gmmtex.datasets.catalogue import CATALOGUE
    from gmmtex.datasets.download import install, provide
    from gmmtex.errors import InputError, listed

    overrides = parse_overrides(set_ or [])
    source, named = (None, {"dataset.name": config}) if config in CATALOGUE else (config, {})
    dataset = load_config(source, named | overrides).dataset
    if dataset.name is None:
        raise InputError(
            f"{config} names no public data set (dataset.name), so there is nothing to download."
        )
    for archive in archives or []:
        print(f"{archive} gave the classes {listed(install(dataset.name, archive), most=25)}")
    if not archives:
        print(f"The classes are in {provide(dataset.name, dataset.classes)}")


for _stage in STAGES:
    _add_stage(_stage)


@app.command()
def compare(
    configs: Annotated[list[str], Argument(metavar="CONFIG...", help="YAML files, or standard names.")],
    vary: Annotated[
        list[str] | None, Option(metavar="KEY=A,B", help="Values to try; repeat it for a grid.")
    ] = None,
    set_: Set = None,
    out: Out = None,
    jobs: Jobs = -1,
    no_cache: NoCache = False,
    overwrite: Overwrite = False,
    scheduler: Scheduler = None,
) -> None:
    """Run several configs or settings, and test their differences."""
    from gmmtex.cli.jobs import cache_for, job
    from gmmtex.config.files import parse_overrides, parse_variations
    from gmmtex.errors import InputError
    from gmmtex.report.comparison import print_comparison
    from gmmtex.runner import compare_configs, variants_of

    variants = variants_of(configs, None, parse_overrides(set_ or []), parse_variations(vary or []))
    if len(configs) == 1 and not vary:
        raise InputError("There is nothing to compare with. Give a second config, or --vary KEY=A,B.")
    with job(out, f"{Path(configs[0]).stem}-compare", overwrite, scheduler) as folder:
        print_comparison(compare_configs(variants, jobs, cache_for(no_cache), folder))


@app.command()
def table1(
    datasets: Annotated[
        list[str] | None, Option(metavar="A,B", help="Some of kth-tips, uiuc and umd. Default: all.")
    ] = None,
    starts: Annotated[int, Option(min=1, max=100, metavar="N", help="Random starts of EM.")] = 10,
    set_: Set = None,
    out: Out = None,
    jobs: Jobs = -1,
    no_cache: NoCache = False,
    overwrite: Overwrite = False,
    scheduler: Scheduler = None,
) -> None:
    """Reproduce the paper's Table 1, with the rows that explain it."""
    from gmmtex.cli.jobs import cache_for, job
    from gmmtex.config.files import parse_overrides
    from gmmtex.experiments.table1 import reproduce
    from gmmtex.report.table1 import write_table1

    names = [name.strip() for text in datasets or [] for name in text.split(",")]
    with job(out, "table1", overwrite, scheduler) as folder:
        table = reproduce(names, starts, parse_overrides(set_ or []), n_jobs=jobs, cache=cache_for(no_cache))
        write_table1(table, folder)
