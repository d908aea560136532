"""The variants of a comparison: each method with each combination of values, and their labels."""

import math
import os
from collections.abc import Mapping, Sequence
from itertools import product
from numbers import Real
from pathlib import Path
from typing import Any

from gmmtex.config.schema import name_of
from gmmtex.errors import InputError
from gmmtex.limits import VARIANTS


def grid(names: Sequence[str], varied: Mapping[str, Sequence[Any]]) -> dict[str, tuple[int, dict[str, Any]]]:
    """By label, each combination of a named config, as its position, and the varied values."""
    if (size := len(names) * math.prod(map(len, varied.values()))) > VARIANTS:
        raise InputError(f"The grid has {size:,} variants, and the limit is {VARIANTS:,}. Vary fewer values.")
    axes = [
        [(f"{key}={name}", value) for name, value in zip(short_names(values), values, strict=True)]
        for key, values in varied.items()
    ]
    variants = {}
    for (position, name), *chosen in product(enumerate(names), *axes):
        parts = [name] * (len(names) > 1 or not varied) + [label for label, _ in chosen]
        variants[", ".join(parts)] = (
            position,
            {key: value for key, (_, value) in zip(varied, chosen, strict=True)},
        )
    return variants


def short_names(values: Sequence[Any]) -> list[str]:
    """Distinct names for labels. Absolute paths lose the folders that they share."""
    names = list(map(_spell, values))
    if parents := [path.parent for path in map(Path, names) if path.is_absolute()]:
        names = [
            os.path.relpath(n, os.path.commonpath(parents)) if Path(n).is_absolute() else n for n in names
        ]
    return [f"{n} ({names[:i].count(n) + 1})" if n in names[:i] else n for i, n in enumerate(names)]


def _spell(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_spell(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_spell, value))}]"
    if isinstance(value, Real):  # NumPy's repr would name its type
        return str(value)
    return str(value) if isinstance(value, str | Path) else name_of(value)
