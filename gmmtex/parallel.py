"""The one way work is spread: pure tasks on joblib threads, or on the joblib backend in force."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from typing import TypeVar

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from gmmtex.errors import InputError
from gmmtex.progress import tracked

Task = TypeVar("Task")
Result = TypeVar("Result")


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
            # Bound here, because joblib would park large arguments on one dask worker, which may die.
            results = pool(delayed(partial(_run_alone, function, task))() for task in tasks)
        yield from tracked(results, len(tasks), label)


def _run_alone(function: Callable[[Task], Result], task: Task) -> Result:
    with single_threaded():
        return function(task)


class _ThreadLimit:
    """BLAS's thread count belongs to the process, so the first user sets it and the last restores it."""

    lock = threading.Lock()
    users = 0
    restore = ExitStack()


@contextmanager
def single_threaded() -> Iterator[None]:
    """Hold BLAS, OpenMP and OpenCV to one thread: `n_jobs` then bounds CPU use and changes no rounding."""
    with _ThreadLimit.lock:
        if not _ThreadLimit.users:
            _ThreadLimit.restore.enter_context(_thread_pools(len(sys.modules)).limit(limits=1))
            if opencv := sys.modules.get("cv2"):
                _ThreadLimit.restore.callback(opencv.setNumThreads, opencv.getNumThreads())
                opencv.setNumThreads(1)
        _ThreadLimit.users += 1
    try:
        yield
    finally:
        with _ThreadLimit.lock:
            _ThreadLimit.users -= 1
            if not _ThreadLimit.users:
                _ThreadLimit.restore.close()


@lru_cache(maxsize=1)
def _thread_pools(modules_imported: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, and only an import can bring a new one."""
    return ThreadpoolController()
