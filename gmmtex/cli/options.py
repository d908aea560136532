"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Out = Annotated[
    Path | None, Option(metavar="DIR", help="Folder to write to. Default: a new one in results/.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier output of the same name.")]
Jobs = Annotated[int, Option(metavar="N", help="Threads to use; -1 is one per core.")]
NoCache = Annotated[bool, Option("--no-cache", help="Neither read nor write the cache.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this dask scheduler's workers.")]
SkipBad = Annotated[bool, Option("--skip-bad", help="Leave out images that cannot be used.")]
Set = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one setting; may be repeated.")
]
ConfigArgument = Annotated[
    str, Argument(metavar="CONFIG", help="A YAML file, or a standard name such as kth.")
]
Model = Annotated[Path, Argument(metavar="MODEL", help="A file that `gmmtex train` wrote.")]
