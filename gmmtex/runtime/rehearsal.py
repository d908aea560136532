"""Compiling on spare cores. numba compiles one function at a time, so other processes work ahead."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

_PROGRAM = "import gc, pickle, sys; gc.disable(); [f() for f in pickle.loads(bytes.fromhex(sys.argv[1]))]"
_planned: list[Callable[[], None]] = []


@contextmanager
def rehearsing(calls: Sequence[Callable[[], object]], processes: int) -> Iterator[None]:
    """If this block has to compile, other processes make `calls` meanwhile, and so store their kernels.

    Nothing waits for them: a kernel that is not ready in time is compiled as usual.
    """
    with ExitStack() as stack:
        _planned.append(start := partial(_start, calls, min(processes, len(calls)), stack))
        stack.callback(_planned.remove, start)
        yield


def start_rehearsals() -> None:
    """Called once, before the first compilation. The outermost plan sees furthest ahead."""
    for start in _planned[:1]:
        start()


def _start(calls: Sequence[Callable[[], object]], processes: int, stack: ExitStack) -> None:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    for first in range(processes):
        command = sys.executable, "-P", "-c", _PROGRAM, pickle.dumps(calls[first::processes]).hex()
        with suppress(OSError):
            process = subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
