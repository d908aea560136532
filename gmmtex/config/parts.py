"""The parts that a config can name: gmmtex's own, and those that installed packages add."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from gmmtex.errors import InputError
from gmmtex.features.base import Features
from gmmtex.features.custom import FeatureFunction
from gmmtex.features.kinds import FEATURES
from gmmtex.heads.base import Head
from gmmtex.heads.custom import ScikitHead
from gmmtex.heads.kinds import CLASSIFIERS
from gmmtex.measures.base import Measure
from gmmtex.measures.custom import Custom
from gmmtex.measures.kinds import MEASURES
from gmmtex.mixtures.base import MixtureFit
from gmmtex.mixtures.fits import FITS
from gmmtex.settings import Settings, choose


@dataclass(frozen=True)
class Slot:
    """A section of the config that holds one part."""

    selector: str
    table: Mapping[str, type[Settings]]
    default: str
    base: type[Settings]
    entry_points: str
    wrap: Callable[[Any], Settings | None]
    """Makes a part of a user's function or estimator, if that can be one."""

    def section(self, given: object, where: str) -> dict[str, Any]:
        """The section with its part named. A bare name stands for that part with its default settings."""
        given = {self.selector: given} if isinstance(given, str) else {} if given is None else given
        if not isinstance(given, Mapping):
            raise InputError(f"{where}: give `key: value` pairs, not {given!r:.60}.")
        return {self.selector: self.default, **given}

    def parse(
        self, given: object, where: str, suited: Mapping[str, Any]
    ) -> tuple[Any, dict[str, Any] | None]:
        """The part, and the section that names it in full; None for a user's own object.

        `suited` replaces the defaults of a part that is given by name and has those settings.
        """
        if not isinstance(given, str | list | Mapping | None):
            part = self._adopt(given, where)
            names = [name for name, kind in self.table.items() if type(part) is kind]
            return part, {self.selector: names[0], **part.model_dump()} if names else None
        options = self.section(given, where)
        name = options.pop(self.selector)
        found = self.find(name)
        if found is None or _is_settings(found):
            table = {**self.table, **({name: found} if found else dict.fromkeys(self._installed(), Settings))}
            options = {k: v for k, v in suited.items() if found and k in found.model_fields} | options
            part = self._adopt(choose(table, name, options, where, self.selector), where)
            return part, {self.selector: name, **part.model_dump()}
        typed = {key: _typed(value) for key, value in options.items()}
        try:
            made = found(**typed) if isinstance(found, type) else partial(found, **typed) if typed else found
        except TypeError as error:
            raise InputError(f"{where}: {name} does not take these settings ({error}).") from None
        return self._adopt(made, where), {self.selector: name, **typed}

    def find(self, name: object) -> Any:
        """The class or function of that name, or None. gmmtex's own names cannot be taken over."""
        if not isinstance(name, str) or name in self.table:
            return self.table.get(str(name))
        if (entry := self._installed().get(name)) is None:
            return None
        try:
            return entry.load()
        except Exception as error:
            raise InputError(f"The installed part {name} cannot be loaded ({error}). Reinstall it.") from None

    def _installed(self) -> dict[str, Any]:
        from importlib.metadata import entry_points

        return {entry.name: entry for entry in entry_points(group=self.entry_points)}

    def _adopt(self, given: object, where: str) -> Any:
        if isinstance(given, type):
            raise InputError(f"{where}: give an instance, such as {given.__name__}(), not the class.")
        if (part := given if isinstance(given, self.base) else self.wrap(given)) is None:
            raise InputError(
                f"{where}: {given!r:.60} is no part. Give a name, settings or a {self.base.__name__}."
            )
        return part


def _is_settings(found: object) -> bool:
    return isinstance(found, type) and issubclass(found, Settings)


def _typed(value: Any) -> Any:
    """A config's values are text until a part says what they are, which a plain class does not."""
    if isinstance(value, list):
        return list(map(_typed, value))
    with suppress(ValueError, TypeError):
        return json.loads(value)
    return value


def _features(given: Any) -> Features | None:
    return FeatureFunction(function=given) if callable(given) else None


def _measure(given: Any) -> Measure | None:
    return Custom(function=given) if callable(given) else None


def _head(given: Any) -> Head | None:
    return ScikitHead(estimator=given) if hasattr(given, "fit") and hasattr(given, "predict") else None


SLOTS = {
    "features": Slot("kind", FEATURES, "invariant", Features, "gmmtex.features", _features),
    "mixture": Slot("fit", FITS, "anchored", MixtureFit, "gmmtex.mixtures", lambda given: None),
    "measure": Slot("kind", MEASURES, "log-euclidean", Measure, "gmmtex.measures", _measure),
    "classifier": Slot("kind", CLASSIFIERS, "kernel-ridge", Head, "gmmtex.classifiers", _head),
}
