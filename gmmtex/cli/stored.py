"""Commands that look after what is stored: results, models and the cache."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Typer

app = Typer()
cache = Typer()
app.add_typer(cache, name="cache")


@app.command()
def show(
    path: Annotated[
        Path, Argument(metavar="PATH", exists=True, help="An output folder, results.json or a model.")
    ],
) -> None:
    """Print the summary of a stored run, comparison or model."""
    from gmmtex.cli.tasks import task_named
    from gmmtex.estimators.model_file import ModelFile
    from gmmtex.experiments.results import FILE_NAME, StoredResults
    from gmmtex.report.stored import print_stored_tables

    is_for_reading = path.suffix in (".csv", ".md", ".tex", ".html", ".png", ".pdf")
    if is_for_reading or (path.is_dir() and not (path / FILE_NAME).exists()):
        print_stored_tables(path)
    elif path.is_dir() or path.suffix == ".json":
        file = path / FILE_NAME if path.is_dir() else path
        task_named(StoredResults.read(file).task).show_results(file, str(path))
    else:
        task_named(ModelFile.open(path).task).show_model(path)


@cache.callback(invoke_without_command=True)
def _show_by_default(context: Context) -> None:
    """Show or clear the cache."""
    if context.invoked_subcommand is None:
        show_cache()


@cache.command("show")
def show_cache() -> None:
    """Print the cache's place, size and bound."""
    from gmmtex.runtime.cache import CacheFolder

    folder = CacheFolder()
    sizes = [size for _, size in folder.entries()]
    print(
        f"{folder.path}: {len(sizes)} entries, {sum(sizes) / 1e6:.1f} of at most {folder.bound / 1e6:.0f} MB"
    )


@cache.command()
def clear() -> None:
    """Remove every entry."""
    from gmmtex.runtime.cache import CacheFolder

    CacheFolder().trim(0)
    show_cache()
