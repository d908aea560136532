"""The ways to fit mixtures, by the name that `mixture.fit` gives, and `fit_mixtures`."""

import logging
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gmmtex.arrays import Arrays, Floats, Indices, slices
from gmmtex.errors import InputError
from gmmtex.mixtures import checks
from gmmtex.mixtures.anchored import Anchored
from gmmtex.mixtures.base import MixtureFit
from gmmtex.mixtures.batch import Mixtures
from gmmtex.mixtures.em import Em
from gmmtex.mixtures.one_iteration import OneIteration
from gmmtex.runtime.parallel import run_tasks, single_threaded
from gmmtex.settings import choose

logger = logging.getLogger(__name__)

FITS: dict[str, type[MixtureFit]] = {"em": Em, "one-iteration": OneIteration, "anchored": Anchored}

LARGEST = 1e50
"""Squares of coordinates, divided by the least regularisation, must stay finite."""
TASK_NUMBERS = 250_000
"""Coordinates in one task: some milliseconds of work."""


def fit_mixtures(
    points: ArrayLike,
    n_components: int = 5,
    *,
    method: str = "em",
    random_state: int = 0,
    n_jobs: int | None = -1,
    **options: Any,
) -> Mixtures:
    """One mixture of `n_components` Gaussians for each of N sets of m points, (N, m, n).

    `method` is a name in `FITS`, and `options` are that fit's settings. A method that learns does so from a
    sample of all the points. Degenerate sets give valid mixtures, and one warning that counts them. The
    result does not depend on `n_jobs`.

    Raises `InputError` for a wrong shape, a value that is not finite or is beyond ±1e50, or a wrong option.
    """
    if "components" in options:
        raise InputError("Give the number of components as n_components.")
    fit = choose(FITS, method, {"components": n_components, **options}, "method")
    if not isinstance(random_state, int | np.integer) or random_state < 0:
        raise InputError(f"random_state is {random_state!r:.60}. Give a whole number, 0 or more.")
    with single_threaded():
        return _fit(fit, _point_sets(points), int(random_state), n_jobs)


def _fit(fit: MixtureFit, sets: Floats, random_state: int, n_jobs: int | None) -> Mixtures:
    # One seed per set, so that a set's mixture stays the same when others are appended.
    seeds = np.random.SeedSequence(random_state).generate_state(len(sets))
    learned = (
        fit.learn(_sample(sets, fit.sample_size, random_state), int(seeds[0])) if fit.sample_size else {}
    )
    tasks = [(sets[rows], seeds[rows]) for rows in slices(len(sets), max(1, TASK_NUMBERS // sets[0].size))]
    batches, repairs = zip(*run_tasks(partial(_fit_task, fit, learned), tasks, n_jobs=n_jobs), strict=True)
    if sum(repairs):
        logger.warning(
            "%d of %d fits had an empty or collapsed component and were repaired. "
            "Fewer components or more points would avoid that.",
            *(sum(repairs), len(sets)),
        )
    return Mixtures.concatenate(batches) if len(batches) > 1 else batches[0]


def _point_sets(points: ArrayLike) -> Floats:
    sets = checks.real_array("points", points, largest=LARGEST)
    if sets.ndim != 3 or not sets.size:
        hint = " For a single set, give points[None]." if sets.ndim == 2 else ""
        raise InputError(f"points has the shape {sets.shape}. Give (N, m, n), with no empty axis.{hint}")
    return sets


def _sample(sets: Floats, size: int, seed: int) -> Floats:
    total = len(sets) * sets.shape[1]
    chosen = np.random.default_rng(seed).choice(total, min(size, total), replace=False)
    return sets[np.divmod(chosen, sets.shape[1])]


def _fit_task(fit: MixtureFit, learned: Arrays, task: tuple[Floats, Indices]) -> tuple[Mixtures, int]:
    sets, seeds = task
    return fit.fit(sets, seeds.tolist(), learned)
