"""Array types. Axes: N and M mixtures, K components, n dimensions, m points, V views, R regions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

Pixels = NDArray[Any]
"""An image, (height, width) or (height, width, 3) in RGB: uint8, or float32 on the same 0–255 scale."""

Arrays = dict[str, NDArray[Any]]
"""Named numeric arrays: the one form in which parts hand over what is cached or stored in a model."""


def take(arrays: Arrays, rows: Indices | slice) -> Arrays:
    """The same rows of every array."""
    return {name: array[rows] for name, array in arrays.items()}


def join(batches: Sequence[Arrays]) -> Arrays:
    """The batches' rows, one after another."""
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def count(arrays: Arrays) -> int:
    """The number of rows that the arrays share."""
    return len(next(iter(arrays.values())))


def slices(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `length` items."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def flatten(nested: dict[str, Arrays]) -> Arrays:
    """Groups of arrays as one, named `group/name`."""
    return {f"{group}/{name}": array for group, arrays in nested.items() for name, array in arrays.items()}


def nest(flat: Arrays) -> dict[str, Arrays]:
    """The inverse of `flatten`, but for groups without arrays."""
    nested: dict[str, Arrays] = {}
    for path, array in flat.items():
        group, name = path.split("/", 1)
        nested.setdefault(group, {})[name] = array
    return nested
