"""The interval probability error: the paper's measure of how far apart two distributions are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gmmtex.arrays import Floats
from gmmtex.density.checks import as_bounds, as_count, as_rows, finite_extremes
from gmmtex.density.gaussians import AxisGaussians
from gmmtex.errors import InputError

MOST_CELLS = 10_000_000


def ipe(f: Any, g: Any, *, bounds: ArrayLike, n_intervals: int = 100) -> float:
    """Σ |P_f(ω) − P_g(ω)| over equal intervals ω within `bounds`, and the two half-lines beyond: 0 to 2.

    Parameters
    ----------
    f, g : samples, or a fitted GridMixture
        In one dimension also a distribution function, anything with a method `cdf` like SciPy's
        distributions, or a fitted scikit-learn `GaussianMixture`.
    bounds : (low, high), or one such pair per axis
        With several axes the ω are the cells of the product grid.
    n_intervals : int, default=100
        On each axis.

    Raises
    ------
    InputError
        For bad bounds, too many cells, or an argument that is not a distribution.
    """
    pairs, count = as_bounds(bounds, None), as_count(n_intervals, "n_intervals")
    if count ** len(pairs) > MOST_CELLS or len(pairs) > 3:
        raise InputError(
            f"n_intervals={count} on each of {len(pairs)} axes makes {count ** len(pairs):,} cells. "
            f"Keep to three axes and {MOST_CELLS:,} cells."
        )
    edges = [np.r_[-np.inf, np.linspace(low, high, count + 1), np.inf] for low, high in pairs]
    return min(float(np.abs(_probabilities(f, "f", edges) - _probabilities(g, "g", edges)).sum()), 2.0)


def _probabilities(source: Any, name: str, edges: Sequence[Floats]) -> Floats:
    if hasattr(source, "cell_probabilities"):
        return source.cell_probabilities(edges)
    if hasattr(source, "covariances_") and source.means_.shape[1] == len(edges) == 1:
        return AxisGaussians.from_sklearn(source).cell_probabilities(edges)
    cdf = getattr(source, "cdf", source)
    if callable(cdf) and len(edges) == 1:
        masses = np.diff(np.ravel(cdf(edges[0][1:-1])), prepend=0, append=1)
        if len(masses) != len(edges[0]) - 1 or not np.all(masses > -1e-9):
            raise InputError(f"{name} is not a distribution function. Give one that rises from 0 to 1.")
        return masses
    points = np.asarray(as_rows(source, name))
    if points.shape[1:] != (len(edges),) or not len(points):
        raise InputError(
            f"{name} is a {type(source).__name__} of shape {points.shape}, and bounds has {len(edges)} axes. "
            "Give samples with one column per axis, or a fitted GridMixture."
        )
    finite_extremes(points, name)
    # Intervals include their upper edge, as they do for a distribution function.
    cells = [np.searchsorted(cuts[1:-1], values) for cuts, values in zip(edges, points.T, strict=True)]
    shape = [len(cuts) - 1 for cuts in edges]
    counts = np.bincount(np.ravel_multi_index(cells, shape), minlength=np.prod(shape))
    return counts.reshape(shape) / len(points)
