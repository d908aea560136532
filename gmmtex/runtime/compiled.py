"""How hot loops are compiled: serial, without the GIL, on first use, and once for all processes."""

import logging
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from numba import config
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.sigutils import normalize_signature

from gmmtex.runtime import subroutines
from gmmtex.runtime.direct_calls import DirectCompiler
from gmmtex.runtime.kernel_cache import KernelCache
from gmmtex.runtime.rehearsal import start_rehearsals

logger = logging.getLogger(__name__)

_OPTIONS = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`numba.njit` for a module's function, kept on disk. Use as `@kernel` or `@kernel(fastmath=True)`."""
    if function is None:
        return partial(kernel, **options)
    return function if config.DISABLE_JIT else _Kernel(function, _OPTIONS | options)


def subroutine(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """For a function that only compiled code calls, with positional arguments. It compiles far sooner."""
    if function is None:
        return partial(subroutine, **options)
    subroutines.register(function, _OPTIONS | options)
    return function


inlined = subroutine(forceinline=True, _nrt=False)
"""For a helper in a hot loop: no call, and no counting of references to its arrays. It cannot allocate."""


class _Kernel(CPUDispatcher):
    """numba's own cache watches one file, not what a kernel calls, and a failed write leaves it stale."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=options, pipeline_class=DirectCompiler)
        self.stored = KernelCache(function)

    @global_compiler_lock
    def compile(self, signature: Any) -> Any:
        types = tuple(normalize_signature(signature)[0])
        if types not in self.overloads:
            if code := self.stored.load(types, self.targetctx):
                self.targetctx.insert_user_function(code.entry_point, code.fndesc, [code.library])
                self.add_overload(code)
            else:
                _announce()
                super().compile(signature)
                self.stored.save(types, self.overloads[types])
        return self.overloads[types].entry_point

    def __reduce__(self) -> str:
        """By name, so that a worker process uses its own stored code."""
        return self.py_func.__qualname__


@cache
def _announce() -> None:
    logger.info("Compiling what this command needs. It takes some seconds, and is kept for next time.")
    start_rehearsals()
