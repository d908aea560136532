"""What every benchmark shares: side-by-side timing, and the row it reports."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module

import psutil

GMMTEX = [sys.executable, "-m", "gmmtex"]


@dataclass(frozen=True)
class Race:
    """gmmtex against a peer on the same input."""

    work: str
    seconds: float
    peer: str
    peer_seconds: float
    target: float
    """The least acceptable ratio of the peer's time to ours."""


@dataclass(frozen=True)
class Gauge:
    """A figure that stands alone, with the range it should lie in."""

    work: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None


Row = Race | Gauge


def rows_of(suite: str) -> list[Row]:
    return list(import_module(f"scripts.bench.{suite}").rows())


def side_by_side(*contenders: Callable[[], object], rounds: int = 3) -> list[float]:
    """Each contender's best time per call. They take turns, after one call each that is not timed."""
    repeats = [max(1, int(0.05 / _seconds(contender, 1))) for contender in contenders]
    times = [[_seconds(c, n) for c, n in zip(contenders, repeats, strict=True)] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def _seconds(contender: Callable[[], object], repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        contender()
    return (time.perf_counter() - start) / repeats


def run_process(command: Sequence[object]) -> None:
    """Run a command to its end, quietly."""
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def seconds_and_gigabytes(command: Sequence[object]) -> tuple[float, float]:
    """A whole process's wall time and its peak resident memory, sampled every 10 ms."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return time.perf_counter() - start, peak / 1e9
