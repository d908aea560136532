"""The one way work is spread: pure tasks on threads, or on the cluster in force."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache, partial
from importlib import import_module
from itertools import chain, islice
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from gmmtex.errors import InputError
from gmmtex.runtime.progress import tracked

Task = TypeVar("Task")
Result = TypeVar("Result")


class Workers(NamedTuple):
    submit: Callable[[Any], Any]
    """Starts the job's function on one task, and returns its future."""
    size: int


cluster: ContextVar[Callable[[Callable[[Any], Any]], AbstractContextManager[Workers]] | None] = ContextVar(
    "cluster", default=None
)
"""Hands a function to the workers of other machines."""


def run_tasks(
    function: Callable[[Task], Result],
    tasks: Iterable[Task],
    *,
    n_jobs: int | None,
    label: str = "",
    total: int | None = None,
    local: bool = False,
) -> Iterator[Result]:
    """`function(task)` for each task, in order. Tasks are drawn only a little ahead of their results.

    Unless they are `local`, they may run on another machine, so they change nothing that they share.
    """
    total = len(tasks) if isinstance(tasks, Sized) else total
    threads, remote, remaining = thread_count(n_jobs), None if local else cluster.get(), iter(tasks)
    _keep_freed_memory()
    with single_threaded():
        first = list(islice(remaining, 2))
        results: Iterable[Result] = map(function, chain(first, remaining))
        if remote or (threads > 1 and len(first) > 1):
            start = remote or partial(_threads, threads)
            results = _in_order(start(partial(_run_alone, function)), chain(first, remaining))
        yield from tracked(results, total, label)


def map_on_threads(
    function: Callable[..., Result], *arguments: Iterable[Any], n_jobs: int | None
) -> list[Result]:
    """`map` over equally long arguments, on this machine's threads."""
    rows = zip(*arguments, strict=True)
    return list(run_tasks(lambda row: function(*row), rows, n_jobs=n_jobs, local=True))


def thread_count(n_jobs: int | None) -> int:
    """As in scikit-learn: None is 1, -1 is every core, and -2 all but one."""
    if n_jobs == 0:
        raise InputError("The number of jobs cannot be 0. Give a positive number, or -1 for every core.")
    return 1 if n_jobs is None else n_jobs if n_jobs > 0 else max(_cores() + 1 + n_jobs, 1)


@cache
def _keep_freed_memory() -> None:
    """Freeing a large block makes glibc keep smaller ones, which each task would otherwise fault in anew."""
    np.empty(31 * 2**20, np.uint8)


@cache
def _cores() -> int:
    return import_module("joblib").cpu_count()  # it knows a container's quota


@contextmanager
def _threads(count: int, function: Callable[[Any], Any]) -> Iterator[Workers]:
    pool = ThreadPoolExecutor(count)
    try:
        yield Workers(lambda task: pool.submit(function, task), count)
    except KeyboardInterrupt:  # a running task may be compiling for seconds
        pool.shutdown(wait=False, cancel_futures=True)
        raise
    except BaseException:
        pool.shutdown(cancel_futures=True)
        raise
    pool.shutdown()


def _in_order(starting: AbstractContextManager[Workers], tasks: Iterator[Any]) -> Iterator[Any]:
    with starting as workers:
        running = deque(map(workers.submit, islice(tasks, 4 * workers.size)))
        while running:
            result = running.popleft().result()
            running.extend(map(workers.submit, islice(tasks, 1)))
            yield result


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
    pools += [_Pool(opencv.getNumThreads, opencv.setNumThreads)] if opencv else []
    # PyTorch comes first, since it reports OpenMP's count but also sets that of its own BLAS.
    torch: Any = sys.modules.get("torch")
    return (
        [_Pool(torch.get_num_threads, torch.set_num_threads), *pools]
        if hasattr(torch, "set_num_threads")
        else pools
    )


class _ThreadLimit:
    """Some libraries keep their count per thread, so each thread sets it; the last to leave restores it."""

    _lock = threading.RLock()  # collecting an abandoned generator can leave the limit at any moment
    _users: ClassVar[list[int]] = []
    _before: ClassVar[dict[_Pool, int]] = {}

    def __enter__(self) -> None:
        self._thread = threading.get_ident()
        with self._lock:
            self._users.append(self._thread)
            for pool in _pools(len(sys.modules)):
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
    """Hold the numerical libraries to one thread: `n_jobs` then bounds CPU use and changes no rounding."""
    return _ThreadLimit()
