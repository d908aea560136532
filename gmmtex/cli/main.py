"""The `gmmtex` command: its subcommands, and how faults reach the user."""

import gc
import os
import sys
import warnings
from typing import Annotated

from typer import Exit, Option, Typer

from gmmtex import __version__
from gmmtex.cli import density, experiments, folders, predict, stored
from gmmtex.cli.help import Grouped
from gmmtex.cli.terminal import attach, flush_stdout, report_error
from gmmtex.errors import InputError
from gmmtex.limits import IMAGE_PIXELS

INTERRUPTED = 130

app = Typer(
    cls=Grouped,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in folders.app, predict.app, experiments.app, stored.app:
    app.add_typer(commands)
app.add_typer(density.app, name="density")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"gmmtex {__version__}")
        raise Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Classify textures, segment them and find flaws, from a few labelled images. Try `gmmtex demo`."""


def main() -> None:
    # Pillow's and OpenCV's messages would only repeat ours. OpenCV reads its variables as it loads.
    warnings.filterwarnings("ignore", module="PIL")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(IMAGE_PIXELS))
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    attach()
    try:
        try:
            app(prog_name="gmmtex")
        finally:
            flush_stdout()
    except SystemExit as stop:
        if stop.code == INTERRUPTED:  # a worker may still be compiling, and would crash an orderly exit
            os._exit(INTERRUPTED)
        raise
    except InputError as error:
        report_error(str(error))
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        report_error(f"{cause}. Check the path, its permissions and the free space, then run again.")
    except MemoryError:
        report_error("Out of memory. Use fewer --jobs, smaller images (dataset.scale) or smaller settings.")
    finally:
        gc.freeze()  # spares the interpreter a last walk over numba's objects
    sys.exit(1)
