"""The paper's Table 1, and the rows that explain it."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gmmtex.arrays import Floats
from gmmtex.config.files import load_config
from gmmtex.errors import InputError, Unavailable, suggest
from gmmtex.experiments.comparison import evaluate_each
from gmmtex.experiments.metrics import Accuracy
from gmmtex.runtime.cache import Cache

logger = logging.getLogger(__name__)

CONFIGS = {"KTH-TIPS": "kth", "UIUC": "uiuc", "UMD": "umd"}

PAPER = {
    "Proposed": {"KTH-TIPS": 98.82, "UIUC": 92.00, "UMD": 93.33},
    "KL-MB": {"KTH-TIPS": 65.00, "UIUC": 82.00, "UMD": 75.00},
    "KL-WA": {"KTH-TIPS": 83.75, "UIUC": 81.00, "UMD": 86.00},
}
"""In %, from Table 1 of Vishwakarma and Subrahamanian Moosath, arXiv:2501.07429."""

MEASURES: dict[str, dict[str, Any]] = {
    "Proposed": {},
    "KL-MB": {"measure.kind": "kl-mb"},
    "KL-WA": {"measure.kind": "kl-wa"},
}
"""The paper's rows. Each runs from several random starts, since EM's start alone moves UIUC by ten points."""

LOG_ONE_ITERATION = {"mixture.fit": "one-iteration", "features.log": True}
EXPLAINING: dict[str, dict[str, Any]] = {
    "Proposed, ordered start": {},
    "Matched components": {"measure.order": "matched"},
    "KL-MB, sound regularisation": {"measure.kind": "kl-mb", "features.pixel_range": 1},
    "KL-WA, sound regularisation": {"measure.kind": "kl-wa", "features.pixel_range": 1},
    "One Gaussian (Calvo–Oller)": {"mixture.components": 1},
    "EM with shrinkage": {"mixture.shrinkage": 0.3},
    "One-iteration fit": {"mixture.fit": "one-iteration"},
    "One-iteration fit, log-covariances": LOG_ONE_ITERATION,
    "One-iteration fit, log-covariances, one neighbour": LOG_ONE_ITERATION | {"classifier.neighbours": 1},
    "One-iteration fit, log-covariances, shrinkage": LOG_ONE_ITERATION | {"mixture.shrinkage": 0.3},
}
"""What each row changes in the paper's configs, whose start is the ordered one."""

METHODS = MEASURES | EXPLAINING


@dataclass(frozen=True)
class Table1:
    datasets: list[str]
    scores: dict[str, dict[str, Floats]]
    """By data set, then by method: the accuracies, (starts, splits)."""
    remedies: dict[str, str]
    """How to get each data set that was not measured."""
    overrides: list[str]
    """The keys that were changed from the paper's configs."""

    def accuracy(self, dataset: str, method: str) -> Accuracy | None:
        """Over all starts and splits."""
        return (
            Accuracy.over(self.scores[dataset][method].ravel().tolist()) if dataset in self.scores else None
        )


def reproduce(
    names: Sequence[str], starts: int, overrides: Mapping[str, Any], *, n_jobs: int | None, cache: Cache
) -> Table1:
    """Measure the named data sets, or with no names all three."""
    table = Table1(_datasets(names), {}, {}, list(overrides))
    # Rows that share mixtures follow one another, and so find them in memory.
    rows = [
        (method, changes | {"mixture.start": "k-means++", "mixture.seed": start})
        for start in range(starts)
        for method, changes in MEASURES.items()
    ] + list(EXPLAINING.items())
    for dataset in table.datasets:
        configs = [load_config(CONFIGS[dataset], {**overrides, **changes}) for _, changes in rows]
        scores: dict[str, list[Floats]] = {}
        try:
            evaluations = evaluate_each(configs, n_jobs=n_jobs, cache=cache, prune=True)
            for (method, _), evaluation in zip(rows, evaluations, strict=True):
                scores.setdefault(method, []).append(evaluation.accuracies)
        except Unavailable as error:
            logger.warning("%s", error)
            table.remedies[dataset] = error.remedy
        else:
            table.scores[dataset] = {method: np.array(found) for method, found in scores.items()}
    return table


def _datasets(names: Sequence[str]) -> list[str]:
    """In the paper's order. A set goes by its own name or its config's, in any letter case."""
    known = {name: dataset for dataset, config in CONFIGS.items() for name in (dataset.lower(), config)}
    if unknown := [name for name in names if name.lower() not in known]:
        raise InputError(
            f"Table 1 has no data set {unknown[0]!r}. {suggest(unknown[0], map(str.lower, CONFIGS))}"
        )
    chosen = {known[name.lower()] for name in names}
    return [dataset for dataset in CONFIGS if dataset in chosen or not names]
