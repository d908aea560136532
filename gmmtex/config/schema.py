"""What an experiment is: its data, its choice of parts and its splits."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from gmmtex.datasets.dataset import Dataset
from gmmtex.datasets.splits import Splits
from gmmtex.errors import InputError, suggest
from gmmtex.features.base import Features
from gmmtex.features.kinds import FEATURES
from gmmtex.features.regions import REGIONS
from gmmtex.heads.base import Classifier
from gmmtex.heads.kinds import CLASSIFIERS
from gmmtex.measures.base import Measure
from gmmtex.measures.kinds import MEASURES
from gmmtex.mixtures.base import MixtureFit
from gmmtex.mixtures.fits import FITS
from gmmtex.settings import Settings, choose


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
