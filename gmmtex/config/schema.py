"""What an experiment is: its data, its choice of parts and its splits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic_core import to_jsonable_python

from gmmtex.config.parts import SLOTS
from gmmtex.datasets.dataset import Dataset
from gmmtex.datasets.splits import Splits
from gmmtex.errors import InputError, suggest
from gmmtex.features.base import Features
from gmmtex.features.regions import REGIONS
from gmmtex.heads.base import Head
from gmmtex.heads.flaws.head import FlawSettings
from gmmtex.images.pictures import Demands
from gmmtex.images.pixel_format import PixelFormat
from gmmtex.measures.base import Measure
from gmmtex.mixtures.base import MixtureFit
from gmmtex.runtime.cache import Key

SECTIONS = ("dataset", "regions", *SLOTS, "splits", "flaws")


@dataclass(frozen=True)
class Config:
    dataset: Dataset
    regions: str
    features: Features
    mixture: MixtureFit
    measure: Measure
    classifier: Head
    splits: Splits
    sections: Mapping[str, dict[str, Any] | None] = field(compare=False, repr=False)
    """For each part, the section that names it in full; None for a user's own object."""
    flaws: FlawSettings | None = None

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Validate a config's sections. What is left out comes from the default recipe."""
        for key in given:
            if key not in SECTIONS:
                raise InputError(f"unknown key {key!r}. {suggest(key, SECTIONS)}")
        regions = given.get("regions") or "whole"
        if not isinstance(regions, str) or regions not in REGIONS:
            raise InputError(f"regions: unknown value {regions!r}. {suggest(regions, REGIONS)}")
        parts: dict[str, Any] = {}
        sections = {}
        for name, slot in SLOTS.items():
            suited = parts["mixture"].measure_settings if name == "measure" else {}
            parts[name], sections[name] = slot.parse(given.get(name), name, suited)
        dataset = Dataset.parse(given.get("dataset") or {}, "dataset")
        splits = Splits.parse(given.get("splits") or {}, "splits")
        flaws = FlawSettings.parse(given["flaws"] or {}, "flaws") if "flaws" in given else None
        return cls(dataset, regions, splits=splits, sections=sections, flaws=flaws, **parts)

    def resolved(self) -> dict[str, Any]:
        """Every setting, defaults included, as JSON values. Paths tell nothing of what is above the data."""
        parts = {name: self.sections[name] or {"own": name_of(getattr(self, name))} for name in SLOTS}
        parts |= {"flaws": dict(self.flaws)} if self.flaws else {}
        data, splits = (
            {
                key: self._relative(value) if isinstance(value, Path) else value
                for key, value in dict(section).items()
            }
            for section in (self.dataset, self.splits)
        )
        return to_jsonable_python(
            {"dataset": data, "regions": self.regions, **parts, "splits": splits}, fallback=repr
        )

    def for_model_file(self) -> dict[str, Any]:
        """The sections that a model needs again. Raises `InputError` for a part that has no name."""
        if own := [name for name in SLOTS if self.sections[name] is None]:
            raise InputError(
                f"{own[0]}: a part of your own cannot be stored in a file. Keep the fitted object in Python, "
                f"or install the part under the entry point {SLOTS[own[0]].entry_points} and give its name."
            )
        dataset = self.dataset.preparation.model_dump(mode="json")
        return self.resolved() | {"dataset": dataset, "splits": {"seed": self.splits.seed}}

    def demands(self, *, skip_bad: bool | None = None, pixel_format: PixelFormat | None = None) -> Demands:
        """What these parts need of each image."""
        skip_bad = self.dataset.skip_bad if skip_bad is None else skip_bad
        return Demands(
            self.dataset.preparation,
            REGIONS[self.regions],
            self.features.smallest_side,
            skip_bad,
            pixel_format,
        )

    @property
    def head_gets_vectors(self) -> bool:
        return self.classifier.takes_vectors and self.measure.gives_vectors

    @cached_property
    def keys(self) -> dict[str, Key]:
        """The encoder's parts as they were when first asked, since running can change a user's object."""
        return {name: Key.of(getattr(self, name), name) for name in ("features", "mixture", "measure")}

    def _relative(self, path: Path) -> str:
        root = self.dataset.path
        return path.relative_to(root).as_posix() if root in path.parents and root else path.name


def name_of(part: object) -> str:
    given = getattr(part, "function", getattr(part, "estimator", part))
    name = getattr(given, "__qualname__", None) or " ".join(repr(given).split())
    return type(given).__qualname__ if " at 0x" in name else name
