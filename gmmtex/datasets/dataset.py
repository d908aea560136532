"""The `dataset` section of a config: which images, and how they are read."""

import re
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import ConfigDict, Field, field_validator, model_validator

from gmmtex.datasets.catalogue import CATALOGUE
from gmmtex.datasets.collection import Collection
from gmmtex.datasets.download import provide
from gmmtex.datasets.groups import BY_FOLDER
from gmmtex.errors import InputError, suggest
from gmmtex.images.pictures import Demands
from gmmtex.images.preparation import Preparation


class Dataset(Preparation):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str | None = None
    path: Path | None = None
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
    def _is_rule(cls, rule: str | None) -> str | None:
        try:
            if rule is None or rule == BY_FOLDER or re.compile(rule).groups:
                return rule
        except re.error as error:
            raise ValueError(f"{rule!r} is no regular expression: {error}.") from None
        raise ValueError(
            f"give {BY_FOLDER!r}, or a pattern with the group in parentheses, such as '(.*)_crop'."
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
        """The images, checked; a public set is downloaded if it is missing."""
        classes = self.classes or (CATALOGUE[self.name].classes if self.name else None)
        root = provide(self.name, classes) if self.name else self.path
        if root is None:
            raise InputError(
                "dataset: give `name`, for a public set, or `path`, for a folder of class folders."
            )
        collection = Collection.from_folder(root, classes, self.groups, demands, n_jobs)
        if self.name:
            CATALOGUE[self.name].check_sizes(collection.classes, np.bincount(collection.labels).tolist())
        return collection
