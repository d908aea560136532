"""What every head shares: scikit-learn's protocol, held-out scores, and their calibration."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import ConfigDict, PrivateAttr

from gmmtex.arrays import Bools, Floats, Indices
from gmmtex.heads.calibration import Calibration, Scores
from gmmtex.heads.gallery import MOST_HELD, Plan, images_to_hold_out
from gmmtex.settings import Settings

Views = Mapping[str, Floats]
"""By view, the main one first: vectors (images, mixtures, d), or distances (images, mixtures, gallery images,
mixtures). An image has a mixture for each of its regions and the view's scales."""


class Training(NamedTuple):
    views: Views
    """Of the plan's `rows`; distances are to its `gallery`."""
    labels: Indices
    """Of all training images. Every class from 0 up occurs."""
    groups: Indices
    plan: Plan
    n_jobs: int | None


class Learned(NamedTuple):
    state: Any
    view_weights: dict[str, float]
    """The views that prediction needs, and how much each counts."""
    held_out: Scores
    """Of the plan's `held` images, each reached without the image's own group."""


class Answers(NamedTuple):
    probabilities: Floats
    """(images, classes)"""
    unfamiliar: Bools


@dataclass(frozen=True)
class Fitted:
    """All that a fitted head holds."""

    classes: NDArray[Any]
    state: Any
    """Of the head's `State` type."""
    view_weights: dict[str, float]
    calibration: Calibration
    held: Indices
    held_predictions: Indices


class Head(Settings):
    """A scikit-learn classifier of encoded images. `X` is `Views`, or a plain array for one view.

    It follows the protocol without inheriting from `BaseEstimator`, because importing scikit-learn takes
    longer than the paper's whole experiment.
    """

    model_config = ConfigDict(frozen=False, validate_assignment=True)

    State: ClassVar[type | None] = None
    """The dataclass of arrays that `learn` returns; None if the state cannot be stored in a file."""

    _fitted: Fitted = PrivateAttr()

    @property
    def takes_vectors(self) -> bool:
        """Whether it gets vectors where the measure has them. Otherwise it gets distances."""
        return True

    @property
    def takes_extra_views(self) -> bool:
        return False

    @property
    def nearest_only(self) -> int | None:
        """k, if only each mixture's k smallest distances matter; the others may then be infinite."""
        return None

    def plan(self, labels: Indices, groups: Indices, n_mixtures: int, most_held: int = MOST_HELD) -> Plan:
        """Which training images it needs, given how many mixtures each has in the main view."""
        everything = np.arange(len(labels))
        return Plan(everything, everything, images_to_hold_out(labels, groups))

    @abstractmethod
    def learn(self, training: Training) -> Learned: ...

    @abstractmethod
    def scores(self, state: Any, views: Views) -> Scores: ...

    def fit(
        self,
        X: Views | Floats,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        plan: Plan | None = None,
        n_jobs: int | None = None,
    ) -> Self:
        """With a `plan`, `X` has only its rows and columns. Images of one group are held out together."""
        views, (classes, labels) = self._views(X), np.unique(y, return_inverse=True)
        groups = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
        if plan is None:
            plan = self.plan(labels, groups, next(iter(views.values())).shape[1])
            views = {name: plan.select(view) for name, view in views.items()}
        state, weights, held_out = self.learn(Training(views, labels, groups, plan, n_jobs))
        calibration = Calibration.fit(held_out, labels[plan.held])
        predictions = held_out.decision.argmax(axis=1)
        return self.restored(Fitted(classes, state, weights, calibration, plan.held, predictions))

    def restored(self, fitted: Fitted) -> Self:
        self._fitted = fitted
        return self

    def answers(self, X: Views | Floats) -> Answers:
        scores, calibration = self.scores(self._fitted.state, self._views(X)), self._fitted.calibration
        return Answers(calibration.probabilities(scores), calibration.unfamiliar(scores))

    def decision_function(self, X: Views | Floats) -> Floats:
        decision = self.scores(self._fitted.state, self._views(X)).decision
        return decision[:, 1] - decision[:, 0] if decision.shape[1] == 2 else decision

    def predict_proba(self, X: Views | Floats) -> Floats:
        return self.answers(X).probabilities

    def predict(self, X: Views | Floats) -> NDArray[Any]:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def score(self, X: Views | Floats, y: ArrayLike) -> float:
        return float(np.mean(self.predict(X) == y))

    @property
    def fitted_(self) -> Fitted:
        return self._fitted

    @property
    def classes_(self) -> NDArray[Any]:
        return self._fitted.classes

    @property
    def view_weights_(self) -> dict[str, float]:
        return self._fitted.view_weights

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(self)

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __sklearn_clone__(self) -> Self:
        return type(self)(**dict(self))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        inputs = InputTags(pairwise=not self.takes_vectors)
        return Tags("classifier", TargetTags(True), classifier_tags=ClassifierTags(), input_tags=inputs)

    def _views(self, X: Views | Floats) -> Views:
        if isinstance(X, Mapping):
            return X
        if (array := np.asarray(X)).ndim == 2:  # one mixture to an image
            array = array[:, None] if self.takes_vectors else array[:, None, :, None]
        return {"main": array}
