"""Machine code on disk, named by everything it was made from. A file that cannot be used is a miss."""

import hashlib
import os
import pickle
import re
import shutil
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from inspect import ismodule
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from platformdirs import user_cache_path

KEPT_FOLDERS = 200
"""One version of gmmtex fills about thirty on each kind of processor. The longest unused go first."""

_FOLDER = re.compile(r"[\w.]+-[\w-]*-[0-9a-f]{24}")
_COMPILED_CODE = re.compile(rb"^(from|import) (numba|gmmtex\.runtime\.(compiled|lanes))\b", re.MULTILINE)


class KernelCache(CompileResultCacheImpl):
    """One file for each signature of a kernel, written whole or not at all, with no index to outdate."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.module, self.name = function.__module__, function.__name__
        # Read now, since the file may change while the process runs.
        self.source = _source_digest(self.module)
        self.enclosed = [cell.cell_contents for cell in function.__closure__ or ()]

    def load(self, types: tuple[Any, ...], context: Any) -> Any:
        """The stored code for these argument types, or None."""
        path = self._path(types, context.codegen())
        try:
            stored = path.read_bytes()
        except OSError:
            return None
        if stored[:32] != hashlib.sha256(stored[32:]).digest():
            return None
        with suppress(OSError):
            os.utime(path.parent)
        rtsys.initialize(context)  # all that stored code needs; the rest of numba is slow to import
        return self.rebuild(context, pickle.loads(stored[32:]))

    def save(self, types: tuple[Any, ...], code: Any) -> None:
        if code.library.has_dynamic_globals:  # addresses that hold only in this process
            return
        path, payload = self._path(types, code.codegen), dumps(self.reduce(code))
        draft = path.with_name(uuid.uuid4().hex)
        with suppress(OSError):
            if not path.parent.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                _remove_unused(path.parent.parent)
            try:
                draft.write_bytes(hashlib.sha256(payload).digest() + payload)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def _path(self, types: tuple[Any, ...], codegen: Any) -> Path:
        target = _, processor, _ = codegen.magic_tuple()
        tools = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        switches = int(numba.config.OPT), numba.config.BOUNDSCHECK
        folder = f"{self.module}-{processor}-{_digest(self.source, target, tools, switches)}"
        return _root() / folder / f"{self.name}-{_digest(list(map(str, types)), self.enclosed)}"


def _root() -> Path:
    if numba.config.CACHE_DIR:
        return Path(numba.config.CACHE_DIR) / "gmmtex-kernels"
    return user_cache_path("gmmtex", appauthor=False) / "kernels"


def _remove_unused(root: Path) -> None:
    folders = [folder for folder in root.iterdir() if _FOLDER.fullmatch(folder.name)]
    for folder in sorted(folders, key=os.path.getmtime)[:-KEPT_FOLDERS]:
        shutil.rmtree(folder, ignore_errors=True)


@cache
def _source_digest(module: str) -> str:
    """A module's source, the constants it imports, and likewise for the compiled code that it imports."""
    ingredients: list[object] = [_source(module)]
    for name, value in list(vars(sys.modules[module]).items()):
        home = value.__name__ if ismodule(value) else getattr(value, "__module__", None) or ""
        if isinstance(value, int | float | tuple | np.ndarray | np.generic):
            ingredients.append((name, value.tolist() if isinstance(value, np.ndarray) else value))
        elif home != module and home.startswith("gmmtex.") and _COMPILED_CODE.search(_source(home)):
            ingredients.append(_source_digest(home))
    return _digest(*ingredients)


@cache
def _source(module: str) -> bytes:
    return Path(str(sys.modules[module].__file__)).read_bytes()


def _digest(*ingredients: object) -> str:
    return hashlib.sha256(repr(ingredients).encode()).hexdigest()[:24]
