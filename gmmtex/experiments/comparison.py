"""Several configs on the same images and splits, sharing the stages that they have in common."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from gmmtex.config.files import load_config
from gmmtex.config.schema import Config
from gmmtex.datasets.collection import Collection
from gmmtex.errors import InputError
from gmmtex.experiments.evaluation import evaluate
from gmmtex.experiments.results import Accuracy, Results
from gmmtex.limits import VARIANTS
from gmmtex.runtime.cache import Cache
from gmmtex.runtime.progress import tracked
from gmmtex.runtime.workspace import Workspace


@dataclass(frozen=True)
class Variant:
    label: str
    results: Results
    difference: Accuracy | None
    """Split by split, its accuracy minus the first variant's; None unless their splits are the same."""


def grid(
    source: str | Path, fixed: Mapping[str, Any], varied: Mapping[str, Sequence[Any]]
) -> dict[str, Config]:
    """A config for each combination of the varied values, by label."""
    if (size := math.prod(map(len, varied.values()))) > VARIANTS:
        raise InputError(f"The grid has {size:,} variants, and the limit is {VARIANTS:,}. Vary fewer values.")
    choices = (dict(zip(varied, values, strict=True)) for values in product(*varied.values()))
    return {
        ", ".join(f"{key}={_spell(value)}" for key, value in choice.items()): load_config(
            source, {**fixed, **choice}
        )
        for choice in choices
    }


def _spell(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_spell(item)}" for key, item in value.items()) + "}"
    return f"[{', '.join(map(_spell, value))}]" if isinstance(value, list) else str(value)


def compare(configs: Mapping[str, Config], *, n_jobs: int | None, cache: Cache) -> list[Variant]:
    """Evaluate each config. Shared work is timed with the first variant that needs it."""
    variants: list[Variant] = []
    collections: dict[object, Collection] = {}
    for label, config in tracked(configs.items(), len(configs), "variants"):
        work, images = Workspace(n_jobs, cache), (config.dataset, config.demands())
        if images not in collections:
            collections = {images: config.dataset.read(config.demands(), n_jobs)}
        results = Results.of(evaluate(config, collections[images], work))
        variants.append(
            Variant(label, results, _difference(results, variants[0].results) if variants else None)
        )
    return variants


def _difference(results: Results, first: Results) -> Accuracy | None:
    def pairing(run: Results) -> object:
        return run.data.digest, run.config["splits"], run.config["dataset"]["groups"]

    if pairing(results) != pairing(first):
        return None
    return Accuracy.over(np.subtract(results.accuracy.splits, first.accuracy.splits).tolist())
