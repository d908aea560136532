"""A classifier's model to and from its file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gmmtex.arrays import ByView
from gmmtex.errors import InputError
from gmmtex.estimators.classify.examples import Examples
from gmmtex.estimators.classify.migration import Format1Head, from_format_1
from gmmtex.estimators.classify.model import Estimate, Model
from gmmtex.estimators.embedded import Embedded
from gmmtex.estimators.encoder import Encoder, EncoderState
from gmmtex.estimators.model_file import ModelFile, write_model_file
from gmmtex.heads.base import Fitted

TASK = "classify"


@dataclass(frozen=True)
class _Summary:
    classes: list[Any]
    n_images: int
    estimate: Estimate


def write_model(model: Model, path: Path) -> None:
    if isinstance(model.head, Format1Head):
        return model.head.write(path)
    config, fitted = model.config.for_model_file(), model.head.fitted_
    if model.head.State is None:
        raise InputError(
            "classifier: this part cannot be stored in a file. Keep the fitted object in Python."
        )
    write_model_file(
        path,
        TASK,
        config,
        summary=_Summary(model.classes, model.n_images, model.estimate),
        encoder=model.encoder.state,
        head=fitted.state,
        calibration=replace(fitted, state=None),
        gallery=model.gallery.source if model.gallery else {},
        examples=model.examples,
    )


def read_model(path: Path, *, examples: bool = True) -> Model:
    """Without its `examples`, a kernel model's size does not grow with the number of training images."""
    file = ModelFile.open(path, TASK)
    with file.reading():
        if file.header["format"] == 1:
            return from_format_1(path)
        config, summary = file.config(), file.state("summary", _Summary)
        encoder, head = (
            Encoder.of(config, file.state("encoder", EncoderState)),
            config.classifier.__sklearn_clone__(),
        )
        state: Any = file.state("head", head.State or dict)
        head.restored(replace(file.state("calibration", Fitted), state=state))
        gallery = (
            None if config.head_gets_vectors else Embedded.of(config.measure, file.state("gallery", ByView))
        )
        kept = file.state("examples", Examples) if examples else None
        return Model(
            config, summary.classes, encoder, head, gallery, summary.n_images, summary.estimate, kept
        )
