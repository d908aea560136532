"""A model of any task as one file of arrays and JSON."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, TypeAdapter

from gmmtex.arrays import Arrays
from gmmtex.config.schema import Config
from gmmtex.errors import InputError, check_format
from gmmtex.limits import MODEL_BYTES
from gmmtex.runtime.array_files import DAMAGE, read_arrays, write_arrays
from gmmtex.runtime.versions import versions

FORMAT = 3
KIND = "gmmtex model"
ARRAY = "$array"
FORMAT_2_FEATURES: dict[str, dict[str, Any]] = {
    "dense": {"bands": 0},
    "dense-tokens": {"bands": 0},
    "octaves": {"bands": 0, "drift": False},
    "octave-tokens": {"bands": 0, "drift": False, "depths": [0.5, 1], "blend": True},
}
"""By kind, the settings that such a model was trained with, whatever its file says."""

State = TypeVar("State")


def write_model_file(path: Path, task: str, config: dict[str, Any], **states: Any) -> None:
    """A state is a tree of dataclasses, settings, dicts and lists, whose leaves are arrays or JSON."""
    arrays: Arrays = {}
    header = {"kind": KIND, "format": FORMAT, "task": task, "versions": versions(), "config": config}
    header["states"] = {name: _packed(state, name, arrays) for name, state in states.items()}
    if sum(array.nbytes for array in arrays.values()) > MODEL_BYTES:
        raise InputError(f"The model would be larger than {MODEL_BYTES // 10**9} GB. Train on fewer images.")
    write_arrays(path, arrays, header)
    with path.open("ab") as file:  # on the disk before it replaces an earlier model
        os.fsync(file)


@dataclass(frozen=True)
class ModelFile:
    path: Path
    header: dict[str, Any]

    @classmethod
    def open(cls, path: Path, task: str | None = None) -> "ModelFile":
        """Reads only the header. Refuses a model of another task than the one given."""
        if not path.is_file():
            raise InputError(f"{path} is not a file. Give a model that `gmmtex train` wrote.")
        if path.stat().st_size > MODEL_BYTES:
            raise InputError(f"{path} is larger than {MODEL_BYTES // 10**9} GB, so it is no gmmtex model.")
        with cls(path, {}).reading():
            header = read_arrays(path, prefix=None)[1]
            check_format(path, int(header["format"]), FORMAT)
            if header["kind"] != KIND:
                raise ValueError("another kind of file")
        if task not in (None, (file := cls(path, header)).task):
            raise InputError(f"{path} is a model for the task `{file.task}`. Give one for `{task}`.")
        return file

    @property
    def task(self) -> str:
        return self.header.get("task", "classify")

    def config(self) -> Config:
        sections = self.header["config"]
        if self.header["format"] == 2:
            features = sections["features"]
            sections = sections | {"features": features | FORMAT_2_FEATURES.get(features["kind"], {})}
        return Config.parse(sections)

    def state(self, name: str, kind: type[State]) -> State:
        """One of the states, checked against its type. Only its own arrays are read."""
        tree = _unpacked(self.header["states"][name], read_arrays(self.path, prefix=name)[0])
        adapter = TypeAdapter(list[kind], config=ConfigDict(arbitrary_types_allowed=True))  # type: ignore[valid-type]
        return adapter.validate_python([tree])[0]

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Whatever is amiss in the file becomes one message."""
        try:
            yield
        except PermissionError:
            raise
        except InputError as error:
            raise InputError(
                str(error) if str(self.path) in str(error) else f"{self.path}: {error}"
            ) from None
        except (*DAMAGE, LookupError, TypeError, AttributeError):
            remedy = "Copy it again, or run `gmmtex train`."
            raise InputError(f"{self.path} is damaged, or is no gmmtex model. {remedy}") from None


def _packed(value: Any, name: str, arrays: Arrays) -> Any:
    """The tree as JSON values, with each array moved to `arrays` under its place in the tree."""
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {ARRAY: name}
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, dict | BaseModel):
        return {key: _packed(item, f"{name}/{key}", arrays) for key, item in dict(value).items()}
    if isinstance(value, list | tuple):
        return [_packed(item, f"{name}/{place}", arrays) for place, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _unpacked(value: Any, arrays: Arrays) -> Any:
    if isinstance(value, dict):
        return arrays[value[ARRAY]] if ARRAY in value else {k: _unpacked(v, arrays) for k, v in value.items()}
    return [_unpacked(item, arrays) for item in value] if isinstance(value, list) else value
