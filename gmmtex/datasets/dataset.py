"""The `dataset` section of a config: which images, and how they are read."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import ConfigDict, Field, ValidationInfo, field_validator, model_validator

from gmmtex.datasets.catalogue import CATALOGUE
from gmmtex.datasets.collection import Collection
from gmmtex.datasets.download import provide
from gmmtex.datasets.folders import report_left_out
from gmmtex.datasets.groups import UNGROUPED, group_keys, is_rule
from gmmtex.datasets.labels import label_from_sheet
from gmmtex.datasets.layout import Listing
from gmmtex.errors import InputError, suggest
from gmmtex.images.pictures import Demands
from gmmtex.images.preparation import Preparation


class Dataset(Preparation):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str | None = None
    path: Path | None = None
    test: Path | None = None
    """A folder to test on."""
    labels: Path | None = None
    """A CSV file of labels and groups."""
    classes: tuple[str, ...] | None = Field(default=None, min_length=2)
    groups: str | None = None
    skip_bad: bool = False

    @field_validator("name")
    @classmethod
    def _is_public(cls, name: str | None) -> str | None:
        if name is not None and name not in CATALOGUE:
            raise ValueError(f"unknown value {name!r}. {suggest(name, CATALOGUE)} For a folder, give `path`.")
        return name

    @field_validator("groups")
    @classmethod
    def _is_rule(cls, rule: str | None, known: ValidationInfo) -> str | None:
        if rule is None or is_rule(rule) or known.data.get("labels"):  # the labels may have such a column
            return rule
        raise ValueError(
            f"give 'folder', 'none', or a regular expression with (the group), such as '(.*)_crop', "
            f"not {rule!r}. For groups in a CSV file, give that as --labels."
        )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.name and self.path:
            raise ValueError("give `name` or `path`, not both.")
        known = CATALOGUE[self.name].classes if self.name else self.classes or ()
        for position, name in enumerate(self.classes or ()):
            if name not in known:
                raise ValueError(f"`classes` has {name!r}, which {self.name} lacks. {suggest(name, known)}")
            if self.classes and self.classes.index(name) != position:
                raise ValueError(f"`classes` has {name!r} twice. Keep one.")
        return self

    @property
    def preparation(self) -> Preparation:
        """The settings that shape the pixels, which a model keeps."""
        return Preparation(**{name: getattr(self, name) for name in Preparation.model_fields})

    def read(self, demands: Demands, n_jobs: int | None) -> Collection:
        """The labelled images, checked; a public set is downloaded if it is missing."""
        wanted = self.classes or (CATALOGUE[self.name].classes if self.name else None)
        listing = self._labelled(Listing.of(self._root()), wanted)
        collection = self._collected(listing, listing.keep_classes(wanted), demands, n_jobs)
        if self.name and not self.test:
            CATALOGUE[self.name].check_sizes(collection.classes, np.bincount(collection.labels).tolist())
        return collection

    def read_any(self, demands: Demands, n_jobs: int | None) -> Collection:
        """The images with their classes, if most have one. Otherwise all, as one class with an empty name."""
        listing = Listing.of(self._root())
        if not listing.entries:
            raise InputError(
                f"No images in {listing.root}. Give a folder of PNG, JPEG, TIFF or other pictures."
            )
        if self.labels or self.classes:
            return self.read(demands, n_jobs)
        with suppress(InputError):
            labelled = self._labelled(replace(listing, left_out=dict(listing.left_out)), None)
            if (
                2 * len(labelled.entries) > len(listing.entries)
                and len({e.label for e in labelled.entries}) > 1
            ):
                listing = labelled
        entries = [
            replace(e, part="train", folders=e.folders if self.groups else ()) for e in listing.entries
        ]
        return self._collected(
            replace(listing, entries=entries), sorted({e.label for e in entries}), demands, n_jobs
        )

    def _root(self) -> Path:
        if root := provide(self.name, self.classes) if self.name else self.path:
            return root
        raise InputError("dataset: give `name`, for a public set, or `path`, for a folder of class folders.")

    def _labelled(self, listing: Listing, classes: Sequence[str] | None) -> Listing:
        listing.find_parts(are_flat=self.labels is not None)
        if self.test:
            listing.add_test(self.test)
        listing.enter_images()
        if not (
            self.labels
            and label_from_sheet(listing, self.labels, self.groups, is_split_fixed=bool(self.test))
        ):
            listing.label_by_folder(classes)
        return listing

    def _collected(
        self, listing: Listing, classes: list[str], demands: Demands, n_jobs: int | None
    ) -> Collection:
        entries, numbers = listing.entries, {name: number for number, name in enumerate(classes)}
        report_left_out(listing.left_out)
        collection = Collection.from_sources(
            [(entry.name, entry.path) for entry in entries],
            [numbers[entry.label] for entry in entries],
            classes,
            group_keys(entries, self.groups),
            demands,
            n_jobs,
            given_test=[entry.part != "train" for entry in entries],
            find_shots=not self.name and self.groups != UNGROUPED,
        )
        return replace(collection, left_out=listing.left_out, root=listing.root)
