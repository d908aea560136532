"""The `splits` section of a config: the protocol that divides images into training and test sets."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from gmmtex.arrays import Bools, Indices
from gmmtex.datasets import protocols
from gmmtex.datasets.collection import Collection
from gmmtex.datasets.protocols import Sides
from gmmtex.datasets.split_files import read_splits
from gmmtex.errors import InputError, counted, listed
from gmmtex.limits import REPEATS
from gmmtex.settings import Settings

logger = logging.getLogger(__name__)

SHARE = 0.8
PROTOCOLS = ("folds", "file", "train_on")
"""The keys that each take the place of random splits."""


@dataclass(frozen=True)
class Split:
    train: Indices
    test: Indices


class Splits(Settings):
    train: int | float = SHARE
    """A count of training images per class, or their share of each class."""
    repeats: int = Field(default=10, ge=1, le=REPEATS)
    seed: int = Field(default=0, ge=0)
    """Also seeds the mixtures."""
    folds: int | Literal["groups"] | None = None
    file: Path | None = None
    train_on: str | None = None
    """A regular expression that is in the names of the training images, and of no test image."""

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

    @field_validator("folds", mode="before")
    @classmethod
    def _is_count_or_groups(cls, given: Any) -> int | str | None:
        if given is None or given == "groups":
            return given
        if str(given).isdecimal() and 2 <= int(given) <= REPEATS:
            return int(given)
        raise ValueError(f"give 2 or more, or `groups` to leave out each group in turn, not {given!r}.")

    @field_validator("train_on")
    @classmethod
    def _is_pattern(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"{pattern!r} is no regular expression: {error}.") from None
        return pattern

    @model_validator(mode="before")
    @classmethod
    def _fold_once(cls, given: Any) -> Any:
        return {"repeats": 1, **given} if isinstance(given, dict) and given.get("folds") else given

    @model_validator(mode="after")
    def _has_one_protocol(self) -> Self:
        if len(chosen := [key for key in PROTOCOLS if getattr(self, key)]) > 1:
            raise ValueError(f"give `{chosen[0]}` or `{chosen[1]}`, not both.")
        if isinstance(self.folds, int) and self.folds * self.repeats > REPEATS:
            raise ValueError(f"`folds` times `repeats` is more than {REPEATS:,}. Lower one.")
        return self

    def draw(self, collection: Collection) -> list[Split]:
        """The protocol's splits. Each trains on every class, and keeps each group on one side."""
        if self.folds == "groups":
            sides = self._thinned(collection, protocols.each_group_out(collection), 1)
        elif self.folds:
            sides = self._thinned(
                collection, protocols.folded(collection, self.folds, self.seed, self.repeats), 1
            )
        elif self.file or self.train_on or collection.given_test is not None:
            given = self._given(collection)
            sides = self._thinned(collection, given, self.repeats if len(given) == 1 else 1)
        else:
            everything = np.ones(len(collection.labels), bool)
            sides = ((train, ~train) for train in self._drawn(collection, everything, self.repeats, spare=1))
        splits = [Split(np.flatnonzero(train), np.flatnonzero(test)) for train, test in sides if test.any()]
        reasons = [f"{name} ({reason})" for name, reason in untested_classes(collection, splits).items()]
        hint = " If they are separate specimens, pass --groups none." if "shots" in "".join(reasons) else ""
        if not splits:
            raise InputError(
                f"No image is left to test on: {listed(reasons)}.{hint} A class needs two groups. "
                "Add images, or use `gmmtex train`, which needs only one per class."
            )
        if reasons:
            logger.warning("Trained on but never tested: %s.%s", listed(reasons), hint)
        return splits

    def _given(self, collection: Collection) -> list[Sides]:
        """The splits that the user or the data's owner chose, less any leak."""
        if self.file:
            chooser, given = f"A split in {self.file}", read_splits(collection, self.file)
        elif self.train_on:
            chooser, given = "splits.train_on", [protocols.by_pattern(collection, self.train_on)]
        else:
            assert collection.given_test is not None
            chooser, given = "The given split", [(~collection.given_test, collection.given_test)]
            logger.info("Testing on the %s set apart for it.", counted(int(given[0][1].sum()), "image"))
        if not given or not all(test.any() for _, test in given):
            raise InputError(f"{chooser} has no test image. Set some apart.")
        for train, _ in given:
            collection.check_trained(np.flatnonzero(train), chooser)
        if not collection.is_grouped:
            return given
        kept = [protocols.without_leaks(collection, *sides) for sides in given]
        if len(leaks := np.flatnonzero((np.array(given) != np.array(kept)).any(axis=(0, 1)))):
            message = "%s has one specimen on both sides. Left out %s, such as %s; --groups none keeps them."
            logger.warning(message, chooser, counted(len(leaks), "image"), collection.pictures[leaks[0]].name)
        return kept

    def _thinned(self, collection: Collection, sides: Iterable[Sides], repeats: int) -> Iterator[Sides]:
        """A count in `train` draws that many from each training side. A share is for random splits alone."""
        if isinstance(self.train, float) and self.train != SHARE:
            logger.warning(
                "A share in --train (splits.train) is for random splits. Give a count, to use fewer."
            )
        for train, test in sides:
            draws = (
                self._drawn(collection, train, repeats, spare=0) if isinstance(self.train, int) else [train]
            )
            yield from ((drawn, test) for drawn in draws)

    def _drawn(self, collection: Collection, pool: Bools, repeats: int, *, spare: int) -> Iterator[Bools]:
        """Random training images from `pool`, which must have `spare` more than the count in each class."""
        sizes = np.bincount(collection.labels[pool])
        if isinstance(self.train, float):
            quotas = np.floor(self.train * sizes + 0.5).clip(1, np.maximum(sizes - 1, 1)).astype(int).tolist()
        elif short := [
            f"{name} has {n}"
            for name, n in zip(collection.classes, sizes, strict=True)
            if n < self.train + spare
        ]:
            raise InputError(
                f"Training on {self.train} images per class needs {self.train + spare} in each, "
                f"but {listed(short)}. Add images, or lower --train (splits.train)."
            )
        else:
            quotas = [self.train] * len(sizes)
        groups = np.unique(collection.groups[pool], return_inverse=True)[1]
        for chosen in protocols.drawn(collection.labels[pool], groups, quotas, self.seed, repeats):
            train = pool.copy()
            train[pool] = chosen
            yield train


def untested_classes(collection: Collection, splits: Sequence[Split]) -> dict[str, str]:
    """Why no split tests a class, for each such class."""
    tested = {label for split in splits for label in np.unique(collection.labels[split.test]).tolist()}
    untested = [name for label, name in enumerate(collection.classes) if label not in tested]
    reasons = collection.untestable if untested else {}
    return {name: reasons.get(name, "no split has a test image of it") for name in untested}
