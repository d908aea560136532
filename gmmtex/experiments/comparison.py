"""Several configs side by side, each tested against the first that has the same splits."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from gmmtex.arrays import Bools, Indices
from gmmtex.config.schema import Config
from gmmtex.datasets.collection import Collection
from gmmtex.experiments.evaluation import Evaluation, evaluate
from gmmtex.experiments.results import Results
from gmmtex.experiments.statistics import Difference, difference
from gmmtex.runtime.cache import Cache
from gmmtex.runtime.progress import tracked
from gmmtex.runtime.workspace import Workspace

TRAIN = "splits.train"


@dataclass(frozen=True)
class Variant:
    label: str
    results: Results
    against: str | None
    """The first variant with the same splits; None if there is no earlier one."""
    difference: Difference | None
    """Its accuracy minus that variant's, on the splits that they share."""


def compare(configs: Mapping[str, Config], *, n_jobs: int | None, cache: Cache) -> list[Variant]:
    """Evaluate each config, and test the differences. Shared work is timed with the first that needs it."""
    evaluated = evaluate_each(list(configs.values()), n_jobs=n_jobs, cache=cache)
    runs = {label: _Run.of(evaluation) for label, evaluation in zip(configs, evaluated, strict=True)}
    firsts = {
        label: next(first for first in runs if run.shares_splits(runs[first])) for label, run in runs.items()
    }
    paired = {label: first for label, first in firsts.items() if first != label}
    differences = {label: runs[label].minus(runs[first], len(paired)) for label, first in paired.items()}
    return [
        Variant(label, run.results, paired.get(label), differences.get(label)) for label, run in runs.items()
    ]


def evaluate_each(
    configs: Sequence[Config], *, n_jobs: int | None, cache: Cache, prune: bool = False
) -> Iterator[Evaluation]:
    """Neighbours in the list that have the same images read them once."""
    collections: dict[object, Collection] = {}
    for config in tracked(configs, len(configs), "variants"):
        work, images = Workspace(n_jobs, cache), (config.dataset, config.demands())
        if images not in collections:
            collections = {images: config.dataset.read(config.demands(), n_jobs)}
        yield evaluate(config, collections[images], work, prune=prune)


@dataclass(frozen=True)
class _Run:
    """What pairing needs of an evaluation, without its pixels."""

    results: Results
    splits: list[bytes]
    """For each split, a digest of the pixels and labels on each side."""
    hits: list[Bools]
    groups: list[Indices]

    @classmethod
    def of(cls, evaluation: Evaluation) -> Self:
        collection, splits, hits, groups = evaluation.collection, [], [], []
        pairs = zip(collection.pictures, collection.labels, strict=True)
        images = np.array([picture.digest + collection.classes[label] for picture, label in pairs], object)
        for outcome in evaluation.outcomes:
            train, test = outcome.split.train, outcome.split.test
            order = images[test].argsort(kind="stable")
            splits.append(
                hashlib.sha256(ascii([sorted(images[train]), sorted(images[test])]).encode()).digest()
            )
            hits.append((outcome.predicted == collection.labels[test])[order])
            groups.append(collection.groups[test][order])
        return cls(Results.of(evaluation), splits, hits, groups)

    def shares_splits(self, other: Self) -> bool:
        """More repeats only add splits, so the shorter list counts."""
        return all(ours == theirs for ours, theirs in zip(self.splits, other.splits, strict=False))

    def minus(self, other: Self, comparisons: int) -> Difference:
        gains = [np.subtract(*pair, dtype=float) for pair in zip(self.hits, other.hits, strict=False)]
        assert other.results.protocol
        return difference(
            gains, other.groups[: len(gains)], other.results.protocol.train, comparisons=comparisons
        )


def learning_curves(variants: Sequence[Variant]) -> dict[str, list[Results]]:
    """The variants that differ in `splits.train` alone, by what is left of their label."""
    alike: dict[str, list[Variant]] = {}
    for variant in variants:
        config = variant.results.config
        # Parts of a user's own can differ and have the same name, so a grid's label tells them apart.
        name = _without_train(variant.label) if f"{TRAIN}=" in variant.label else ""
        key = ascii([name, config | {"splits": config["splits"] | {"train": None}}])
        alike.setdefault(key, []).append(variant)
    return {
        _without_train(members[0].label): [variant.results for variant in members]
        for members in alike.values()
        if len({variant.results.config["splits"]["train"] for variant in members}) > 1
    }


def _without_train(label: str) -> str:
    return ", ".join(part for part in label.split(", ") if not part.startswith(f"{TRAIN}="))
