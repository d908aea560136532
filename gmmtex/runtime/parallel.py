"""The one way work is spread: pure tasks on joblib threads, or on the joblib backend in force."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from importlib import import_module
from typing import ClassVar, NamedTuple, TypeVar

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from gmmtex.errors import InputError
from gmmtex.runtime.progress import tracked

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


class _Pool(NamedTuple):
    get: Callable[[], int]
    set: Callable[[int], object]


@lru_cache(maxsize=1)
def _pools(modules_imported: int) -> list[_Pool]:
    """Finding the libraries takes milliseconds, and only an import can bring a new one."""
    import_module("scipy.linalg")  # its own BLAS would otherwise arrive with the first kernel, unlimited
    pools = [
        _Pool(lib.get_num_threads, lib.set_num_threads) for lib in ThreadpoolController().lib_controllers
    ]
    opencv = sys.modules.get("cv2")
    return [*pools, _Pool(opencv.getNumThreads, opencv.setNumThreads)] if opencv else pools


class _ThreadLimit:
    """Some libraries keep their count per thread, so each thread sets it; the last to leave restores it."""

    _lock = threading.RLock()  # collecting an abandoned generator can leave the limit at any moment
    _users: ClassVar[list[int]] = []
    _before: ClassVar[dict[_Pool, int]] = {}

    def __enter__(self) -> None:
        self._thread = threading.get_ident()
        with self._lock:
            is_new = self._thread not in self._users
            self._users.append(self._thread)
            for pool in _pools(len(sys.modules)) if is_new else ():
                if (threads := pool.get()) != 1:
                    self._before.setdefault(pool, threads)
                    pool.set(1)

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users.remove(self._thread)
            while self._before and not self._users:
                pool, threads = self._before.popitem()
                pool.set(threads)


def single_threaded() -> _ThreadLimit:
    """Hold BLAS, OpenMP and OpenCV to one thread: `n_jobs` then bounds CPU use and changes no rounding."""
    return _ThreadLimit()
