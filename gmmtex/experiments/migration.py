"""A classifier's results of format 1, in today's format."""

from typing import Any

import numpy as np

from gmmtex.experiments.metrics import balanced_accuracy, majority_baseline, recalls


def from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Adds what follows from the confusion matrix. What was not recorded is None."""
    confusion = np.array(stored["confusion"], int)
    figures = zip(stored["data"]["classes"], recalls(confusion.T), recalls(confusion), strict=True)
    unknown = dict.fromkeys(("images", "groups", "untested"))
    return stored | {
        "format": 2,
        "interval": None,
        "balanced_accuracy": balanced_accuracy(confusion),
        "baseline": majority_baseline(confusion.sum(axis=1)[None]),
        "classes": {name: {"precision": p, "recall": r, **unknown} for name, p, r in figures},
        "calibration": None,
        "protocol": None,
        "data": stored["data"] | {"groups": None, "grouped": None, "unused": {}, "left_out": {}},
    }
