"""The paper's Table 1, and the rows that explain it."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gmmtex.config.files import load_config
from gmmtex.errors import Unavailable
from gmmtex.experiments.comparison import compare
from gmmtex.experiments.results import Accuracy
from gmmtex.runtime.cache import Cache

logger = logging.getLogger(__name__)

CONFIGS = {"KTH-TIPS": "kth", "UIUC": "uiuc", "UMD": "umd"}

PAPER = {
    "Proposed": {"KTH-TIPS": 98.82, "UIUC": 92.00, "UMD": 93.33},
    "KL-MB": {"KTH-TIPS": 65.00, "UIUC": 82.00, "UMD": 75.00},
    "KL-WA": {"KTH-TIPS": 83.75, "UIUC": 81.00, "UMD": 86.00},
}
"""In %, from Table 1 of Vishwakarma and Subrahamanian Moosath, arXiv:2501.07429."""

LOG_ONE_ITERATION = {"mixture.fit": "one-iteration", "features.log": True}
METHODS: dict[str, dict[str, Any]] = {
    "Proposed": {},
    "KL-MB": {"measure.kind": "kl-mb"},
    "KL-WA": {"measure.kind": "kl-wa"},
    "KL-MB, sound regularisation": {"measure.kind": "kl-mb", "features.pixel_range": 1},
    "KL-WA, sound regularisation": {"measure.kind": "kl-wa", "features.pixel_range": 1},
    "One Gaussian (Calvo–Oller)": {"mixture.components": 1},
    "EM with shrinkage": {"mixture.shrinkage": 0.3},
    "One-iteration fit": {"mixture.fit": "one-iteration"},
    "One-iteration fit, log-covariances": LOG_ONE_ITERATION,
    "One-iteration fit, log-covariances, shrinkage": LOG_ONE_ITERATION | {"mixture.shrinkage": 0.3},
    "One-iteration fit, log-covariances, one neighbour": LOG_ONE_ITERATION | {"classifier.neighbours": 1},
    "EM from a random start": {"mixture.start": "k-means++"},
    "Matched components": {"measure.order": "matched"},
}
"""What each row changes in the paper's configs."""


@dataclass(frozen=True)
class Table1:
    accuracies: dict[str, dict[str, Accuracy]]
    """By data set, then by method."""
    remedies: dict[str, str]
    """How to get each data set that was not measured."""


def reproduce(overrides: Mapping[str, Any], *, n_jobs: int | None, cache: Cache) -> Table1:
    table = Table1({}, {})
    for dataset, source in CONFIGS.items():
        configs = {
            method: load_config(source, {**overrides, **changes}) for method, changes in METHODS.items()
        }
        try:
            variants = compare(configs, n_jobs=n_jobs, cache=cache)
        except Unavailable as error:
            logger.warning("%s", error)
            table.remedies[dataset] = error.remedy
        else:
            table.accuracies[dataset] = {variant.label: variant.results.accuracy for variant in variants}
    return table
