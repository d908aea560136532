"""What people see of a segmenter's evaluation."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gmmtex.errors import counted
from gmmtex.estimators.streaming import size_class
from gmmtex.experiments.results import FILE_NAME
from gmmtex.experiments.segmentation import (
    SegmentationEvaluation,
    SegmentationResults,
    Tested,
    ious,
    is_whole,
    pixel_accuracy,
)
from gmmtex.images.display import encode
from gmmtex.report.pages import write_page
from gmmtex.report.segmenter import colours_of, overlay_of
from gmmtex.report.tables import percent, print_table, printable, write_csv
from gmmtex.runtime.parallel import run_tasks

SHOWN, SHOWN_SIDE = 12, 512


def write_segmentation(
    evaluation: SegmentationEvaluation, folder: Path, title: str, n_jobs: int | None
) -> SegmentationResults:
    """`results.json`, `predictions.csv` and `report.html`."""
    results, data = SegmentationResults.of(evaluation), evaluation.data
    results.write(folder / FILE_NAME)
    header = ["split", "path", "class", "iou", "true_fraction", "predicted_fraction"]
    write_csv(folder / "predictions.csv", header, _rows(evaluation))
    first = {tested.image: tested for tested in reversed(evaluation.tested)}
    ranked = sorted(first.values(), key=lambda tested: pixel_accuracy(tested.confusion))
    shown = np.unique(np.linspace(0, len(ranked) - 1, SHOWN).round().astype(int))
    n_jobs = n_jobs if all(size_class(picture) != "large" for picture in data.pictures) else 1
    cards = run_tasks(partial(_card, evaluation), [ranked[i] for i in shown], n_jobs=n_jobs, local=True)
    write_page(
        folder / "report.html",
        "segmentation.html",
        title=title,
        results=results,
        colours=[f"#{bytes(colour).hex()}" for colour in colours_of(data.classes)],
        doubts=_doubts(evaluation, results),
        images=list(cards),
    )
    return results


def print_segmentation(results: SegmentationResults, title: str) -> None:
    sizes = f"{counted(results.images, 'image')}, {counted(len(results.accuracy.splits), 'split')}"
    print(printable(f"{title}: pixel accuracy {results.accuracy} %, mean IoU {results.mean_iou} % ({sizes})"))
    rows = []
    for name, own in results.per_class.items():
        bias = "–" if own.fraction_bias is None else f"{100 * own.fraction_bias:+.1f}"
        rows.append([name, *map(percent, (own.iou, own.fraction, own.fraction_error)), bias])
    print_table(["class", "IoU %", "labelled pixels %", "area fraction's error, points", "its bias"], rows)


def _doubts(evaluation: SegmentationEvaluation, results: SegmentationResults) -> list[str]:
    if evaluation.data.are_examples:
        return ["Each image shows one class, so these figures do not test borders."]
    if results.fraction_error is None:
        return [
            "Strokes avoid borders, where most mistakes are, and give no area fractions. Masks test both."
        ]
    return []


def _rows(evaluation: SegmentationEvaluation) -> Iterator[list[object]]:
    data = evaluation.data
    for split, image, confusion, predicted in sorted(
        evaluation.tested, key=lambda t: (t.split, data.pictures[t.image].name)
    ):
        areas = predicted.without([0]).areas()
        counting = sum(area for label, area in areas.items() if label > 0)
        for label, (name, iou) in enumerate(zip(data.classes.names, ious(confusion), strict=True)):
            true = confusion[label].sum() / confusion.sum() if is_whole(data.labels[image]) else np.nan
            figures = iou, true, areas.get(label + 1, 0) / counting
            yield [
                split,
                data.pictures[image].name,
                name,
                *("" if np.isnan(f) else round(float(f), 4) for f in figures),
            ]


def _card(evaluation: SegmentationEvaluation, tested: Tested) -> dict[str, Any]:
    data, colours = evaluation.data, colours_of(evaluation.data.classes)
    picture, truth = data.pictures[tested.image], data.labels[tested.image].image()
    views = {"image": np.zeros_like(truth), "labels": truth, "prediction": tested.predicted.image()}
    pixels = picture.pixels()
    drawn = {
        view: overlay_of(pixels, labels[picture.box], colours, SHOWN_SIDE) for view, labels in views.items()
    }
    return {
        "name": picture.name,
        "accuracy": pixel_accuracy(tested.confusion),
        "iou": np.nanmean(ious(tested.confusion)),
        "views": {view: encode(rgb, ".jpg") for view, rgb in drawn.items()},
    }
