"""What is shown of a model: its summary, its predictions and its nearest images."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from gmmtex.errors import listed
from gmmtex.estimators.classify.model import Model, Predictions
from gmmtex.estimators.embedded import Embedded
from gmmtex.images.pictures import Picture
from gmmtex.report.pages import write_page
from gmmtex.report.predictions import Skipped
from gmmtex.report.summary import suggestions
from gmmtex.report.tables import Rows, print_table, printable, shown_confidence

PREDICTION_COLUMNS = ["path", "label", "confidence", "unfamiliar"]


def print_model(model: Model, path: Path) -> None:
    print(printable(f"Model: {path}"))
    print(printable(f"Trained on: {model.n_images} images of {listed(model.classes, most=10)}"))
    print(f"Views kept: {', '.join(model.encoder.views)}")
    print(f"Estimated accuracy: {model.estimate}")
    if model.estimate.held_out:
        for line in suggestions(model.config.resolved(), model.estimate.correct / model.estimate.held_out):
            print(line)


def prediction_rows(model: Model, chunks: Iterable[Predictions], with_probabilities: bool) -> Rows:
    for chunk in chunks:
        rows: list[Sequence[object]] = []
        for name, chances, flag in zip(chunk.names, chunk.probabilities, chunk.unfamiliar, strict=True):
            every = [shown_confidence(chance) for chance in chances] if with_probabilities else []
            rows.append(
                [name, model.classes[chances.argmax()], shown_confidence(chances.max()), bool(flag), *every]
            )
        for place, name, reason in reversed(chunk.skipped):
            rows.insert(place, Skipped(name, reason))
        yield from rows


def write_similar(model: Model, picture: Picture, count: int, folder: Path, n_jobs: int | None) -> None:
    """Print the nearest training images, and write them to `similar.html`."""
    examples = model.examples
    assert examples
    [distances] = model.distances(
        model.encode([picture]), Embedded.of(model.encoder.measure, examples.embedded), n_jobs
    )
    nearest = np.argsort(distances, kind="stable")[:count]
    rows = [(examples.names[i], model.classes[examples.labels[i]], f"{distances[i]:.4g}") for i in nearest]
    cards = [{"name": picture.name, "label": "The image", "thumbnail": picture.thumbnail()}] + [
        {"name": name, "label": f"{label}, {distance}", "thumbnail": examples.thumbnail(i)}
        for i, (name, label, distance) in zip(nearest, rows, strict=True)
    ]
    write_page(
        folder / "similar.html", "similar.html", title=f"Nearest to {Path(picture.name).name}", cards=cards
    )
    print_table(["path", "label", "distance"], rows)
