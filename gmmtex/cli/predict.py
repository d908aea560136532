"""`gmmtex predict`, for people and for other programs."""

import logging
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from gmmtex.cli.options import Jobs, Model, Overwrite, Scheduler
from gmmtex.cli.tasks import Request, task_named
from gmmtex.errors import InputError, listed

logger = logging.getLogger(__name__)
app = Typer()

STANDARD_INPUT = Path("-")


@app.command()
def predict(
    model: Model,
    paths: Annotated[
        list[Path], Argument(metavar="PATH...", help="Images or folders; - reads paths from standard input.")
    ],
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write here, not to standard output.")] = None,
    json: Annotated[bool, Option("--json", help="Write a line of JSON for each image, not CSV.")] = False,
    probabilities: Annotated[bool, Option("--probabilities", help="Add every class's probability.")] = False,
    maps: Annotated[
        Path | None, Option(metavar="DIR", help="Write label images or heat maps, and overlays, here.")
    ] = None,
    skip_bad: Annotated[
        bool, Option("--skip-bad", help="Give an unusable file a row with the reason.")
    ] = False,
    jobs: Jobs = -1,
    overwrite: Overwrite = False,
    scheduler: Scheduler = None,
) -> None:
    """Give images their labels, area fractions or flaw scores."""
    from gmmtex.cli.jobs import workers
    from gmmtex.cli.terminal import expendable_stdout
    from gmmtex.datasets.folders import image_files
    from gmmtex.estimators.model_file import ModelFile
    from gmmtex.report.map_files import MapFolder
    from gmmtex.report.predictions import stream_predictions
    from gmmtex.runtime.progress import tracked
    from gmmtex.runtime.storage import atomic_file, output_folder

    if not skip_bad and (missing := [path for path in paths if path != STANDARD_INPUT and not path.exists()]):
        raise InputError(f"No such file or folder: {listed(missing)}. Check the spelling.")
    if csv and json:
        raise InputError("--json writes to standard output. Leave out --csv, and redirect with > FILE.")
    task, batches, folder = task_named(ModelFile.open(model).task), _batches(paths), None
    with workers(scheduler), ExitStack() as stack:
        stream = sys.stdout
        if csv:
            draft = stack.enter_context(atomic_file(csv, overwrite=overwrite))
            stream = stack.enter_context(
                draft.open("w", encoding="utf-8", errors="backslashreplace", newline="")
            )
        if maps:  # a map's name depends on all the others
            files = [file for batch in batches for file in image_files(batch)]
            stack.enter_context(expendable_stdout())
            output = stack.enter_context(output_folder(maps, "maps", overwrite=overwrite))
            batches, folder, stream = [files], MapFolder(output.draft, files), stream if csv else sys.stdout
        header, rows_of = task.predictor(model, Request(folder, probabilities, skip_bad, jobs))
        label = "" if stream.isatty() else "images"  # a bar would garble the rows
        named = (
            ((str(file), file) for file in tracked(image_files(batch), None, label)) for batch in batches
        )
        if not stream_predictions(stream, header, map(rows_of, named), as_json=json, with_reasons=skip_bad):
            logger.warning("No images in %s.", listed(paths))
    if maps:
        logger.info("Wrote the maps to %s", output.folder)
    if csv:
        print(f"Wrote {csv}")


def _batches(paths: list[Path]) -> Iterable[list[Path]]:
    if given := [path for path in paths if path != STANDARD_INPUT]:
        yield given
    if STANDARD_INPUT in paths:
        yield from _lines_so_far()


def _lines_so_far() -> Iterator[list[Path]]:
    """The paths that have arrived, so that a program which waits for each answer gets it."""
    rest = b""
    while (block := sys.stdin.buffer.read1(2**20)) or rest:  # type: ignore[union-attr]
        *lines, rest = (rest + (block or b"\n")).replace(b"\0", b"\n").split(b"\n")
        names = (os.fsdecode(line).removeprefix("\ufeff").removesuffix("\r") for line in lines)
        yield [Path(name) for name in names if name.strip()]
