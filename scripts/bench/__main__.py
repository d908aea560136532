"""Run benchmarks, and show each against its target: `python -m scripts.bench [SUITE]... [--out FILE]`."""

import argparse
import csv
import os
import platform
import re
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

from gmmtex.report.tables import markdown_table, write_csv
from scripts.bench.timing import QUICK, Race, Row, in_fresh_process, rows_of

SUITES = (
    "classifier",
    "paper",
    "first_use",
    "segmentation",
    "flaws",
    "pretrained",
    "cores",
    "scale",
    "library",
)
HEADER = ("Suite", "Work", "gmmtex", "Against", "Its time", "Ratio", "Processor")


def processor(row: Row | None = None) -> str:
    """Such as "AMD EPYC (znver3, AVX2), 2 cores"."""
    details, features = Path("/proc/cpuinfo"), get_host_cpu_features()
    model = re.search(r"model name\s*: (.*)", details.read_text()) if details.exists() else None
    vectors = "AVX-512" if features.get("avx512f") else "AVX2" if features.get("avx2") else platform.machine()
    if isinstance(row, Race) and row.held_to_avx2:
        vectors = "held to AVX2"
    name = model[1] if model else platform.processor()
    return f"{name} ({get_host_cpu_name()}, {vectors}), {os.cpu_count()} cores"


def measure(suite: str) -> list[Row]:
    """In a fresh process with an empty cache, so that no suite's threads or results reach another."""
    with tempfile.TemporaryDirectory() as scratch:
        return in_fresh_process(partial(rows_of, suite, Path(scratch)), {"GMMTEX_CACHE": f"{scratch}/cache"})


def publish(suite: str, rows: list[Row], page: Path) -> None:
    """Replace the suite's rows in the page, and in the CSV file beside it."""
    table = page.with_suffix(".csv")
    earlier = list(csv.reader(table.read_text("utf-8-sig").splitlines()))[1:] if table.exists() else []
    new = [[suite, *row.cells(), processor(row)] for row in rows if row.published]
    merged = [row for name in SUITES for row in (new if name == suite else earlier) if row[0] == name]
    write_csv(table, HEADER, merged)
    shown = markdown_table(HEADER[1:], [row[1:] for row in merged])
    page.write_text(f"Measured by `make bench`.\n\n{shown}", "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help=", ".join(SUITES))
    parser.add_argument("--out", type=Path, help="merge the rows into this Markdown table")
    parser.add_argument("--quick", action="store_true", help="tiny inputs, to see that the suites run")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no suite is called {min(unknown)}")
    os.environ[QUICK] = "1" if arguments.quick else ""
    for limit in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS":  # they would slow the peers
        os.environ.pop(limit, None)
    print(processor())
    missed = 0
    for suite in arguments.suites:
        start, rows = time.monotonic(), measure(suite)
        print(f"\n{suite} ({time.monotonic() - start:.0f} s)")
        for row in rows:
            verdict = f"target {row.goal}: {'met' if row.met else 'MISSED'}" if row.goal else ""
            print(*filter(None, [*row.cells(), verdict]), sep=" | ", flush=True)
            missed += not row.met
        if arguments.out:
            publish(suite, rows, arguments.out)
    sys.exit(bool(missed) and not arguments.quick)


if __name__ == "__main__":
    main()
