"""Evaluations made from predictions alone, so that no image need be described."""

from types import SimpleNamespace

import numpy as np

from gmmtex.config.files import load_config
from gmmtex.datasets.collection import Collection
from gmmtex.datasets.splits import Split
from gmmtex.experiments.evaluation import Evaluation, Outcome
from gmmtex.runtime.workspace import Workspace


def made_run(labels, tests, *, groups=None, errors=0.2, confidence=None, seed=0):
    """Each of `tests` is a split's test images. A share `errors` of the answers is a random class."""
    labels, rng = np.asarray(labels), np.random.default_rng(seed)
    images, n_classes = np.arange(len(labels)), labels.max() + 1
    pictures = [
        SimpleNamespace(name=f"c{label}/{i}.png", digest=f"{i:064}", left_out="", thumbnail=lambda side: b"")
        for i, label in enumerate(labels)
    ]
    classes = [f"c{label}" for label in range(n_classes)]
    collection = Collection(pictures, labels, classes, images if groups is None else np.array(groups), [], {})
    outcomes = []
    for test in map(np.asarray, tests):
        split = Split(np.setdiff1d(images, test), test)
        predicted = np.where(
            rng.random(len(test)) < errors, rng.integers(n_classes, size=len(test)), labels[test]
        )
        confidences = rng.uniform(0.6, 1, len(test)) if confidence is None else np.full(len(test), confidence)
        neighbours = {int(i): split.train[:3].tolist() for i in test[predicted != labels[test]]}
        outcomes.append(Outcome(split, predicted, confidences, neighbours))
    return Evaluation(load_config(None), collection, outcomes, Workspace())


def folds(n_images, k):
    return [np.arange(first, n_images, k) for first in range(k)]
