"""How well confidences and the flag for unfamiliar images hold: `python -m scripts.confidence`."""

from typing import Any

import numpy as np
from gmmtex.estimators.pipeline import Pipeline
from sklearn.metrics import roc_auc_score

from gmmtex.arrays import Bools, Floats, Indices
from gmmtex.cli.terminal import attach
from gmmtex.config.files import load_config
from gmmtex.datasets.collection import Collection
from gmmtex.datasets.splits import Split
from gmmtex.estimators.model import train
from gmmtex.heads.base import Verdicts
from gmmtex.heads.calibration import probabilities, unfamiliar
from scripts.published import publish

REPEATS, LEFT_OUT, BINS = 5, 0.2, 10
ROWS: list[tuple[str, str | None, dict[str, Any]]] = [
    ("KTH-TIPS", None, {"dataset.name": "kth-tips", "splits.train": 5}),
    ("KTH-TIPS", None, {"dataset.name": "kth-tips", "splits.train": 40}),
    ("UIUC", None, {"dataset.name": "uiuc", "splits.train": 5}),
    ("UIUC", None, {"dataset.name": "uiuc", "splits.train": 20}),
    ("KTH-TIPS, the paper's recipe", "kth-all", {"splits.train": 20}),
]
HEADER = (
    *("Set", "Training images per class", "Accuracy %", "Mean confidence %", "ECE %", "Log loss"),
    *("Flag's AUROC", "Known flagged %", "Left-out flagged %"),
)
CAPTION = f"""Mean ± sd over {REPEATS} seeded splits, from `make reproduce-confidence`. Each split leaves a
random fifth of the classes out of training. Accuracy, confidence, expected calibration error ({BINS} equal
bins) and log loss are on test images of the other classes."""


def calibration_error(confidences: Floats, correct: Bools) -> float:
    """The mean gap between confidence and accuracy, over bins of confidence."""
    bins = np.minimum(confidences * BINS, BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidences - correct)).sum() / len(bins))


def figures(pipeline: Pipeline, everything: Collection, split: Split, known: Indices) -> list[float]:
    """The table's figures for a model of the `known` classes, which are in order."""
    labels, is_known = np.searchsorted(known, everything.labels), np.isin(everything.labels, known)
    chosen, classes = split.train[is_known[split.train]], [everything.classes[label] for label in known]
    training = Collection(
        everything.select(chosen), labels[chosen], classes, everything.groups[chosen], [], {}
    )
    model, tested = train(pipeline, training), everything.select(split.test)
    bands = [
        model.judge(pipeline, pictures)
        for pictures in model.bands(pipeline, [(p.name, p.source) for p in tested])
    ]
    verdicts = Verdicts(
        np.concatenate([v.scores for v in bands]), np.concatenate([v.strangeness for v in bands])
    )
    familiar, flagged = is_known[split.test], unfamiliar(model.calibration, verdicts)
    chances, truth = probabilities(model.calibration, verdicts)[familiar], labels[split.test[familiar]]
    confidences, correct = chances.max(axis=1), chances.argmax(axis=1) == truth
    return [
        100 * correct.mean(),
        100 * confidences.mean(),
        100 * calibration_error(confidences, correct),
        -np.log(chances[np.arange(len(truth)), truth]).mean(),
        roc_auc_score(~familiar, verdicts.strangeness),
        100 * flagged[familiar].mean(),
        100 * flagged[~familiar].mean(),
    ]


def main() -> None:
    attach()
    rows = []
    for title, source, overrides in ROWS:
        pipeline = Pipeline(load_config(source, overrides | {"splits.repeats": REPEATS}))
        everything, rng, measured = pipeline.read(), np.random.default_rng(0), []
        for split in pipeline.config.splits.draw(everything):
            known = np.sort(
                rng.permutation(len(everything.classes))[round(LEFT_OUT * len(everything.classes)) :]
            )
            measured.append(figures(pipeline, everything, split, known))
        columns = zip(np.mean(measured, 0), np.std(measured, 0, ddof=1), (1, 1, 1, 3, 3, 1, 1), strict=True)
        rows.append([title, overrides["splits.train"], *(f"{m:.{n}f} ± {sd:.{n}f}" for m, sd, n in columns)])
    publish("confidence", CAPTION, HEADER, rows)


if __name__ == "__main__":
    main()
