"""The texture classifier, for scikit-learn."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, TransformerMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from gmmtex.arrays import Bools, Floats
from gmmtex.config.parts import SLOTS
from gmmtex.datasets.collection import Collection
from gmmtex.errors import InputError
from gmmtex.estimators.base import ConfigSource, Images, TextureEstimator, named_images
from gmmtex.estimators.classify.model import Named, Predictions, in_chunks, train
from gmmtex.estimators.classify.stored import read_model, write_model
from gmmtex.estimators.encoder import Encoder
from gmmtex.images.image import Image
from gmmtex.images.pictures import Demands, survey
from gmmtex.measures.log_euclidean import LogEuclidean
from gmmtex.runtime.workspace import Workspace
from gmmtex.settings import Settings


class TextureClassifier(ClassifierMixin, TransformerMixin, TextureEstimator):
    """Classifies images by their texture.

    Parameters
    ----------
    config : str, path or dict, optional
        A config file, a standard name such as "pretrained" or "kth", or a config's sections.
        None is the default recipe.
    regions : {"whole", "quadrants"}, optional
    features, mixture, measure, classifier : str, dict or object, optional
        Changes to that section of the config: a part's name, a dict of settings, or a part of your own.
        `features` may be a function of an image, `measure` a function of two mixtures, and `classifier` any
        scikit-learn classifier. `set_params(classifier__ridge=0.1)` changes one setting.
    random_state : int or RandomState, default=0
        Seeds the fits that draw random numbers. None means 0.
    n_jobs : int, default=-1
        Threads; -1 is one for each core. It changes no result.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    model_ : Model
        The encoder and the head. `model_.estimate` is the accuracy on held-out training images.

    Examples
    --------
    >>> from gmmtex.datasets.synthetic import made_set
    >>> TextureClassifier().fit(*made_set("texture", 5)).score(*made_set("texture", 5, seed=1))
    1.0
    """

    def __init__(
        self,
        config: ConfigSource = None,
        *,
        regions: str | None = None,
        features: Any = None,
        mixture: Any = None,
        measure: Any = None,
        classifier: Any = None,
        random_state: int | np.random.RandomState | None = 0,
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
            if (settings := self._settings(name)) is not None:
                setattr(self, name, settings | {setting: value})
            elif isinstance(part := getattr(self, name), Settings):
                setattr(self, name, part.parse(dict(part) | {setting: value}, name))
            else:
                setattr(self, name, clone(part).set_params(**{setting: value}))
        return self

    def fit(self, X: Images, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train on images `X` with labels `y`. Images of one of `groups` are held out together."""
        named, given, config = named_images(X), column_or_1d(y), self.to_config()
        for place, label in enumerate(np.asarray(y, object).ravel()):
            if label is None or label != label:
                raise InputError(f"y[{place}] is {label}. Give each image a label, or leave it out.")
        check_classification_targets(given)
        classes, labels = np.unique(given, return_inverse=True)
        keys = None if groups is None else column_or_1d(groups).tolist()
        for name, values in ("y", labels), ("groups", keys):
            if values is not None and len(values) != len(named):
                raise InputError(
                    f"There are {len(named)} images, but {name} has {len(values)}. Give one each."
                )
        if len(classes) < 2:
            raise InputError(f"y has only one class, {classes[0]!r}. Give images of two or more classes.")
        names = [str(name) for name in classes]
        training = Collection.from_sources(named, labels.tolist(), names, keys, config.demands(), self.n_jobs)
        self.model_ = replace(train(config, training, Workspace(self.n_jobs)), classes=classes.tolist())
        self.classes_ = classes
        return self

    def predict(self, X: Images) -> NDArray[Any]:
        """Each image's label."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Images) -> Floats:
        """Calibrated probabilities, (images, classes), in the order of `classes_`."""
        return np.concatenate([chunk.probabilities for chunk in self._predictions(X)])

    def unfamiliar(self, X: Images) -> Bools:
        """Which images are unlike every training class."""
        return np.concatenate([chunk.unfamiliar for chunk in self._predictions(X)])

    def transform(self, X: Images) -> Floats:
        """Each image's log-embedding, averaged over its regions and scales; kept views side by side."""
        check_is_fitted(self)
        named = named_images(X)
        vectors = partial(_mean_vectors, self.model_.demands().aligned_with(named), self._log_encoder())
        return np.concatenate(list(in_chunks(vectors, named, self.n_jobs)))

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        """The names of `transform`'s columns, such as `invariant_0`."""
        check_is_fitted(self)
        embedded, encoder = self.model_.embedded, self._log_encoder()
        if not self.model_.encoder.measure.gives_vectors:  # the model holds no vectors to take the sizes from
            side = 2 * max(encoder.features.smallest_side, 32)
            probe = np.random.default_rng(0).integers(256, size=(side, side), dtype=np.uint8)
            [described] = encoder.describe_images([Image(probe)])
            embedded = encoder.embed([encoder.pool(described, "")])
        return np.array(
            [f"{v}_{i}" for v in embedded for i in range(embedded[v]["vectors"].shape[2])], object
        )

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """A fitted classifier from a model file."""
        model = read_model(Path(path))
        sections = model.config.for_model_file()
        parts = {name: sections[name] for name in ("regions", *SLOTS)}
        loaded = cls({"dataset": sections["dataset"]}, **parts, random_state=model.config.splits.seed)
        loaded.model_, loaded.classes_ = model, np.array(model.classes)
        return loaded

    def _write(self, path: Path) -> None:
        write_model(self.model_, path)

    def _predictions(self, X: Images) -> list[Predictions]:
        check_is_fitted(self)
        named = named_images(X)
        return list(self.model_.predict(named, self.model_.demands().aligned_with(named), self.n_jobs))

    def _log_encoder(self) -> Encoder:
        encoder = self.model_.encoder
        if encoder.measure.gives_vectors:
            return encoder
        return replace(encoder, measure=LogEuclidean.parse(encoder.mixture.measure_settings))

    def _settings(self, name: str) -> dict[str, Any] | None:
        """The section's changes; None for a part of the user's own."""
        given = getattr(self, name)
        if isinstance(given, str):
            return {SLOTS[name].selector: given}
        return dict(given or {}) if given is None or isinstance(given, Mapping) else None

    def _overrides(self) -> dict[str, Any]:
        overrides: dict[str, Any] = {"regions": self.regions} if self.regions else {}
        for name in SLOTS:
            if (settings := self._settings(name)) is None:
                overrides[name] = getattr(self, name)
            else:
                overrides |= {f"{name}.{key}": value for key, value in settings.items()}
        return overrides


def _mean_vectors(demands: Demands, encoder: Encoder, named: list[Named], n_jobs: int | None) -> Floats:
    embedded = encoder.encode(survey(named, demands, n_jobs=n_jobs).pictures)
    return np.hstack([arrays["vectors"].mean(axis=1) for arrays in embedded.values()])
