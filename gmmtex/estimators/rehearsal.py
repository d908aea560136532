"""Tiny runs of a recipe's parts, which make them compile their kernels."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from gmmtex.features.base import Features
from gmmtex.measures.base import BoundedMeasure, Measure
from gmmtex.mixtures.base import MixtureFit
from gmmtex.mixtures.batch import Mixtures
from gmmtex.runtime.parallel import thread_count
from gmmtex.runtime.rehearsal import rehearsing

if TYPE_CHECKING:
    from gmmtex.config.schema import Config


def compiling_ahead(first: "Config", *later: "Config", n_jobs: int | None) -> AbstractContextManager[None]:
    """For a block that runs these configs in turn: spare cores compile the parts that it reaches late."""
    steps: list[tuple[Callable[[Any], None], object]] = [(_compare, first.measure)]
    for config in later:
        steps += [(_compare, config.measure), (_describe, config.features), (_fit, config.mixture)]
    calls = [partial(step, part) for step, part in steps if _is_built_in(part)]
    return rehearsing(calls, thread_count(n_jobs) - 1)


def _is_built_in(part: Any) -> bool:
    return type(part).__module__.startswith("gmmtex.") and not any(map(callable, vars(part).values()))


def _describe(features: Features) -> None:
    features.describe(np.zeros((2 * features.smallest_side,) * 2, np.uint8), features.views)


def _fit(fit: MixtureFit) -> None:
    points = np.random.default_rng(0).normal(size=(100, 2))
    # One component needs no k-means, which the block may be compiling just now.
    for variant in fit.model_copy(update={"components": 1}), fit:
        variant.fit([points], [0], variant.learn(points, 0))


def _compare(measure: Measure) -> None:
    rng = np.random.default_rng(0)
    mixtures = Mixtures(np.ones((4, 1)), rng.normal(size=(4, 1, 2)), np.tile(np.eye(2), (4, 1, 1, 1)))
    embedded = measure.embed(mixtures, measure.learn(mixtures))
    measure.between(embedded, embedded)
    if isinstance(measure, BoundedMeasure):
        measure.lower_bound(embedded)
