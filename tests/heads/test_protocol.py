"""Heads are scikit-learn estimators."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gmmtex.heads.kernel_ridge import KernelRidge
from gmmtex.heads.vote import NeighbourVote

X, LABELS = make_blobs(60, centers=5 * np.eye(3), random_state=0)
NAMES = np.array(["ash", "oak", "elm"])[LABELS]


@pytest.mark.parametrize(
    ("head", "grid", "inputs"),
    [(KernelRidge(), {"ridge": [0.1, 1]}, X), (NeighbourVote(), {"neighbours": [1, 3]}, cdist(X, X))],
)
def test_a_search_tunes_a_head(head, grid, inputs):
    assert is_classifier(head)
    search = GridSearchCV(head, grid, cv=3, error_score="raise").fit(inputs, NAMES)
    assert search.best_score_ > 0.95
    assert clone(search.best_estimator_).get_params().items() >= search.best_params_.items()


def test_a_head_ends_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), KernelRidge()).fit(X, NAMES)
    assert pipeline.classes_[pipeline.decision_function(X).argmax(axis=1)].tolist() == NAMES.tolist()
