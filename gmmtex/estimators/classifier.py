"""The pipeline as a scikit-learn classifier."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageOps
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from gmmtex.arrays import Bools, Floats
from gmmtex.config.files import load_config
from gmmtex.config.schema import SLOTS, Config
from gmmtex.datasets.collection import Collection
from gmmtex.errors import InputError
from gmmtex.estimators.model import Predictions, train
from gmmtex.estimators.model_file import read_model, write_model
from gmmtex.estimators.pipeline import Pipeline
from gmmtex.images.pictures import Source
from gmmtex.measures.custom import Custom
from gmmtex.measures.log_euclidean import LogEuclidean
from gmmtex.runtime.storage import atomic_file

Images = Iterable[ArrayLike | str | os.PathLike[str]]
Section = Mapping[str, Any] | str | None


class TextureClassifier(ClassifierMixin, TransformerMixin, BaseEstimator):
    """Classifies images, given as arrays or paths, of any mix of sizes, grey or RGB.

    `config` is a config file or a standard name such as "kth"; None is the default recipe. `regions`,
    `features`, `mixture`, `measure` and `classifier` change its sections: give a part's name, or a dict of
    settings. `measure` may also be a function of two mixtures. `set_params(classifier__ridge=0.1)`
    changes one setting, which is the form that `GridSearchCV` uses.

    Fitted: `classes_`, and `model_`, which holds the estimate of accuracy as `model_.estimate`.
    """

    def __init__(
        self,
        config: str | Path | None = None,
        *,
        regions: str | None = None,
        features: Section = None,
        mixture: Section = None,
        measure: Any = None,
        classifier: Section = None,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.config = config
        self.regions = regions
        self.features = features
        self.mixture = mixture
        self.measure = measure
        self.classifier = classifier
        self.random_state = random_state
        self.n_jobs = n_jobs

    def set_params(self, **params: Any) -> Self:
        nested = {key: params.pop(key) for key in list(params) if "__" in key and key.split("__")[0] in SLOTS}
        super().set_params(**params)
        for key, value in nested.items():
            name, setting = key.split("__", 1)
            setattr(self, name, self._settings(name) | {setting: value})
        return self

    def fit(self, X: Images, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train on images `X` with labels `y`. Images of one of `groups` are held out together."""
        check_classification_targets(y)
        named, (classes, labels) = _named(X), np.unique(column_or_1d(y), return_inverse=True)
        keys = None if groups is None else column_or_1d(groups).tolist()
        for name, values in ("y", labels), ("groups", keys):
            if values is not None and len(values) != len(named):
                raise InputError(
                    f"There are {len(named)} images, but {name} has {len(values)}. Give one each."
                )
        if len(classes) < 2:
            raise InputError(f"y has only one class, {classes[0]!r}. Give images of two or more classes.")
        pipeline, names = Pipeline(self._config(), self.n_jobs), [str(name) for name in classes]
        collection = Collection.from_sources(
            named, labels.tolist(), names, keys, pipeline.demands, self.n_jobs
        )
        self.model_ = replace(train(pipeline, collection), classes=classes.tolist())
        self.classes_ = classes
        return self

    def predict(self, X: Images) -> NDArray[Any]:
        """Each image's label."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Images) -> Floats:
        """Calibrated probabilities, (images, classes), in the order of `classes_`."""
        return np.concatenate([band.probabilities for band in self._predictions(X)])

    def unfamiliar(self, X: Images) -> Bools:
        """Which images are unlike every training class."""
        return np.concatenate([band.unfamiliar for band in self._predictions(X)])

    def transform(self, X: Images) -> Floats:
        """Each image's log-embedding, averaged over its regions, with the views kept side by side."""
        check_is_fitted(self)
        model, pipeline = self.model_, self.model_.pipeline(self.n_jobs)
        if not isinstance(model.config.measure, LogEuclidean):
            measure = LogEuclidean(order="given" if model.config.mixture.sample_size else "sorted")
            pipeline.config = replace(pipeline.config, measure=measure)
        rows = []
        for pictures in model.bands(pipeline, _named(X)):
            views = [arrays["vectors"] for arrays in pipeline.embed(pictures, model.learned).values()]
            rows.append(np.hstack(views).reshape(len(pictures), pipeline.n_regions, -1).mean(axis=1))
        return np.concatenate(rows)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the model file that `gmmtex predict` and `load` read."""
        check_is_fitted(self)
        with atomic_file(Path(path), overwrite=overwrite) as draft:
            write_model(self.model_, draft)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """A fitted classifier from a model file."""
        model = read_model(Path(path))
        settings = model.config.resolved()
        loaded = cls(
            **{name: settings[name] for name in ("regions", *SLOTS)}, random_state=model.config.splits.seed
        )
        loaded.model_, loaded.classes_ = model, np.array(model.classes)
        return loaded

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array, tags.input_tags.string = False, True, True
        return tags

    def _predictions(self, X: Images) -> Iterable[Predictions]:
        check_is_fitted(self)
        return self.model_.predict(self.model_.pipeline(self.n_jobs), _named(X))

    def _settings(self, name: str) -> dict[str, Any]:
        given = getattr(self, name)
        return {SLOTS[name].selector: given} if isinstance(given, str) else dict(given or {})

    def _config(self) -> Config:
        overrides: dict[str, Any] = {"splits.seed": self.random_state or 0}
        overrides |= {"regions": self.regions} if self.regions else {}
        for name in SLOTS:
            if name == "measure" and callable(self.measure):
                overrides[name] = Custom(function=self.measure)
            else:
                overrides |= {f"{name}.{key}": value for key, value in self._settings(name).items()}
        return load_config(self.config, overrides)


def _named(images: Images) -> list[tuple[str, Source]]:
    if isinstance(images, str | os.PathLike) or getattr(images, "ndim", 0) == 2:
        raise InputError("X is one image or a table. Give a list of images, each an array or a path.")
    named: list[tuple[str, Source]] = [
        (str(image), Path(image)) if isinstance(image, str | os.PathLike) else (f"X[{i}]", _array_of(image))
        for i, image in enumerate(images)
    ]
    if not named:
        raise InputError("X is empty. Give at least one image.")
    return named


def _array_of(image: ArrayLike | Image.Image) -> NDArray[Any]:
    """As an array, a Pillow image would lose its orientation, and its palette or colour model."""
    if isinstance(image, Image.Image):
        upright = ImageOps.exif_transpose(image)
        return np.asarray(upright if Image.getmodebase(image.mode) == "L" else upright.convert("RGBA"))
    return np.asarray(image)
