"""Configs from files, with overrides. The standard ones ship with the package."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gmmtex.config.parts import SLOTS, Slot
from gmmtex.config.recipes import CLASSIFIER_SECTIONS, RECIPES
from gmmtex.config.schema import Config
from gmmtex.config.yaml_text import parse_yaml
from gmmtex.datasets.splits import PROTOCOLS
from gmmtex.errors import InputError, listed, suggest
from gmmtex.limits import CONFIG_BYTES

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the repository's configs/ inside the package.
STANDARD = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"

PATHS = ("dataset.path", "dataset.test", "dataset.labels", "splits.file")
PROTOCOL_KEYS = ("dataset.test", *(f"splits.{key}" for key in PROTOCOLS))
"""Overriding one of these takes the place of the config's own protocol."""

Overrides = Mapping[str, Any]
"""Values by dotted key, such as {"mixture.components": 3}."""


def load_config(
    source: str | Path | Mapping[str, Any] | None, overrides: Overrides | None = None, task: str = "classify"
) -> Config:
    """The config of a file, a standard name (`kth`) or given sections; of None, the default recipe."""
    overrides, recipes = overrides or {}, RECIPES.get(task, {})
    defaults = recipes.get("default", {})
    if isinstance(source, str | Path) and (
        not Path(source).is_file() or Path(source).resolve().parent == STANDARD
    ):
        source = recipes.get(Path(source).stem, source) if _is_standard_name(source) else source
    if source is None or isinstance(source, Mapping):
        return _parsed(_overridden(_over(defaults, source or {}), overrides), task)
    sections = _over(defaults, _read(_expanded(source)))
    try:
        return _parsed(_overridden(sections, overrides), task)
    except InputError as error:
        raise InputError(f"{source}{' with its overrides' if overrides else ''}: {error}") from None


def _over(defaults: dict[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """A given section replaces the task's own, but features that name no kind keep the task's."""
    sections = defaults | dict(given)
    if "features" in defaults and isinstance(own := given.get("features"), Mapping):
        sections["features"] = {"kind": defaults["features"]["kind"], **own}
    return sections


def _parsed(sections: Mapping[str, Any], task: str) -> Config:
    """A section that the task does not read may only state its defaults, as a run's recorded config does."""
    config = Config.parse(sections)
    if task in RECIPES:
        plain = Config.parse({name: own for name, own in sections.items() if name not in CLASSIFIER_SECTIONS})
        given, default = config.resolved(), plain.resolved()
        if unread := [name for name in CLASSIFIER_SECTIONS if given[name] != default[name]]:
            raise InputError(
                f"{listed(unread)}: the task {task} has no use for a classifier's settings. Leave them out."
            )
    return config


def _is_standard_name(source: str | Path) -> bool:
    return Path(source).parent in (Path(), Path("configs")) and Path(source).suffix in ("", ".yaml")


def _read(source: Path) -> dict[str, Any]:
    standard = {path.stem: path for path in sorted(STANDARD.glob("*.yaml"))}
    if not source.exists() or source.is_dir():
        if _is_standard_name(source) and source.stem in standard:
            return _read(standard[source.stem])
        if source.is_dir():
            raise InputError(
                f"{source} is a folder, not a config. For images, use `gmmtex evaluate {source}`."
            )
        raise InputError(
            f"No config {source}. Give a file or a standard name. {suggest(source.stem, standard)}"
        )
    try:
        with source.open("rb") as file:
            sections = parse_yaml(file.read(CONFIG_BYTES + 1))
    except InputError as error:
        raise InputError(f"{source}: {error}.") from None
    if not isinstance(sections, dict):
        raise InputError(f"{source} holds no `key: value` lines. See {standard['kth']} for an example.")
    for name, _, field in (key.partition(".") for key in PATHS):
        if isinstance(section := sections.get(name), dict) and isinstance(section.get(field), str):
            section[field] = _absolute(section[field], source.parent)
    return sections


def _absolute(path: str | Path, base: Path) -> Path:
    return (base / _expanded(path)).resolve()


def _expanded(path: str | Path) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111  pathlib raises on an unknown ~user


def _overridden(sections: dict[str, Any], overrides: Overrides) -> dict[str, Any]:
    sections = dict(sections)
    if any(overrides.get(key) for key in PROTOCOL_KEYS) and isinstance(sections.get("splits"), dict):
        sections["splits"] = {key: value for key, value in sections["splits"].items() if key == "seed"}
    selectors = {f"{name}.{slot.selector}": slot for name, slot in SLOTS.items()}
    # Whole sections first, then choices of part or data, then their settings.
    for key in sorted(overrides, key=lambda key: ("." in key, key not in (*selectors, "dataset.path"))):
        (name, _, field), value = key.partition("."), overrides[key]
        if not field:
            sections[name] = value
            continue
        section = SLOTS[name].section(sections.get(name), name) if name in SLOTS else sections.get(name) or {}
        if not isinstance(section, dict):
            raise InputError(f"{key}: {name} is {section!r}, which has no keys. Set {name} itself.")
        if key in PATHS and isinstance(value, str | Path):
            value = _absolute(value, Path())
        if key in selectors:
            section = _for_other_part(section, selectors[key], value)
        elif key == "dataset.name" and value:
            section = section | {"path": None}
        elif key == "dataset.path" and isinstance(value, Path):
            section = _for_other_folder(section, value)
        sections[name] = section | {field: value}
    return sections


def _for_other_part(section: dict[str, Any], slot: Slot, name: object) -> dict[str, Any]:
    """The section without the settings that only its present part has."""
    before, after = (getattr(slot.find(part), "model_fields", {}) for part in (section[slot.selector], name))
    dropped = before.keys() - after.keys()
    return {key: value for key, value in section.items() if key not in dropped}


def _for_other_folder(dataset: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The section without its public set. That set's classes stay only if the folder has them all."""
    classes, are_foreign = dataset.get("classes"), False
    if isinstance(classes, list) and not dataset.get("labels"):
        found = [any((folder / part / str(name)).is_dir() for part in ("", "train")) for name in classes]
        are_foreign = not (all(found) if dataset.get("name") else any(found))
    return dataset | {"name": None, "classes": None if are_foreign else classes}


def parse_overrides(assignments: Sequence[str]) -> dict[str, Any]:
    """`--set KEY=VALUE` options. A value is text, unless it is `null`, quoted, a list or a mapping."""
    pairs = (_assignment(text, "--set") for text in assignments)
    return {key: _value(key, text) for key, text in pairs}


def parse_variations(assignments: Sequence[str]) -> dict[str, list[Any]]:
    """`--vary KEY=A,B` options."""
    variations: dict[str, list[Any]] = {}
    for key, text in (_assignment(text, "--vary") for text in assignments):
        values = [None if value == "null" else value for value in _value(key, f"[{text}]")]
        if not values:
            raise InputError(f"--vary {key} has no values. Give them as {key}=A,B.")
        variations.setdefault(key, []).extend(values)
    return variations


def _assignment(text: str, option: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"{option} takes KEY=VALUE, such as mixture.components=3, not {text!r}.")
    return key.strip(), value.strip()


def _value(key: str, text: str) -> Any:
    if text in ("", "null"):
        return None
    try:
        return parse_yaml(text) if text[0] in "[{'\"" else text
    except InputError as error:
        raise InputError(f"The value of {key}: {error}.") from None
