"""Checks on the samples, intervals and counts that users pass. Each raises InputError."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gmmtex.arrays import Floats, slices
from gmmtex.density.layout import BLOCK
from gmmtex.errors import InputError


def as_rows(samples: ArrayLike, name: str) -> Any:
    """The samples with one row each: a flat array is one-dimensional data. Data frames pass unchanged."""
    if np.ma.is_masked(samples):
        raise InputError(f"{name} has masked values. Pass only the rows that have none.")
    try:
        rows: Any = samples if hasattr(samples, "shape") else np.asarray(samples)
    except ValueError as error:
        raise InputError(f"{name} is not an array with one row per sample: {error}") from error
    return np.asarray(rows)[:, None] if len(rows.shape) == 1 else rows


def finite_extremes(points: Floats, name: str) -> Floats:
    """Each axis's least and greatest value, as (n, 2). Raises InputError unless all are finite numbers."""
    if points.dtype.kind not in "biuf":
        raise InputError(
            f"{name} holds {points.dtype}. Convert it to numbers; times, for example, to seconds."
        )
    extremes = np.array([(values.min(), values.max()) for values in points.T], dtype=np.float64)
    if np.isfinite(extremes).all():
        return extremes
    rows = next(rows for rows in slices(len(points), BLOCK) if not np.isfinite(points[rows]).all())
    row = rows.start + int(np.isfinite(points[rows]).all(axis=1).argmin())
    raise InputError(f"{name}[{row}] is {points[row]}. Drop the rows that hold NaN or infinity.")


def as_bounds(bounds: ArrayLike, dimension: int | None) -> Floats:
    """(low, high) for each axis, as (n, 2). One pair serves all `dimension` axes."""
    pairs = np.atleast_2d(_as_numbers(bounds, "bounds"))
    shape = (dimension or len(pairs), 2)
    if pairs.shape not in (shape, (1, 2)) or not np.all(np.isfinite(pairs) & (pairs[:, :1] < pairs[:, 1:])):
        raise InputError(
            f"bounds is {bounds!r}. Give finite (low, high) with low < high, once or for each axis."
        )
    return np.broadcast_to(pairs, shape).copy()


def as_edges(edges: Sequence[ArrayLike], dimension: int) -> list[Floats]:
    """One ascending array for each axis."""
    arrays = [_as_numbers(axis, "edges") for axis in edges] if np.iterable(edges) else []
    if len(arrays) != dimension or any(a.ndim != 1 or len(a) < 2 or np.any(a[1:] < a[:-1]) for a in arrays):
        raise InputError(
            f"edges must be a list of {dimension} ascending arrays, one for each axis of the model."
        )
    return arrays


def as_boxes(low: ArrayLike, high: ArrayLike, dimension: int) -> Floats:
    """Lower and upper corners, as (2, ..., n). In one dimension the corners come without the last axis."""
    ends = _as_numbers(low, "low"), _as_numbers(high, "high")
    try:
        corners = np.stack(np.broadcast_arrays(*ends, np.empty(() if dimension == 1 else dimension))[:2])
    except ValueError as error:
        shapes = f"low has shape {ends[0].shape} and high {ends[1].shape}"
        raise InputError(f"{shapes}. Give matching corners in {dimension} dimensions.") from error
    if np.any(corners[0] > corners[1]):
        raise InputError("low is above high. Swap them.")
    return corners[..., None] if dimension == 1 else corners


def as_count(value: object, name: str) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 1:
        raise InputError(f"{name} is {value!r}. Give a whole number of at least 1.")
    return int(value)


def as_width(value: object) -> float:
    if not isinstance(value, Real) or not 0.05 <= float(value) <= 10_000:
        raise InputError(f"width is {value!r}. Give σ in grid spacings, from 0.05 to 10,000; 1 is usual.")
    return float(value)


def _as_numbers(values: ArrayLike, name: str) -> Floats:
    try:
        numbers = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array of numbers: {error}") from error
    if np.isnan(numbers).any():
        raise InputError(f"{name} holds NaN. Give numbers.")
    return numbers
