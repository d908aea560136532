"""How hot loops are compiled: serial, without the GIL, once per installation, and with a notice."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import event
from numba.extending import register_jitable

logger = logging.getLogger(__name__)

inlined = register_jitable(forceinline=True, _nrt=False)
"""For a helper in a hot loop: no call, and no counting of references to its arrays. It cannot allocate."""


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`numba.njit`, cached on disk. Use as `@kernel` or `@kernel(inline="always")`."""
    if function is None:
        return partial(kernel, **options)
    compile_ = partial(njit, function, nogil=True, error_model="numpy", **options)
    try:
        dispatcher: Any = compile_(cache=True)
    except RuntimeError:  # numba found no writable folder, so each process compiles for itself
        return compile_()
    # numba watches only a kernel's own file, and would go on running old copies of what it calls.
    with suppress(AttributeError):  # with NUMBA_DISABLE_JIT there is no cache
        index = dispatcher._cache._cache_file
        index._source_stamp = index._source_stamp, _compiled_sources()
    return dispatcher


@cache
def _compiled_sources() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    compiled = (
        source for source in sources if b"from numba" in source or b"gmmtex.runtime.compiled" in source
    )
    return hashlib.sha256(b"".join(compiled)).hexdigest()


class _CompileNotice(event.Listener):
    said = False

    def on_start(self, compilation: Any) -> None:
        if not self.said and compilation.data["dispatcher"].py_func.__module__.startswith("gmmtex."):
            self.said = True
            logger.info(
                "Compiling what this command needs. It takes some seconds, and is kept for next time."
            )

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
