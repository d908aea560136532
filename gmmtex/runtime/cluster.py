"""Running tasks on dask.distributed."""

import logging
import pickle
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any

from gmmtex.errors import InputError
from gmmtex.runtime.fingerprint import code_digest
from gmmtex.runtime.parallel import Workers, cluster

CONNECT_SECONDS = 3
WORKER_SECONDS = 10


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Within the block, tasks run on the workers of the scheduler at `address`."""
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise InputError(
            '--scheduler needs dask. In the gmmtex folder, run: pip install ".[cluster]"'
        ) from None
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        remedy = "Start one with `dask scheduler`, and give the address it prints, such as tcp://HOST:8786."
        raise InputError(f"No dask scheduler answers at {address}. {remedy}") from None
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise InputError(
                f"The scheduler has no workers. Start some with `dask worker {address}`."
            ) from None
        codes = client.run(code_digest, on_error="return")
        if others := [worker for worker, digest in codes.items() if digest != code_digest()]:
            raise InputError(f"The worker {others[0]} lacks this gmmtex and NumPy. Install the same there.")
        outside = cluster.set(partial(_workers, client))
        try:
            yield
        except distributed.KilledWorker:
            raise InputError("A task keeps killing its worker. Give the workers more memory.") from None
        except Exception:
            if client.status == "running":
                raise
            raise InputError(f"The scheduler at {address} went away. Start it, and run again.") from None
        finally:
            cluster.reset(outside)


@contextmanager
def _workers(client: Any, function: Callable[[Any], Any]) -> Iterator[Workers]:
    """The function, and the model in it, is a task's result: each worker fetches it once, and if its holders
    die, the scheduler makes it again. Tasks travel sealed, so that dask does not look for keys in them."""
    held = client.submit(pickle.loads, import_module("cloudpickle").dumps(function), pure=False)
    yield Workers(
        lambda task: client.submit(_call, held, pickle.dumps(task), pure=False),
        sum(client.nthreads().values()) or 1,
    )


def _call(function: Callable[[Any], Any], sealed: bytes) -> Any:
    return function(pickle.loads(sealed))
