"""Labelled images and their groups, in an order that depends on their pixels alone."""

import hashlib
import logging
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from gmmtex.arrays import Bools, Indices
from gmmtex.datasets.duplicates import find_duplicates
from gmmtex.datasets.folders import LeftOut
from gmmtex.datasets.groups import connect
from gmmtex.datasets.sketches import sketch_of
from gmmtex.errors import InputError, counted, listed
from gmmtex.images.pictures import Demands, Picture, Source, reasons_of, survey

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Collection:
    pictures: list[Picture]
    """Sorted by digest, so that no result depends on file names or on the order they came in."""
    labels: Indices
    classes: list[str]
    groups: Indices
    duplicates: list[tuple[str, str]]
    """Copies and repeated shots, in pairs: enough to connect each set of them."""
    skipped: dict[str, str]
    given_test: Bools | None = None
    """Which images the data's owner set apart for testing."""
    left_out: LeftOut = field(default_factory=dict)
    is_grouped: bool = True
    """False under a published protocol, where only equal pixels make a group."""
    root: Path | None = None

    @classmethod
    def from_sources(
        cls,
        named: Sequence[tuple[str, Source]],
        labels: Sequence[int],
        classes: list[str],
        keys: Sequence[Hashable] | None,
        demands: Demands,
        n_jobs: int | None,
        *,
        given_test: Sequence[bool] = (),
        find_shots: bool = True,
    ) -> Self:
        """Images with their indices into `classes` and, optionally, the keys of their groups.

        With `find_shots`, copies, repeated shots of one surface and the pages of a stack are groups too.
        """
        found, origins, unusable = survey(
            named, demands, n_jobs=n_jobs, sketch=sketch_of if find_shots else None
        )
        skipped = reasons_of(unusable)
        order = sorted(range(len(found)), key=lambda i: (found[i].digest, labels[origins[i]]))
        sketches = [found[i].sketch for i in order] if find_shots else None
        pictures, origins = [replace(found[i], sketch=None) for i in order], [origins[i] for i in order]
        kept_labels = np.array(labels, int)[origins]
        if emptied := [name for label, name in enumerate(classes) if label not in kept_labels]:
            raise InputError(f"No usable image is left in {listed(emptied)}. Mend them or remove the class.")
        pairs = find_duplicates([p.digest for p in pictures], sketches)
        given = [keys[i] if keys else None for i in origins]
        groups = connect(len(order), pairs, given, origins if find_shots else ())
        duplicates = [(pictures[i].name, pictures[j].name) for i, j in pairs]
        news = [
            (i, j)
            for i, j in pairs
            if given[i] is None or given[i] != given[j] or kept_labels[i] != kept_labels[j]
        ]
        _report(
            [(pictures[i].name, pictures[j].name) for i, j in news],
            [kept_labels[i] != kept_labels[j] for i, j in news],
        )
        tested = np.array(given_test)[origins] if any(given_test) else None
        is_grouped = find_shots or bool(keys)
        return cls(pictures, kept_labels, classes, groups, duplicates, skipped, tested, is_grouped=is_grouped)

    @property
    def digest(self) -> str:
        """The identity of all pixels and their class names."""
        rows = zip(self.pictures, self.labels, strict=True)
        return hashlib.sha256(ascii([(p.digest, self.classes[c]) for p, c in rows]).encode()).hexdigest()

    @property
    def n_groups(self) -> int:
        return len(np.unique(self.groups))

    @property
    def untestable(self) -> dict[str, str]:
        """Why no split can both train on a class and test it, for each such class."""
        reasons, copies = {}, {name for pair in self.duplicates for name in pair}
        for label, name in enumerate(self.classes):
            members = np.flatnonzero(self.labels == label)
            if len(members) == 1:
                reasons[name] = "it has one image"
            elif len(np.unique(self.groups[members])) == 1:
                are_copies = copies and all(self.pictures[i].name in copies for i in members)
                kind = "copies or shots of one specimen" if are_copies else "one group"
                reasons[name] = f"its {len(members):,} images are {kind}"
        return reasons

    def select(self, images: Indices) -> list[Picture]:
        return [self.pictures[i] for i in images]

    def take(self, images: Indices) -> Self:
        """These images alone, with the same classes."""
        groups = np.unique(self.groups[images], return_inverse=True)[1]
        given_test = None if self.given_test is None else self.given_test[images]
        pictures, labels = self.select(images), self.labels[images]
        return replace(self, pictures=pictures, labels=labels, groups=groups, given_test=given_test)

    def for_training(self) -> Self:
        """The images that a model may learn from: all but a given test part."""
        if self.given_test is None:
            return self
        self.check_trained(training := np.flatnonzero(~self.given_test), "The given split")
        return self.take(training)

    def check_trained(self, training: Indices, chooser: str) -> None:
        """Refuse a choice of training images that lacks a class."""
        counts = np.bincount(self.labels[training], minlength=len(self.classes))
        if lacking := [name for name, count in zip(self.classes, counts, strict=True) if not count]:
            trained = {name.casefold(): name for name in self.classes if name not in lacking}
            for name in lacking:
                if twin := trained.get(name.casefold()):
                    raise InputError(f"The classes {twin} and {name} differ only in case. Rename one.")
            raise InputError(
                f"{chooser} has no training image of {listed(lacking)}. Add some, or name the classes to use "
                "in dataset.classes. To learn from good images alone, pass --task flaws."
            )


def _report(duplicates: list[tuple[str, str]], are_crossing: list[bool]) -> None:
    names = [f"{first} = {second}" for first, second in duplicates]
    if names:
        message = "Found %s (copies or repeated shots). Each pair stays on one side of every split: %s."
        logger.info(message, counted(len(names), "duplicate"), listed(names, most=2))
    if crossing := [pair for pair, is_crossing in zip(names, are_crossing, strict=True) if is_crossing]:
        logger.warning(
            "Duplicates are in different classes, so check these labels: %s.", listed(crossing, most=3)
        )
