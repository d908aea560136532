"""What the three estimators share: their config, their images and their files."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from gmmtex.config.files import load_config
from gmmtex.config.recipes import CLASSIFIER_SECTIONS
from gmmtex.config.schema import Config
from gmmtex.errors import InputError
from gmmtex.images.pictures import Source
from gmmtex.runtime.storage import atomic_file

Images = Iterable[Any]
"""Each a path, a Pillow image or an array."""
ConfigSource = str | Path | Mapping[str, Any] | None


class TextureEstimator(BaseEstimator):
    """A scikit-learn estimator round a model, which it keeps as `model_`."""

    task: ClassVar[str] = "classify"
    config: ConfigSource
    random_state: int | np.random.RandomState | None
    n_jobs: int | None

    def to_config(self, overrides: Mapping[str, Any] | None = None) -> Config:
        """Its parameters as a validated config."""
        state = self.random_state
        seed = check_random_state(state).randint(2**31) if isinstance(state, np.random.RandomState) else state
        overrides = {"splits.seed": seed or 0, **self._overrides(), **(overrides or {})}
        return load_config(self.config, overrides, self.task)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the model file that `gmmtex predict` and `load` read."""
        check_is_fitted(self)
        with atomic_file(Path(path), overwrite=overwrite) as draft:
            self._write(draft)

    def _overrides(self) -> dict[str, Any]:
        return {}

    def _write(self, path: Path) -> None:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array, tags.input_tags.string = False, True, True
        return tags


class MapEstimator(TextureEstimator):
    """An estimator that says where in an image. `Model` is its model's class, with `read` and `write`."""

    Model: ClassVar[Any]
    model_: Any

    def __init__(
        self,
        config: ConfigSource = None,
        *,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.config = config
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """A fitted estimator from a model file."""
        model = cls.Model.read(Path(path))
        stored = model.config.for_model_file()
        sections = {name: own for name, own in stored.items() if name not in CLASSIFIER_SECTIONS}
        loaded = cls(sections, random_state=model.config.splits.seed)
        loaded.model_ = model
        return loaded

    def _write(self, path: Path) -> None:
        self.model_.write(path)


def named_images(images: Images, argument: str = "X") -> list[tuple[str, Source]]:
    """Each image with a name: its place in the list, or its path below the folder that the paths share."""
    remedy = "Give a list of images, each an array, a Pillow image or a path."
    if isinstance(images, str | os.PathLike) and Path(images).is_dir():
        raise InputError(
            f"{argument} is the folder {images}. Give a list of its files, or use `gmmtex train`."
        )
    shape: tuple[int, ...] = getattr(images, "shape", ())
    if isinstance(images, str | os.PathLike) or not isinstance(images, Iterable) or len(shape) == 2:
        raise InputError(f"{argument} is one image or a table. {remedy}")
    if len(shape) == 3 and shape[2] <= 4:
        raise InputError(f"{argument} is one image, with the shape {shape}. {remedy}")
    sources = [Path(image) if isinstance(image, str | os.PathLike) else image for image in images]
    if not sources:
        raise InputError(f"{argument} is empty. Give at least one image.")
    paths = [os.path.abspath(source) for source in sources if isinstance(source, Path)]  # noqa: PTH100
    root = os.path.commonpath([Path(path).parent for path in paths]) if paths else ""
    return [
        (
            Path(os.path.relpath(source, root)).as_posix()
            if isinstance(source, Path)
            else f"{argument}[{place}]",
            source,
        )
        for place, source in enumerate(sources)
    ]
