"""What is shown of a flaw detector: its summary, its maps, and a test's folder."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gmmtex.arrays import Pixels
from gmmtex.datasets.surfaces import GOOD, read_mask
from gmmtex.errors import counted
from gmmtex.estimators.flaws.model import FlawModel, Inspection
from gmmtex.experiments.flaws import FlawEvaluation, FlawResults, Verdict
from gmmtex.experiments.results import FILE_NAME
from gmmtex.images.display import encode
from gmmtex.report.map_files import MapFolder
from gmmtex.report.overlays import LONGEST_SIDE, heat_overlay, with_gaps
from gmmtex.report.pages import write_page
from gmmtex.report.tables import percent, print_table, printable, write_csv

logger = logging.getLogger(__name__)

PREDICTION_COLUMNS = ["path", "score", "flawed"]
SHOWN = 8
"""Images in each gallery of a report."""
CARD_SIDE = 480


def print_detector(model: FlawModel, path: Path) -> None:
    print(printable(f"Model: {path}"))
    print(f"Trained on: {counted(model.training.n_images, 'good image')}")
    print(f"Threshold: {model.threshold:.4g}, for {100 * model.false_alarm_rate:g}% false alarms")
    for caveat in model.caveats:
        logger.warning("%s", caveat)


def prediction_row(model: FlawModel, maps: MapFolder | None, found: Inspection) -> tuple[str, float, bool]:
    """The image's row of the table. Its maps are written on the way."""
    picture, crop = found.picture, model.config.dataset.crop
    is_as_asked = crop and picture.box == crop.box(*picture.shape) and ";" not in picture.left_out
    if picture.left_out and not is_as_asked:
        logger.warning("Not inspected in %s: %s.", picture.name, picture.left_out)
    if maps:
        maps.write(picture, "overlay.jpg", _overlay(model, found))
        heat = found.heat_map()
        maps.write(picture, "heat.tif", heat)
        maps.write(picture, "mask.png", (heat > model.threshold) * np.uint8(255))
    return picture.name, round(found.score, 4), found.score > model.threshold


def write_flaw_run(evaluation: FlawEvaluation, folder: Path, title: str, n_jobs: int | None) -> None:
    """`results.json`, `predictions.csv` and `report.html`."""
    model, results = evaluation.model, evaluation.results
    results.write(folder / FILE_NAME)
    rows = (
        (v.picture.name, v.kind, round(v.score, 4), str(v.score > model.threshold).lower())
        for v in evaluation.verdicts
    )
    write_csv(folder / "predictions.csv", ["path", "true", "score", "flawed"], rows)
    ranked = sorted(evaluation.verdicts, key=lambda verdict: verdict.score)
    flawed, good = [v for v in ranked if v.kind != GOOD], [v for v in ranked if v.kind == GOOD]
    galleries = {
        "Missed flaws, the worst first": [v for v in flawed if v.score <= model.threshold],
        "False alarms, the worst first": [v for v in reversed(good) if v.score > model.threshold],
        "Found flaws, the faintest first": [v for v in flawed if v.score > model.threshold],
    }
    write_page(
        folder / "report.html",
        "flaws.html",
        title=title,
        results=results,
        scores={kind: [v.score for v in ranked if v.kind == kind] for kind in (GOOD, *results.kinds)},
        place=lambda score: np.log1p(max(score, 0)) / np.log1p(max(ranked[-1].score, model.threshold)),
        galleries={name: _cards(model, chosen[:SHOWN], n_jobs) for name, chosen in galleries.items()},
    )


def print_flaw_results(results: FlawResults, title: str) -> None:
    good, shown = results.good, map(percent, (results.image_auroc, results.pixel_auroc, results.aupro))
    alarms = f"{good.flagged} of {good.images}"
    alarms += f" ({percent(good.flagged / good.images)}%)" if good.images else ""
    print_table(
        ["run", "trained on", "image AUROC %", "pixel AUROC %", "AUPRO %", "missed flaws", "false alarms"],
        [[title, results.training_images, *shown, f"{results.missed} of {results.flawed.images}", alarms]],
    )
    for caveat in results.caveats:
        logger.warning("%s", caveat)


def _overlay(
    model: FlawModel, found: Inspection, mask: Path | None = None, side: int = LONGEST_SIDE
) -> Pixels:
    truth = found.picture.cut(read_mask(mask, found.picture)) if mask else None
    return with_gaps(
        heat_overlay(found.pixels, found.prepared_heat(), model.threshold, truth, side), found.valid
    )


def _cards(model: FlawModel, verdicts: list[Verdict], n_jobs: int | None) -> list[dict[str, Any]]:
    draw = partial(_thumbnail, model, {verdict.picture.name: verdict.mask for verdict in verdicts})
    thumbnails = model.inspect([verdict.picture for verdict in verdicts], draw, n_jobs)
    return [
        {"thumbnail": thumbnail, "label": f"{v.kind}, {v.score:.2f}", "name": v.picture.name}
        for v, thumbnail in zip(verdicts, thumbnails, strict=True)
    ]


def _thumbnail(model: FlawModel, masks: dict[str, Path | None], found: Inspection) -> bytes:
    return encode(_overlay(model, found, masks[found.picture.name], CARD_SIDE), ".jpg")
