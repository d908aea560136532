"""What an experiment is: its data, its choice of parts and its splits."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from gmmtex.classifiers.base import Classifier
from gmmtex.classifiers.kinds import CLASSIFIERS
from gmmtex.datasets.catalogue import CATALOGUE
from gmmtex.datasets.groups import BY_FOLDER
from gmmtex.errors import InputError, suggest
from gmmtex.experiment.splits import Splits
from gmmtex.features.base import Features
from gmmtex.features.kinds import FEATURES
from gmmtex.features.regions import REGIONS
from gmmtex.measures.base import Measure
from gmmtex.measures.kinds import MEASURES
from gmmtex.mixtures.base import MixtureFit
from gmmtex.mixtures.fits import FITS
from gmmtex.settings import Settings, choose

Side = Annotated[int, Field(ge=1, le=10_000)]


class Dataset(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str | None = None
    path: Path | None = None
    classes: tuple[str, ...] | None = Field(default=None, min_length=2)
    resize: tuple[Side, Side] | None = None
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


@dataclass(frozen=True)
class Slot:
    """A section of the config that names one part from a table."""

    selector: str
    table: Mapping[str, type[Settings]]
    default: str

    def section(self, given: object, where: str) -> dict[str, Any]:
        """The section with its part named. A bare name stands for that part with its default settings."""
        given = {self.selector: given} if isinstance(given, str) else {} if given is None else given
        if not isinstance(given, Mapping):
            raise InputError(f"{where}: give `key: value` pairs, not {given!r:.60}.")
        return {self.selector: self.default, **given}

    def parse(self, given: object, where: str) -> Any:
        if isinstance(given, Settings):
            return given
        options = self.section(given, where)
        return choose(self.table, options.pop(self.selector), options, where, self.selector)

    def resolved(self, part: Settings) -> dict[str, Any]:
        for name, kind in self.table.items():
            if type(part) is kind:
                return {self.selector: name, **part.model_dump(mode="json")}
        raise InputError("A part of your own cannot be stored in a file. Keep the fitted object in Python.")


SLOTS = {
    "features": Slot("kind", FEATURES, "invariant"),
    "mixture": Slot("fit", FITS, "anchored"),
    "measure": Slot("kind", MEASURES, "log-euclidean"),
    "classifier": Slot("kind", CLASSIFIERS, "kernel-ridge"),
}
SECTIONS = ("dataset", "regions", *SLOTS, "splits")

ANCHORED_MEASURE = {"order": "given", "precision": "single"}
"""Mixtures around shared anchors are in order by construction, and well conditioned."""


@dataclass(frozen=True)
class Config:
    dataset: Dataset
    regions: str
    features: Features
    mixture: MixtureFit
    measure: Measure
    classifier: Classifier
    splits: Splits

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Validate a config's sections. What is left out comes from the default recipe."""
        for key in given:
            if key not in SECTIONS:
                raise InputError(f"unknown key {key!r}. {suggest(key, SECTIONS)}")
        regions = given.get("regions") or "whole"
        if not isinstance(regions, str) or regions not in REGIONS:
            raise InputError(f"regions: unknown value {regions!r}. {suggest(regions, REGIONS)}")
        parts = {name: slot.parse(given.get(name), name) for name, slot in SLOTS.items()}
        if parts["mixture"].sample_size:
            unset = type(parts["measure"]).model_fields.keys() - parts["measure"].model_fields_set
            fitting = {key: value for key, value in ANCHORED_MEASURE.items() if key in unset}
            parts["measure"] = parts["measure"].model_copy(update=fitting)
        dataset = Dataset.parse(given.get("dataset") or {}, "dataset")
        return cls(dataset, regions, splits=Splits.parse(given.get("splits") or {}, "splits"), **parts)

    def resolved(self) -> dict[str, Any]:
        """Every setting, defaults included, as JSON values that `parse` accepts."""
        return {
            "dataset": self.dataset.model_dump(mode="json"),
            "regions": self.regions,
            **{name: slot.resolved(getattr(self, name)) for name, slot in SLOTS.items()},
            "splits": self.splits.model_dump(mode="json"),
        }

    @property
    def learns(self) -> bool:
        """Whether the distances depend on the training images, and so differ from split to split."""
        return bool(self.mixture.sample_size) or self.measure.learns
