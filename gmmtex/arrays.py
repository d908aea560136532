"""Array types. Axes: N and M mixtures, K components, n dimensions, m points, V views, R regions."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

Pixels = NDArray[Any]
"""An image, (height, width) or (height, width, 3) in RGB: uint8, or float32 on the same 0–255 scale."""

Arrays = dict[str, NDArray[Any]]
"""Named numeric arrays: the one form in which parts hand over what is cached or stored in a model."""

ByView = dict[str, Arrays]

Item = TypeVar("Item")


def take(arrays: Arrays, rows: Indices | slice) -> Arrays:
    """The same rows of every array."""
    return {name: array[rows] for name, array in arrays.items()}


def join(batches: Sequence[Arrays]) -> Arrays:
    """The batches' rows, one after another."""
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def stack(batches: Iterable[Arrays], rows: int) -> Arrays:
    """`join` into so many rows, without holding the batches and their copy at once."""
    stacked: Arrays = {}
    start = 0
    for batch in batches:
        stacked = stacked or {name: np.empty((rows, *a.shape[1:]), a.dtype) for name, a in batch.items()}
        for name, array in batch.items():
            stacked[name][start : start + len(array)] = array
        start += count(batch)
    return stacked


def count(arrays: Arrays) -> int:
    """The number of rows that the arrays share."""
    return len(next(iter(arrays.values())))


def slices(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `length` items."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def chunks(items: Sequence[Item], largest: int) -> list[Sequence[Item]]:
    """Tasks of at most `largest` items, and smaller if there are few, so that every worker gets some."""
    return [items[rows] for rows in slices(len(items), min(largest, len(items) // 8 + 1))]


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
