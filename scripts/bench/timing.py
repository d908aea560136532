"""What every benchmark shares: side-by-side timing, and the row it reports."""

import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar
from unittest.mock import patch

import psutil

GMMTEX = [sys.executable, "-m", "gmmtex"]
QUICK = "GMMTEX_BENCH_QUICK"
LONG_SECONDS = 5

Size = TypeVar("Size")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Race:
    """gmmtex against a peer on the same input."""

    work: str
    seconds: float
    peer: str
    peer_seconds: float
    target: float
    """The least acceptable ratio of the peer's time to ours."""
    published: bool = True
    held_to_avx2: bool = False
    """Whether both sides were kept from the processor's AVX-512."""

    def cells(self) -> list[str]:
        ratio = f"{self.peer_seconds / self.seconds:.1f}×"
        return [self.work, _duration(self.seconds), self.peer, _duration(self.peer_seconds), ratio]

    @property
    def goal(self) -> str:
        return f"{self.target:g}×"

    @property
    def met(self) -> bool:
        return self.peer_seconds >= self.target * self.seconds


@dataclass(frozen=True)
class Gauge:
    """A figure that stands alone, with the most it should be."""

    work: str
    value: float
    unit: str
    at_most: float = math.inf
    published: bool = True

    def cells(self) -> list[str]:
        return [self.work, f"{self.value:.3g} {self.unit}".strip(), "", "", ""]

    @property
    def goal(self) -> str:
        return f"≤ {self.at_most:g}" if self.at_most < math.inf else ""

    @property
    def met(self) -> bool:
        return self.value <= self.at_most


Row = Race | Gauge


def _duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1e3 * seconds:.3g} ms"


def in_fresh_process(work: Callable[[], Result], environment: dict[str, str]) -> Result:
    with patch.dict(os.environ, environment), ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(work).result()


def rows_of(suite: str, scratch: Path) -> list[Row]:
    return list(import_module(f"scripts.bench.{suite}").rows(scratch))


def sized(full: Size, quick: Size) -> Size:
    return quick if os.environ.get(QUICK) else full


def side_by_side(ours: Callable[[], object], *peers: Callable[[], object], rounds: int = 3) -> list[float]:
    """Each one's best time per call, taking turns after a first call. A slow peer has only that call."""
    contenders = [ours, *peers]
    best = [_seconds(contender, 1) for contender in contenders]
    for _ in range(sized(rounds, 0)):
        for place, contender in enumerate(contenders):
            if contender is ours or best[place] < LONG_SECONDS:
                best[place] = min(best[place], _seconds(contender, max(1, int(0.05 / best[place]))))
    return best


def _seconds(contender: Callable[[], object], repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        contender()
    return (time.perf_counter() - start) / repeats


def run_process(command: Sequence[object]) -> float:
    """Run a command quietly, and return its wall time."""
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{done.args} failed:\n{done.stderr}")
    return time.perf_counter() - start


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
