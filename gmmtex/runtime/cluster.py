"""Running the pipeline's tasks on dask.distributed, as joblib's backend."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from joblib import parallel_config

from gmmtex.errors import InputError
from gmmtex.runtime.cache import code_digest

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
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise InputError(
                f"The scheduler has no workers. Start some with `dask worker {address}`."
            ) from None
        codes = client.run(code_digest, on_error="return")
        if others := [worker for worker, digest in codes.items() if digest != code_digest()]:
            raise InputError(f"The worker {others[0]} lacks this gmmtex and NumPy. Install the same there.")
        try:
            with parallel_config(backend="dask", client=client):
                yield
        except distributed.KilledWorker:
            raise InputError("A task keeps killing its worker. Give the workers more memory.") from None
        except Exception:
            if client.status == "running":
                raise
            raise InputError(f"The scheduler at {address} went away. Start it, and run again.") from None
