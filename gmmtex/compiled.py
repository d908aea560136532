"""How hot loops are compiled: serial, without the GIL, once per installation, and with a notice."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

from numba import njit
from numba.core import event

logger = logging.getLogger(__name__)


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`numba.njit`, cached on disk. Use as `@kernel` or `@kernel(inline="always")`."""
    if function is None:
        return partial(kernel, **options)
    compile_ = partial(njit, function, nogil=True, error_model="numpy", **options)
    try:
        return compile_(cache=True)
    except RuntimeError:  # numba found no writable folder, so each process compiles for itself
        return compile_()


class _CompileNotice(event.Listener):
    said = False

    def on_start(self, compilation: Any) -> None:
        if not self.said and compilation.data["dispatcher"].py_func.__module__.startswith("gmmtex."):
            self.said = True
            logger.info("Compiling kernels for this processor. This happens once and takes some seconds.")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
