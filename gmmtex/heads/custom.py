"""A user's own scikit-learn classifier as the head."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gmmtex.arrays import Bools, Floats, Indices
from gmmtex.heads.base import Head, Learned, Training, Views
from gmmtex.heads.calibration import Scores
from gmmtex.heads.novelty import novelty_of
from gmmtex.heads.reference import Reference, typical_of

FOLDS = 5


@dataclass(frozen=True)
class _Fit:
    estimator: Any
    n_classes: int
    typical: float


@dataclass(frozen=True)
class _State:
    fit: _Fit
    reference: Reference
    typical: float
    labels: Indices

    def scores(self, view: Floats, decision: Floats, excluded: Bools | None = None) -> Scores:
        winners = decision.argmax(axis=1)
        return Scores(
            decision, novelty_of(view, self.reference, self.typical, winners, self.labels, excluded)
        )


class ScikitHead(Head):
    """Fits a copy of `estimator` on one row for each image, from the main view.

    A row is the image's mean vector. Where the measure gives no vectors, or the estimator is precomputed,
    it is the distances to the training images; for `kernel="precomputed"`, a Gaussian kernel of them.
    """

    estimator: Any

    @property
    def takes_vectors(self) -> bool:
        return "precomputed" not in (self._setting("metric"), self._setting("kernel"))

    def learn(self, training: Training) -> Learned:
        from sklearn.model_selection import StratifiedGroupKFold

        (name, view), labels, groups = next(iter(training.views.items())), training.labels, training.groups
        rows, held, n_classes = _rows(view), training.plan.held, int(labels.max()) + 1
        reference, decision = Reference.of(view, training.plan.gallery), np.zeros((len(rows), n_classes))
        typical = typical_of(reference.between_mixtures(view[:1]))
        state = _State(self._fit(rows, labels, n_classes), reference, typical, labels)
        n_folds = min([FOLDS, *(len(set(groups[labels == label])) for label in set(labels[held]))])
        folds = StratifiedGroupKFold(n_folds).split(held, labels[held], groups[held]) if len(held) else ()
        for _, fold in folds:
            test = held[fold]
            train = np.flatnonzero(~np.isin(groups, groups[test]))
            own = rows[:, train] if view.ndim == 4 else rows
            try:
                partial = self._fit(own[train], labels[train], n_classes)
                decision[test] = self._decision(partial, own[test])
            except ValueError:  # too few images are left for it, so these count as misses
                decision[test, labels[test]] = -1e-6
        return Learned(
            state, {name: 1.0}, state.scores(view[held], decision[held], groups[held, None] == groups)
        )

    def scores(self, state: _State, views: Views) -> Scores:
        view = next(iter(views.values()))
        return state.scores(view, self._decision(state.fit, _rows(view)))

    def _fit(self, rows: Floats, labels: Indices, n_classes: int) -> _Fit:
        from sklearn.base import clone

        typical = float(np.square(rows).mean()) or 1.0
        estimator = clone(self.estimator, safe=False)
        estimator.fit(self._input(rows, typical), labels)
        return _Fit(estimator, n_classes, typical)

    def _decision(self, fit: _Fit, rows: Floats) -> Floats:
        estimator, X = fit.estimator, self._input(rows, fit.typical)
        decision, winners = np.zeros((len(X), fit.n_classes)), (np.arange(len(X)), estimator.predict(X))
        if hasattr(estimator, "predict_proba"):
            decision[:, estimator.classes_] = estimator.predict_proba(X)
        elif hasattr(estimator, "decision_function"):
            margins = estimator.decision_function(X)
            margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
            if margins.shape[1] == len(estimator.classes_):  # not one for each pair of classes
                decision[:, estimator.classes_] = margins - margins.min(axis=1, keepdims=True)
        # The label is the estimator's own, also where its scores point elsewhere.
        decision[winners] = decision.max(axis=1) + (1e-6 if decision.any() else 1)
        return decision

    def _input(self, rows: Floats, typical: float) -> Floats:
        if self._setting("kernel") == "precomputed":
            return np.exp(-np.square(rows) / typical)
        return rows if self.takes_vectors else rows.clip(0)

    def _setting(self, name: str) -> object:
        return getattr(self.estimator, name, None)


def _rows(view: Floats) -> Floats:
    """Two images are as far apart as, on the mean, each one's mixtures from their nearest in the other."""
    if view.ndim == 3:
        return view.mean(axis=1, dtype=np.float64)
    return (view.min(axis=3).mean(axis=1) + view.min(axis=1).mean(axis=2)) / 2
