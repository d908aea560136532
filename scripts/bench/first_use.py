"""What a newcomer waits for."""

import math
import os
import subprocess
from collections.abc import Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from shutil import unpack_archive

from scripts.bench.timing import GMMTEX, QUICK, Gauge, Row, run_process, side_by_side

FIRST_RELEASE = "6491e440244cf6e138761343dc3d8d73db732d10"


def rows(scratch: Path) -> Iterator[Row]:
    limit = _first_releases_demo(scratch) / 2
    yield Gauge("The first `demo`, which compiles", _demo(scratch), "s", at_most=round(limit, 1))
    yield Gauge("The next `demo`", _demo(scratch), "s", published=False)
    [seconds] = side_by_side(partial(run_process, [*GMMTEX, "--help"]))
    yield Gauge("`--help`", seconds, "s", at_most=0.5, published=False)


def _demo(folder: Path) -> float:
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "kernels")
    return run_process([*GMMTEX, "demo", "--no-cache", "--out", folder / "demo", "--overwrite"])


def _first_releases_demo(scratch: Path) -> float:
    """Its seconds on this machine, although it only classified. Infinite without the repository's history."""
    archive, tree = scratch / "first.zip", scratch / "first"
    if os.environ.get(QUICK) or subprocess.call(["git", "archive", "-o", archive, FIRST_RELEASE]):
        return math.inf
    unpack_archive(archive, tree)
    with chdir(tree):  # where `python -m` looks first
        return _demo(tree)
