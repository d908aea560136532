"""A run's folder: `results.json`, `predictions.csv` and `report.html`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from gmmtex.experiments.evaluation import Evaluation
from gmmtex.experiments.results import FILE_NAME, Results
from gmmtex.report.pages import write_page
from gmmtex.report.tables import print_table, write_csv

MISTAKES_SHOWN = 24
LARGEST_MATRIX = 60  # classes; beyond that the page lists the commonest confusions


def write_run(evaluation: Evaluation, folder: Path, title: str) -> Results:
    results = Results.of(evaluation)
    folder.mkdir(exist_ok=True)
    results.write(folder / FILE_NAME)
    write_csv(folder / "predictions.csv", ["split", "path", "true", "predicted"], _predictions(evaluation))
    write_page(
        folder / "report.html",
        "run.html",
        title=title,
        results=results,
        config=yaml.safe_dump(results.config, sort_keys=False, default_flow_style=None, allow_unicode=True),
        floor=min(90, 10 * int(10 * min(results.accuracy.splits) - 1e-9)),
        confusions=_confusions(results) if len(results.confusion) > LARGEST_MATRIX else None,
        n_mistaken=len(_misses(evaluation)),
        mistakes=_mistakes(evaluation),
    )
    return results


def print_results(runs: dict[str, Results]) -> None:
    header = ["run", "classes", "images", "splits", "accuracy % (mean ± sd)", "worst", "best", "seconds"]
    rows = []
    for title, run in runs.items():
        splits = run.accuracy.splits
        sizes = len(run.data.classes), run.data.images, len(splits)
        extremes = f"{100 * min(splits):.2f}", f"{100 * max(splits):.2f}"
        rows.append([title, *sizes, run.accuracy, *extremes, f"{sum(run.seconds.values()):.1f}"])
    print_table(header, rows)


def _predictions(evaluation: Evaluation) -> Iterator[tuple[int, str, str, str]]:
    collection = evaluation.collection
    pictures, labels, classes = collection.pictures, collection.labels, collection.classes
    for number, outcome in enumerate(evaluation.outcomes):
        pairs = zip(outcome.split.test, outcome.predicted, strict=True)
        yield from sorted(
            (number, pictures[i].name, classes[labels[i]], classes[label]) for i, label in pairs
        )


def _confusions(results: Results) -> list[tuple[str, str, int]]:
    counts, classes = np.array(results.confusion), results.data.classes
    errors = Counter({(classes[t], classes[p]): int(counts[t, p]) for t, p in np.argwhere(counts) if t != p})
    return [(*pair, n) for pair, n in errors.most_common(LARGEST_MATRIX)]


def _misses(evaluation: Evaluation) -> Counter[int]:
    """In how many splits each image was misclassified."""
    labels = evaluation.collection.labels
    return Counter(
        int(i) for o in evaluation.outcomes for i in o.split.test[o.predicted != labels[o.split.test]]
    )


def _mistakes(evaluation: Evaluation) -> list[dict[str, Any]]:
    """The images misclassified most often, each as the first split that got it wrong saw it."""
    collection, outcomes = evaluation.collection, evaluation.outcomes
    mistakes = []
    explained = {image for outcome in outcomes for image in outcome.neighbours}
    for image, times in [pair for pair in _misses(evaluation).most_common() if pair[0] in explained][
        :MISTAKES_SHOWN
    ]:
        outcome = next(o for o in outcomes if image in o.neighbours)
        cards = [
            {
                "name": collection.pictures[i].name,
                "label": collection.classes[collection.labels[i]],
                "thumbnail": collection.pictures[i].thumbnail(),
            }
            for i in (image, *outcome.neighbours[image])
        ]
        predicted = collection.classes[outcome.predicted[outcome.split.test == image][0]]
        tested = sum(image in o.split.test for o in outcomes)
        mistakes.append({"cards": cards, "predicted": predicted, "times": times, "tested": tested})
    return mistakes
