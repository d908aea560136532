"""A model as one file of arrays and JSON."""

import os
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from gmmtex.arrays import Arrays, flatten, nest
from gmmtex.config.schema import Config
from gmmtex.errors import InputError, check_format
from gmmtex.estimators.model import Estimate, Model
from gmmtex.estimators.pipeline import Learned
from gmmtex.experiments.results import versions
from gmmtex.limits import MODEL_BYTES
from gmmtex.runtime.array_files import DAMAGE, read_arrays, write_arrays

FORMAT = 1
KIND = "gmmtex model"


def write_model(model: Model, path: Path) -> None:
    images = {
        "labels": model.labels,
        "thumbnails": np.frombuffer(b"".join(model.thumbnails), np.uint8),
        "offsets": np.cumsum([0, *map(len, model.thumbnails)]),
    }
    by_view = {
        "anchors": model.learned.anchors,
        "reductions": model.learned.reductions,
        "embedded": model.embedded,
    }
    groups = {name: flatten(views) for name, views in by_view.items()}
    arrays = flatten(groups | {"images": images, "classifier": model.state, "calibration": model.calibration})
    if sum(array.nbytes for array in arrays.values()) > MODEL_BYTES:
        raise InputError(f"The model would be larger than {MODEL_BYTES // 10**9} GB. Train on fewer images.")
    header = {
        "kind": KIND,
        "format": FORMAT,
        "versions": versions(),
        "config": model.config.resolved(),
        "classes": model.classes,
        "names": model.names,
        "estimate": asdict(model.estimate),
        "shapes": _shapes(arrays),
    }
    write_arrays(path, arrays, header)
    with path.open("ab") as file:  # on the disk before it replaces an earlier model
        os.fsync(file)


def read_model(path: Path) -> Model:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give a model that `gmmtex train` wrote.")
    if path.stat().st_size > MODEL_BYTES:
        raise InputError(f"{path} is larger than {MODEL_BYTES // 10**9} GB, so it is no gmmtex model.")
    damaged = InputError(f"{path} is damaged, or is no gmmtex model. Copy it again, or run `gmmtex train`.")
    try:
        arrays, header = read_arrays(path)
        found = int(header["format"])
    except PermissionError:
        raise
    except (*DAMAGE, TypeError):
        raise damaged from None
    check_format(path, found, FORMAT)
    try:
        return _assemble(arrays, header)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise damaged from None


def _shapes(arrays: Arrays) -> dict[str, list[int]]:
    return {name: list(np.shape(array)) for name, array in arrays.items()}


def _assemble(arrays: Arrays, header: dict[str, Any]) -> Model:
    if header["kind"] != KIND or header["shapes"] != _shapes(arrays):
        raise ValueError("the arrays are not those that the header lists")
    config, groups = Config.parse(header["config"]), nest(arrays)
    images, state = groups["images"], groups["classifier"]
    views = [config.features.views[view] for view in state["views"]]
    anchors, reductions, embedded = (
        {view: nest(groups.get(name, {})).get(view, {}) for view in views}
        for name in ("anchors", "reductions", "embedded")
    )
    if len(header["names"]) != len(images["labels"]) or len(header["classes"]) != images["labels"].max() + 1:
        raise ValueError("the names do not match the labels")
    return Model(
        config=config,
        classes=header["classes"],
        names=header["names"],
        labels=images["labels"],
        thumbnails=[
            images["thumbnails"][start:stop].tobytes() for start, stop in pairwise(images["offsets"])
        ],
        learned=Learned(anchors, reductions),
        embedded=embedded,
        state=state,
        calibration=groups["calibration"],
        estimate=Estimate(**header["estimate"]),
    )
