"""What a newcomer waits for."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from scripts.bench.timing import GMMTEX, Gauge, Row, run_process, side_by_side

FIRST_RELEASE_SECONDS = 36
"""Its first demo, which only classified, on two Zen 3 cores."""


def rows(scratch: Path) -> Iterator[Row]:
    os.environ["NUMBA_CACHE_DIR"] = str(scratch / "kernels")
    demo = [*GMMTEX, "demo", "--no-cache", "--out", scratch / "demo", "--overwrite"]
    yield Gauge("The first `demo`, which compiles", run_process(demo), "s", at_most=FIRST_RELEASE_SECONDS / 2)
    yield Gauge("The next `demo`", run_process(demo), "s", published=False)
    [seconds] = side_by_side(partial(run_process, [*GMMTEX, "--help"]))
    yield Gauge("`--help`", seconds, "s", at_most=0.5, published=False)
