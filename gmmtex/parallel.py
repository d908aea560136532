"""The one way work is spread: pure tasks on joblib threads, or on the joblib backend in force."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, TypeVar

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from gmmtex.errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]

progress: ContextVar[Progress | None] = ContextVar("progress", default=None)
"""Wraps the results of labelled work, given their number and the label. The command line draws bars."""


def run_tasks(
    function: Callable[[Task], Result], tasks: Sequence[Task], *, n_jobs: int | None, label: str = ""
) -> Iterator[Result]:
    """`function(task)` for each task, in order, as they finish.

    Tasks may run on another machine, so they return their results and change nothing they share.
    """
    if n_jobs == 0:
        raise InputError("The number of jobs cannot be 0. Give a positive number, or -1 for every core.")
    with single_threaded():
        results: Iterable[Result] = map(function, tasks)
        if len(tasks) > 1 and n_jobs not in (None, 1):
            pool = Parallel(n_jobs, prefer="threads", return_as="generator", batch_size=1)
            results = pool(delayed(_run_alone)(function, task) for task in tasks)
        show = progress.get()
        yield from show(results, len(tasks), label) if show and label else results


def _run_alone(function: Callable[[Task], Result], task: Task) -> Result:
    with single_threaded():
        return function(task)


class _ThreadLimit:
    """BLAS's thread count belongs to the process, so the first user sets it and the last restores it."""

    lock = threading.Lock()
    users = 0
    limiter: Any = None


@contextmanager
def single_threaded() -> Iterator[None]:
    """Hold BLAS and OpenMP to one thread: `n_jobs` then bounds CPU use and cannot change rounding."""
    with _ThreadLimit.lock:
        if not _ThreadLimit.users:
            _ThreadLimit.limiter = _thread_pools(len(sys.modules)).limit(limits=1)
        _ThreadLimit.users += 1
    try:
        yield
    finally:
        with _ThreadLimit.lock:
            _ThreadLimit.users -= 1
            if not _ThreadLimit.users:
                _ThreadLimit.limiter.restore_original_limits()


@lru_cache(maxsize=1)
def _thread_pools(modules_imported: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, and only an import can bring a new one."""
    return ThreadpoolController()
