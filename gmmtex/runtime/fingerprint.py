"""A digest of what a part would do: its settings, the files they name, and a user's own code."""

import hashlib
import json
import os
import sys
import sysconfig
from enum import Enum
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from pydantic import BaseModel

PACKAGE = Path(__file__).parents[1]
LIBRARIES = [Path(sysconfig.get_path(name)) for name in ("purelib", "platlib")]


def fingerprint(*values: Any) -> str:
    """Raises an error for a value whose content cannot be read, such as an open file or a lock."""
    return hashlib.sha256(json.dumps([code_digest(), _spell(values, [])]).encode()).hexdigest()


@cache
def code_digest() -> str:
    """The version number alone would miss the changes between two installs from git."""
    return np.__version__ + _content(PACKAGE, "*.py")


def _content(path: Path, pattern: str = "*") -> str:
    digest = hashlib.sha256()
    for file in filter(Path.is_file, sorted(path.rglob(pattern)) if path.is_dir() else [path]):
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def _spell(value: Any, seen: list[Any]) -> Any:
    """JSON values that differ whenever the value's behaviour can."""
    spell = partial(_spell, seen=seen)
    match value:
        case None | bool() | int() | float() | str():
            return value
        case Path():
            return [str(value), _content(value)]
        case np.ndarray() | np.generic() if value.dtype != object:
            return [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
        case bytes() | complex() | range() | slice() | Enum() | np.dtype() | np.ufunc():
            return repr(value)
        case list() | tuple():
            return list(map(spell, value))
        case set() | frozenset():
            return sorted(json.dumps(spell(item)) for item in value)
        case dict():
            return spell(list(value.items()))
        case CodeType():
            return spell([value.co_code, value.co_consts, value.co_names])
        case BaseModel() if _library(type(value).__module__) == "gmmtex":
            return [type(value).__name__, spell(dict(value))]
    for place, earlier in enumerate(seen):
        if earlier is value:
            return ["again", place]
    seen.append(value)
    return spell(_behaviour(value))


def _behaviour(value: Any) -> Any:
    """An installed library's code is known by its version; a user's own by all that it refers to."""
    if isinstance(value, ModuleType):
        return [value.__name__, _library(value.__name__) or _members(value)]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, partial):
        return [value.func, _named_files(value.args), _named_files(value.keywords.values()), value.keywords]
    if isinstance(value, property):
        return value.fget
    if hasattr(value, "__wrapped__"):  # decorated: cached, compiled, static
        return [value.__wrapped__, getattr(value, "__code__", None), _closure(value)]
    library = _library(getattr(value, "__module__", None))
    if library and hasattr(value, "__qualname__"):
        return [library, value.__module__, value.__qualname__, _closure(value)]
    if isinstance(value, FunctionType):
        used = [value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__]
        given = [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values(), *_closure(value), *used]
        return [value.__code__, given, _named_files([*given, *value.__code__.co_consts])]
    if isinstance(value, type):
        return [value.__qualname__, value.__bases__, _members(value)]
    state = value.__reduce_ex__(4)[1:3]  # what a copy of it would be made from
    return [type(value), state, _named_files(getattr(value, "__dict__", {}).values())]


def _members(owner: Any) -> dict[str, Any]:
    plumbing = "__", "_abc_", "model_config"
    return {k: v for k, v in vars(owner).items() if not k.startswith(plumbing) or isinstance(v, FunctionType)}


def _closure(function: Any) -> list[Any]:
    return [cell.cell_contents for cell in getattr(function, "__closure__", None) or ()]


def _names(code: CodeType) -> list[str]:
    inner = (
        name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant)
    )
    return [*code.co_names, *inner]


def _named_files(values: Any) -> list[Path]:
    return [Path(value) for value in values if isinstance(value, str) and os.path.isfile(value)]  # noqa: PTH113


@cache
def _library(module: str | None) -> str | None:
    """The installed package that holds the module, with its version; None for a user's own code."""
    top = (module or "").partition(".")[0]
    file = getattr(sys.modules.get(module or ""), "__file__", None)
    if top == "gmmtex" or top in sys.stdlib_module_names - {"__main__"}:
        return top
    if file and any(map(Path(file).is_relative_to, LIBRARIES)) and top != "__main__":
        return f"{top} {getattr(sys.modules[top], '__version__', '')} {_content(Path(file))}"
    return None
