"""The ways to fit mixtures, by the name that `mixture.fit` gives, and `fit_mixtures`."""

import logging
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gmmtex.arrays import Arrays, Floats, slices
from gmmtex.errors import InputError
from gmmtex.mixtures import checks
from gmmtex.mixtures.anchored import Anchored
from gmmtex.mixtures.base import MixtureFit, PointSets
from gmmtex.mixtures.batch import Mixtures
from gmmtex.mixtures.em import Em
from gmmtex.mixtures.one_iteration import OneIteration
from gmmtex.runtime.parallel import run_tasks, single_threaded
from gmmtex.settings import choose

logger = logging.getLogger(__name__)

FITS: dict[str, type[MixtureFit]] = {"em": Em, "one-iteration": OneIteration, "anchored": Anchored}

PointWeights = list[Floats | None]

LARGEST = 1e50
"""Squares of coordinates, divided by the least regularisation, must stay finite."""
TASK_NUMBERS = 250_000
"""Coordinates in one task: some milliseconds of work."""


def fit_mixtures(
    points: ArrayLike | Iterable[ArrayLike],
    n_components: int = 5,
    *,
    weights: Iterable[ArrayLike | None] | None = None,
    method: str = "em",
    random_state: int = 0,
    n_jobs: int | None = -1,
    **options: Any,
) -> Mixtures:
    """Fit one Gaussian mixture to each of N sets of points.

    Parameters
    ----------
    points : array of shape (N, m, n), or N arrays of shape (m, n)
        The sets, which may differ in m. Coordinates must be finite and within ±1e50.
    n_components : int, default=5
    weights : N arrays of shape (m,), optional
        A weight of 3 counts as three copies of the point, and 0 as none. None weighs a set's points alike.
    method : {"em", "one-iteration", "anchored"}, default="em"
        `anchored` learns its anchors from a sample of all the points.
    random_state : int, default=0
    n_jobs : int, default=-1
        Threads. The result does not depend on it.
    **options
        The method's settings, such as `shrinkage` and `regularisation`.

    Returns
    -------
    Mixtures
        Degenerate sets give valid mixtures, and one warning that counts them.

    Raises
    ------
    InputError
        For a wrong shape, value or option.
    """
    if "components" in options:
        raise InputError("Give the number of components as n_components.")
    fit = choose(FITS, method, {"components": n_components, **options}, "method")
    if not isinstance(random_state, int | np.integer) or random_state < 0:
        raise InputError(f"random_state is {random_state!r:.60}. Give a whole number, 0 or more.")
    with single_threaded():
        sets = _point_sets(points)
        return _fit(fit, sets, _point_weights(weights, sets), fit.seed_in(int(random_state)), n_jobs)


def _fit(fit: MixtureFit, sets: PointSets, weights: PointWeights, seed: int, n_jobs: int | None) -> Mixtures:
    # One seed per set, so that a set's mixture stays the same when others are appended.
    seeds = np.random.SeedSequence(seed).generate_state(len(sets)).tolist()
    learned = fit.learn(_sample(sets, weights, fit.sample_size, seed), seeds[0]) if fit.sample_size else {}
    per_task = max(1, TASK_NUMBERS * len(sets) // sum(own.size for own in sets))
    tasks = [(sets[rows], seeds[rows], weights[rows]) for rows in slices(len(sets), per_task)]
    batches, repairs = zip(*run_tasks(partial(_fit_task, fit, learned), tasks, n_jobs=n_jobs), strict=True)
    if sum(repairs):
        logger.warning(
            "%d of %d fits had an empty or collapsed component and were repaired. "
            "Fewer components or more points would avoid that.",
            *(sum(repairs), len(sets)),
        )
    return Mixtures.concatenate(batches) if len(batches) > 1 else batches[0]


def _fit_task(
    fit: MixtureFit, learned: Arrays, task: tuple[PointSets, list[int], PointWeights]
) -> tuple[Mixtures, int]:
    sets, seeds, weights = task
    return fit.fit(sets, seeds, learned, weights)


def _point_sets(points: Any) -> PointSets:
    shapes = "Give (N, m, n), or a list of arrays (m, n), with no empty axis."
    if hasattr(points, "shape") and getattr(points, "dtype", None) != np.object_:
        array = checks.real_array("points", points, largest=LARGEST)
        if array.ndim != 3 or not array.size:
            hint = " For a single set, give points[None]." if array.ndim == 2 else ""
            raise InputError(f"points has the shape {array.shape}. {shapes}{hint}")
        return array
    given = enumerate(points if isinstance(points, Iterable) else ())
    sets = [checks.real_array(f"points[{row}]", own, largest=LARGEST) for row, own in given]
    if not sets:
        raise InputError(f"points holds no set. {shapes}")
    for row, own in enumerate(sets):
        if own.ndim != 2 or not own.size:
            hint = " For a single set, give [points]." if own.ndim == 1 else ""
            raise InputError(f"points[{row}] has the shape {own.shape}. {shapes}{hint}")
        if own.shape[1] != sets[0].shape[1]:
            raise InputError(
                f"points[{row}] has {own.shape[1]} coordinates and points[0] has {sets[0].shape[1]}. "
                "Sets may differ only in their number of points."
            )
    return sets


def _point_weights(weights: Any, sets: PointSets) -> PointWeights:
    if weights is None:
        return [None] * len(sets)
    given = list(weights) if isinstance(weights, Iterable) else []
    if len(given) != len(sets):
        raise InputError(f"weights must hold one array for each set: {len(sets)}, not {len(given)}.")
    return [
        None if own is None else _checked_weights(f"weights[{row}]", own, len(sets[row]))
        for row, own in enumerate(given)
    ]


def _checked_weights(name: str, values: ArrayLike, count: int) -> Floats:
    weights = checks.real_array(name, values, largest=LARGEST)
    if weights.shape != (count,):
        raise InputError(f"{name} has the shape {weights.shape}. Give one weight per point, ({count},).")
    if weights.min() < 0:
        raise InputError(f"{name}[{weights.argmin()}] is {weights.min():g}. No weight can be negative.")
    if not weights.any():
        raise InputError(f"{name} is 0 for every point, which leaves nothing to fit. Leave the set out.")
    return weights


def _sample(sets: PointSets, weights: PointWeights, size: int, seed: int) -> Floats:
    """`size` points, drawn by weight. Whole-number weights give the sample that repeated points would."""
    pairs = zip(sets, weights, strict=True)
    masses = np.concatenate([np.ones(len(points)) if own is None else own for points, own in pairs])
    ends, rng = masses.cumsum(), np.random.default_rng(seed)
    if ends[-1] < 2**53 and (masses == masses.round()).all():
        draws = rng.choice(int(ends[-1]), min(size, int(ends[-1])), replace=False)
        return np.concatenate(sets)[ends.searchsorted(draws, side="right")]
    return np.concatenate(sets)[rng.choice(len(masses), size, p=masses / masses.sum())]
