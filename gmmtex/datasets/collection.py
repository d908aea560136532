"""Labelled images, in an order that depends on their pixels alone."""

import hashlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gmmtex.arrays import Indices
from gmmtex.datasets.duplicates import signature_of
from gmmtex.datasets.folders import class_files
from gmmtex.datasets.groups import find_groups, group_keys
from gmmtex.errors import InputError, listed
from gmmtex.images.pictures import Demands, Picture, Source, survey


@dataclass(frozen=True)
class Collection:
    pictures: list[Picture]
    """Sorted by digest, so that no result depends on file names or on the order they came in."""
    labels: Indices
    classes: list[str]
    groups: Indices
    duplicates: list[tuple[str, str]]
    skipped: dict[str, str]
    given_test: NDArray[np.bool_] | None = None
    """Which images the data's owner set apart for testing."""

    @classmethod
    def from_sources(
        cls,
        named: Sequence[tuple[str, Source]],
        labels: Sequence[int],
        classes: list[str],
        keys: Sequence[Hashable] | None,
        demands: Demands,
        n_jobs: int | None,
    ) -> Self:
        """Images with their indices into `classes` and, optionally, the keys of their groups."""
        found, origins, skipped = survey(named, demands, n_jobs=n_jobs, sketch=signature_of)
        usable = dict(zip(origins, found, strict=True))
        order = sorted(usable, key=lambda i: (usable[i].digest, labels[i]))
        pictures, kept_labels = [usable[i] for i in order], np.array(labels)[order]
        if emptied := [name for label, name in enumerate(classes) if label not in kept_labels]:
            raise InputError(f"No usable image is left in {listed(emptied)}. Mend them or remove the class.")
        groups, duplicates = find_groups(pictures, kept_labels, keys and [keys[i] for i in order])
        return cls(pictures, kept_labels, classes, groups, duplicates, skipped)

    @classmethod
    def from_folder(
        cls,
        root: Path,
        classes: Sequence[str] | None,
        groups: str | None,
        demands: Demands,
        n_jobs: int | None,
    ) -> Self:
        """The images of a folder of class folders, named by their paths below it."""
        files = class_files(root, classes)
        named = [(path.relative_to(root).as_posix(), path) for paths in files.values() for path in paths]
        labels = [label for label, paths in enumerate(files.values()) for _ in paths]
        keys = group_keys([name for name, _ in named], groups)
        return cls.from_sources(named, labels, list(files), keys, demands, n_jobs)

    @property
    def digest(self) -> str:
        """The identity of all pixels and their class names."""
        rows = zip(self.pictures, self.labels, strict=True)
        return hashlib.sha256(ascii([(p.digest, self.classes[c]) for p, c in rows]).encode()).hexdigest()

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
        return self if self.given_test is None else self.take(np.flatnonzero(~self.given_test))
