"""Validated settings. Every part of the pipeline is a `Settings` class, found by name in a table."""

from collections.abc import Mapping
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from gmmtex.errors import InputError, suggest


class Settings(BaseModel):
    """Immutable, with unknown keys refused. Its fields are the config's keys and the API's options."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, Mapping) else ():
            if key not in cls.model_fields:
                hint = suggest(key, cls.model_fields) if cls.model_fields else "This part has no settings."
                raise ValueError(f"unknown key {key!r}. {hint}")
        return given

    @classmethod
    def parse(cls, given: object, where: str = "") -> Self:
        """Validate `given`; an `InputError` names each wrong key below `where`."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise InputError("\n".join(_explain(problem, where) for problem in error.errors())) from None


def _explain(problem: Mapping[str, Any], where: str) -> str:
    key = ".".join(str(step) for step in (where, *problem["loc"]) if step != "")
    value, context = problem["input"], problem.get("ctx", {})
    if problem["type"] == "literal_error":
        choices = context["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        reason = f"unknown value {value!r}. {suggest(value, choices)}"
    elif problem["type"] == "value_error":
        reason = str(context["error"])
    elif problem["type"] == "missing":
        reason = "this key is required."
    elif problem["type"] in ("tuple_type", "list_type"):
        reason = f"give a list in brackets, such as [a, b], not {value!r:.60}."
    elif problem["type"] == "model_type":
        reason = f"give `key: value` pairs, not {value!r:.60}."
    else:
        reason = f"{problem['msg']}, not {value!r:.60}."
    return f"{key}: {reason}" if key else reason


Part = TypeVar("Part", bound=Settings)


def choose(
    table: Mapping[str, type[Part]], name: object, options: Mapping[str, Any], where: str, selector: str = ""
) -> Part:
    """The part called `name` in `table`, with its options validated. In a config, `selector` names it."""
    if not isinstance(name, str) or name not in table:
        key = f"{where}.{selector}" if selector else where
        raise InputError(f"{key}: unknown value {name!r}. {suggest(name, table)}")
    fields = [*filter(None, [selector]), *table[name].model_fields]
    if selector and (unknown := [key for key in options if key not in fields]):
        owners = [other for other in table if unknown[0] in table[other].model_fields]
        owned = f" It belongs to `{selector}: {owners[0]}`." if owners else ""
        raise InputError(
            f"{where}.{unknown[0]}: unknown key for {name}.{owned} {suggest(unknown[0], fields)}"
        )
    return table[name].parse(options, where)
