"""The demo's page of pictures."""

from pathlib import Path

import numpy as np

from gmmtex.arrays import Pixels
from gmmtex.experiments.demo import Demo
from gmmtex.experiments.results import Results
from gmmtex.images.display import encode
from gmmtex.images.image import resized
from gmmtex.report.overlays import class_colours, heat_overlay, label_overlay
from gmmtex.report.pages import write_page
from gmmtex.report.run import Card, card, write_run

SIDE = 384
PER_CLASS = 2


def write_demo(demo: Demo, folder: Path) -> dict[str, Results]:
    """The default's run, whose own page becomes `details.html`; the paper's in `paper/`; and the page."""
    runs = {"The default recipe": write_run(demo.default, folder, "Demo, the default recipe")}
    runs["The paper's method"] = write_run(demo.paper, folder / "paper", "Demo, the paper's method")
    (folder / "report.html").rename(folder / "details.html")
    collection, split = demo.default.collection, demo.default.outcomes[0].split
    by_class = (
        split.train[collection.labels[split.train] == label] for label in np.unique(collection.labels)
    )
    write_page(
        folder / "report.html",
        "demo.html",
        title="What gmmtex does",
        demo=demo,
        runs=runs,
        trained=[card(collection, image) for images in by_class for image in images[:PER_CLASS]],
        tested=_tested(demo),
        segmentation={label: encode(pixels, ".jpg") for label, pixels in segmentation_pictures(demo).items()},
        flaws=[(label, encode(pixels, ".jpg")) for label, pixels in flaw_pictures(demo)],
    )
    return runs


def segmentation_pictures(demo: Demo) -> dict[str, Pixels]:
    image, _, strokes = demo.mosaic
    colours = class_colours(int(strokes.max()))
    drawn = label_overlay(image, strokes.astype(int) - 1, colours)
    found = label_overlay(image, demo.segmented.astype(int) - 1, colours)
    return {
        "A mosaic of brick, grass and gravel": image,
        "Four strokes to learn from": drawn,
        "The result": found,
    }


def flaw_pictures(demo: Demo) -> list[tuple[str, Pixels]]:
    pictures = []
    for kind, image, heat in demo.inspected:
        verdict = "called flawed" if heat.max() > demo.threshold else "called good"
        overlay = heat_overlay(resized(image, (SIDE, SIDE)), resized(heat, (SIDE, SIDE)), demo.threshold)
        pictures.append((f"{'No flaw' if kind == 'good' else f'A {kind}'}: {verdict}", overlay))
    return pictures


def _tested(demo: Demo) -> list[Card]:
    """The first test images of each class in the first split, with both methods' answers."""
    collection, ours, papers = demo.default.collection, demo.default.outcomes[0], demo.paper.outcomes[0]
    labels = collection.labels[ours.split.test]
    rows = [row for label in np.unique(labels) for row in np.flatnonzero(labels == label)[:PER_CLASS]]
    return [
        card(collection, ours.split.test[row])
        | {"answers": [collection.classes[outcome.predicted[row]] for outcome in (ours, papers)]}
        for row in rows
    ]
