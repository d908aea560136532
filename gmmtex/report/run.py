"""A run's folder: `results.json`, `predictions.csv` and `report.html`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from gmmtex.datasets.collection import Collection
from gmmtex.experiments.evaluation import Evaluation
from gmmtex.experiments.results import FILE_NAME, Results
from gmmtex.report.pages import write_page
from gmmtex.report.summary import basis, doubts, yardsticks
from gmmtex.report.tables import shown_confidence, write_csv

PREDICTION_COLUMNS = ["split", "path", "true", "predicted", "confidence"]
MISTAKES_SHOWN = 24
LEFT_OUT_SHOWN = 16
CONFUSIONS_LISTED = 12
LARGEST_MATRIX = 25  # classes; beyond that the page lists the commonest confusions

Card = dict[str, Any]


def write_run(evaluation: Evaluation, folder: Path, title: str) -> Results:
    results, misses = Results.of(evaluation), _misses(evaluation)
    folder.mkdir(exist_ok=True)
    results.write(folder / FILE_NAME)
    write_csv(folder / "predictions.csv", PREDICTION_COLUMNS, _predictions(evaluation))
    write_page(
        folder / "report.html",
        "run.html",
        title=title,
        results=results,
        basis=f"{basis(results)} {yardsticks(results)}",
        doubts=list(doubts(results)),
        examples=_examples(evaluation.collection, results, misses),
        confusions=_confusions(results) if len(results.confusion) > LARGEST_MATRIX else None,
        n_mistaken=len(misses),
        mistakes=_mistakes(evaluation, misses),
        left_out=_left_out(evaluation.collection),
    )
    return results


def card(collection: Collection, image: int, side: int = 176) -> Card:
    """What the templates' `picture` shows of an image, at about `side` pixels square."""
    picture, label = collection.pictures[image], collection.classes[collection.labels[image]]
    return {"name": picture.name, "label": label, "thumbnail": picture.thumbnail(side)}


def _predictions(evaluation: Evaluation) -> Iterator[tuple[int, str, str, str, float]]:
    collection = evaluation.collection
    pictures, labels, classes = collection.pictures, collection.labels, collection.classes
    for number, outcome in enumerate(evaluation.outcomes):
        rows = zip(outcome.split.test, outcome.predicted, outcome.confidences, strict=True)
        yield from sorted(
            (number, pictures[i].name, classes[labels[i]], classes[label], shown_confidence(confidence))
            for i, label, confidence in rows
        )


def _examples(collection: Collection, results: Results, misses: Counter[int]) -> list[Card]:
    """For each class, the weakest first, one of its images that were missed least."""
    members = (np.flatnonzero(collection.labels == label).tolist() for label in range(len(results.classes)))
    side = 320 if len(results.classes) <= LARGEST_MATRIX else 176
    cards = [card(collection, min(images, key=misses.__getitem__), side) for images in members if images]
    return sorted(cards, key=lambda card: results.per_class[card["label"]] or 0)


def _confusions(results: Results) -> list[tuple[str, str, int]]:
    counts, classes = np.array(results.confusion), results.data.classes
    errors = Counter({(classes[t], classes[p]): int(counts[t, p]) for t, p in np.argwhere(counts) if t != p})
    return [(*pair, n) for pair, n in errors.most_common(CONFUSIONS_LISTED)]


def _misses(evaluation: Evaluation) -> Counter[int]:
    """In how many splits each image was misclassified."""
    labels = evaluation.collection.labels
    return Counter(
        int(i) for o in evaluation.outcomes for i in o.split.test[o.predicted != labels[o.split.test]]
    )


def _mistakes(evaluation: Evaluation, misses: Counter[int]) -> list[dict[str, Any]]:
    """The images misclassified most often, each as the first split that got it wrong saw it."""
    collection, outcomes = evaluation.collection, evaluation.outcomes
    explained = {image for outcome in outcomes for image in outcome.neighbours}
    mistakes = []
    for image, times in [pair for pair in misses.most_common() if pair[0] in explained][:MISTAKES_SHOWN]:
        outcome = next(o for o in outcomes if image in o.neighbours)
        cards = [card(collection, i) for i in (image, *outcome.neighbours[image])]
        predicted = collection.classes[outcome.predicted[outcome.split.test == image][0]]
        tested = sum(image in o.split.test for o in outcomes)
        mistakes.append({"cards": cards, "predicted": predicted, "times": times, "tested": tested})
    return mistakes


def _left_out(collection: Collection) -> list[Card]:
    """Images that lost pixels, with each kind of loss shown before any is shown twice."""
    seen, ranked = Counter[str](), []
    for image, picture in enumerate(collection.pictures):
        if picture.left_out:
            kind = "".join(filter(str.isalpha, picture.left_out))
            seen[kind] += 1
            ranked.append((seen[kind], image, picture.left_out))
    return [card(collection, image) | {"label": what} for _, image, what in sorted(ranked)[:LEFT_OUT_SHOWN]]
