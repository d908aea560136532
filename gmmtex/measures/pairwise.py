"""The public way to compare batches of mixtures."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gmmtex.arrays import Floats
from gmmtex.errors import InputError
from gmmtex.measures.base import Measure
from gmmtex.measures.custom import Custom
from gmmtex.measures.kinds import MEASURES
from gmmtex.measures.tiles import distance_matrix
from gmmtex.mixtures.batch import Mixtures
from gmmtex.runtime.parallel import single_threaded
from gmmtex.settings import choose


def pairwise(
    a: Mixtures,
    b: Mixtures | None = None,
    *,
    measure: str | Measure | Callable[[Mixtures, Mixtures], float] = "spd",
    n_jobs: int | None = -1,
    **options: Any,
) -> Floats:
    """The measure from each mixture of `a` to each of `b`.

    Parameters
    ----------
    a : Mixtures
    b : Mixtures, optional
        By default `a`. A measure that learns does so from this side.
    measure : str, Measure or callable, default="spd"
        A name, a ready measure, or a function of two single mixtures.
    n_jobs : int, default=-1
        Threads. The result does not depend on it.
    **options
        The named measure's settings, or `symmetric` for a function.

    Returns
    -------
    array of shape (N, M)

    Raises
    ------
    InputError
        For an unknown measure or option, mixtures that it cannot compare, or a value that is not finite.
    """
    chosen = _resolve(measure, options)
    training = a if b is None else b
    _check_comparable(a, training, chosen)
    with single_threaded():
        learned = chosen.learn(training)
        if not len(a):
            return np.empty((0, len(training)))
        rows, columns = chosen.embed(a, learned), None if b is None else chosen.embed(b, learned)
        return distance_matrix(chosen, rows, columns, n_jobs=n_jobs)


def _resolve(measure: object, options: dict[str, Any]) -> Measure:
    if isinstance(measure, Measure):
        if options:
            raise InputError(
                f"measure: a ready measure takes no options. Give {', '.join(options)} to its class."
            )
        return measure
    if callable(measure):
        return Custom.parse({**options, "function": measure}, "measure")
    return choose(MEASURES, measure, options, "measure")


def _check_comparable(a: Mixtures, b: Mixtures, measure: Measure) -> None:
    for name, side in ("a", a), ("b", b):
        if not isinstance(side, Mixtures):
            raise InputError(
                f"{name} must be Mixtures, not {type(side).__name__}. "
                "Make them with Mixtures(weights, means, covariances) or fit_mixtures(points)."
            )
    if a.n_features != b.n_features:
        raise InputError(
            f"a has {a.n_features} dimensions and b has {b.n_features}. Fit both on the same features."
        )
    if measure.same_components and a.n_components != b.n_components:
        raise InputError(
            f"a has {a.n_components} components and b has {b.n_components}, but this measure needs the same "
            "number on both sides. Refit one side, or choose a measure such as 'wasserstein'."
        )
