"""Run the benchmarks and print one table: `python -m scripts.bench [SUITE]... [--out FILE]`."""

import argparse
import os
import platform
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from scripts.bench.timing import Race, Row, rows_of

SUITES = (
    "distance",
    "fitting",
    "measures",
    "density",
    "recipe",
    "pretrained",
    "commands",
    "scale",
    "segmentation",
    "flaws",
)
HEADER = "| Work | gmmtex | Peer | Peer's time | Ratio | Target | Met |\n|---|--:|---|--:|--:|--:|---|"


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def cells(row: Row) -> list[str]:
    if isinstance(row, Race):
        ratio = row.peer_seconds / row.seconds
        figures = [duration(row.seconds), row.peer, duration(row.peer_seconds), f"{ratio:.1f}×"]
        return [row.work, *figures, f"{row.target:g}×", "yes" if ratio >= row.target else "**no**"]
    target, met = "", ""
    if row.at_most is not None:
        target, met = f"≤ {row.at_most:.3g}", "yes" if row.value <= row.at_most else "**no**"
    if row.at_least is not None:
        target, met = f"≥ {row.at_least:.3g}", "yes" if row.value >= row.at_least else "**no**"
    return [row.work, f"{row.value:.3g} {row.unit}".strip(), "", "", "", target, met]


def hardware() -> str:
    details = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", details.read_text()) if details.exists() else None
    processor = model[1] if model else platform.processor()
    return f"{processor}, {os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help=", ".join(SUITES))
    parser.add_argument("--out", type=Path, help="also write the table to this file")
    arguments = parser.parse_args()
    lines = [f"Measured by `make bench` on {hardware()}.", "", HEADER]
    print(*lines, sep="\n")
    for suite in arguments.suites:
        # A fresh process for each suite, so that one's thread settings cannot slow another's peer.
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            rows = fresh.submit(rows_of, suite).result()
        for row in rows:
            lines.append(f"| {' | '.join(cells(row))} |")
            print(lines[-1], flush=True)
    if arguments.out:
        arguments.out.write_text("\n".join(lines) + "\n", encoding="utf-8")
    sys.exit(any("**no**" in line for line in lines))


if __name__ == "__main__":
    main()
