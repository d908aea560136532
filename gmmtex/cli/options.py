"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Out = Annotated[
    Path | None, Option(metavar="DIR", help="Folder to write to. Default: a new one in results/.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier output of the same name.")]
Jobs = Annotated[int, Option(metavar="N", help="Threads to use; -1 is one per core.")]
