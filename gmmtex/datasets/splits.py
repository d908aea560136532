"""Seeded splits of a collection into training and test images."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field, field_validator

from gmmtex.arrays import Indices
from gmmtex.datasets.collection import Collection
from gmmtex.errors import InputError, listed
from gmmtex.limits import REPEATS
from gmmtex.settings import Settings

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Split:
    train: Indices
    test: Indices


class Splits(Settings):
    train: int | float = 0.8
    """A count of training images per class, or their share of each class."""
    repeats: int = Field(default=10, ge=1, le=REPEATS)
    seed: int = Field(default=0, ge=0)
    """Also seeds the mixtures."""

    @field_validator("train", mode="before")
    @classmethod
    def _is_count_or_share(cls, given: Any) -> int | float:
        text = str(given).strip()
        try:
            if text.isdecimal() and int(text) > 0:
                return int(text)
            share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
            if 0 < share < 1:
                return share
        except ValueError:
            pass
        raise ValueError(
            f"give a count per class, such as 10, or a share below 1, such as 0.8, not {text!r}."
        )

    def draw(self, collection: Collection) -> list[Split]:
        """Stratified splits that keep each group on one side. More repeats only add splits."""
        members: list[dict[int, int]] = [{} for _ in range(collection.groups.max() + 1)]
        for group, label in zip(collection.groups.tolist(), collection.labels.tolist(), strict=True):
            members[group][label] = members[group].get(label, 0) + 1
        quotas, splits = self._quotas(collection), []
        for repeat in range(self.repeats):
            order = np.random.default_rng([self.seed, repeat]).permutation(len(members))
            trains = np.isin(collection.groups, _training_groups(members, order.tolist(), quotas))
            splits.append(Split(np.flatnonzero(trains), np.flatnonzero(~trains)))
        _check_tested(collection, splits)
        return splits

    def _quotas(self, collection: Collection) -> list[int]:
        sizes = np.bincount(collection.labels)
        if isinstance(self.train, float):
            return np.floor(self.train * sizes + 0.5).clip(1, np.maximum(sizes - 1, 1)).astype(int).tolist()
        if short := [
            f"{name} has {n}" for name, n in zip(collection.classes, sizes, strict=True) if n <= self.train
        ]:
            raise InputError(
                f"Training on {self.train} images per class and testing on the rest needs {self.train + 1} "
                f"in each, but {listed(short)}. Add images, or lower --train (splits.train)."
            )
        return [self.train] * len(sizes)


def _training_groups(members: list[dict[int, int]], order: list[int], quotas: list[int]) -> list[int]:
    """In the order given, each group that fits its classes' quotas or brings a class its first image."""
    taken, chosen = [0] * len(quotas), []
    for group in order:
        counts = members[group].items()
        if all(taken[c] + n <= quotas[c] for c, n in counts) or any(not taken[c] for c, _ in counts):
            chosen.append(group)
            for label, n in counts:
                taken[label] += n
    return chosen


def _check_tested(collection: Collection, splits: list[Split]) -> None:
    if not all(len(split.test) for split in splits):
        raise InputError(
            "No image is left to test on: a class needs two different images, or two groups. "
            "Add images, or use `gmmtex train`, which needs only one per class."
        )
    tested = set(collection.labels[np.concatenate([split.test for split in splits])].tolist())
    if untested := [name for label, name in enumerate(collection.classes) if label not in tested]:
        logger.warning(
            "Trained on but never tested, for want of a second image or group: %s.", listed(untested)
        )
