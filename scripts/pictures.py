"""The manual's pictures, all from the demo: `python -m scripts.pictures`."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

import gmmtex
from gmmtex import geometry
from gmmtex.arrays import Pixels
from gmmtex.experiments.demo import Demo, run_demo
from gmmtex.features.sobel import SobelCovariance
from gmmtex.report.demo import flaw_pictures, segmentation_pictures
from gmmtex.report.plots import ACCENT, OURS
from gmmtex.runtime.cache import Cache

FOLDER = Path("docs/images")
SHOWN = [0, 5]
"""Two of a descriptor's 15 numbers: the variances of I and of |Ix|."""


def strip(name: str, pictures: Iterable[tuple[str, Pixels]]) -> None:
    """Pictures side by side, each with its caption."""
    shown = list(pictures)
    figure = Figure(figsize=(10, 10 / len(shown) + 0.3), layout="constrained")
    for axes, (caption, pixels) in zip(figure.subplots(1, len(shown)), shown, strict=True):
        axes.imshow(pixels, cmap="gray", interpolation="bicubic")
        axes.set_title(caption, fontsize=11)
        axes.set_axis_off()
    figure.savefig(FOLDER / f"{name}.jpg", dpi=100, pil_kwargs={"quality": 88})


def method(demo: Demo) -> None:
    collection = demo.default.collection
    images = [collection.pictures[i].pixels() for i in np.argsort(collection.labels, kind="stable")]
    features = SobelCovariance(patch=16, step=3, log=True)
    points = np.stack([features.descriptors(image)[:, SHOWN] for image in images])
    mixtures = gmmtex.fit_mixtures(points, 3, shrinkage=0.1)
    figure = Figure(figsize=(12, 2.8), layout="constrained")
    image, cloud, fitted, matrix, distances = axes = figure.subplots(1, 5)
    image.imshow(images[0], cmap="gray")
    for panel, opacity in (cloud, 0.6), (fitted, 0.12):
        panel.plot(*points[0].T, ".", color=OURS, alpha=opacity, ms=4)
    for mean, covariance in zip(mixtures.means[0], mixtures.covariances[0], strict=True):
        variances, directions = np.linalg.eigh(covariance)
        angle, (width, height) = np.degrees(np.arctan2(*directions[::-1, 0])), 4 * np.sqrt(variances)
        fitted.add_patch(Ellipse(tuple(mean), width, height, angle=angle, fill=False, color=ACCENT, lw=2))
    matrix.imshow(np.sqrt(np.abs(geometry.embed(mixtures[0])[0])), cmap="Blues")
    distances.imshow(gmmtex.pairwise(mixtures), cmap="Blues_r")
    titles = "An image", "Its descriptors", "Their mixture", "Its SPD matrix", "Distances between images"
    for panel, title in zip(axes, titles, strict=True):
        panel.set(title=title, xticks=[], yticks=[], box_aspect=1)
    distances.set_xticks((np.arange(3) + 0.5) * len(images) / 3, collection.classes)
    figure.savefig(FOLDER / "method.png", dpi=90)


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        demo = run_demo(Path(folder), -1, Cache())
    collection, outcome = demo.default.collection, demo.default.outcomes[0]
    rows = [
        row
        for label in range(3)
        for row in np.flatnonzero(collection.labels[outcome.split.test] == label)[:2]
    ]
    named = [
        (
            f"{collection.classes[outcome.predicted[row]]}, {outcome.confidences[row]:.2f}",
            collection.pictures[i].pixels(),
        )
        for row, i in zip(rows, outcome.split.test[rows], strict=True)
    ]
    segmented, inspected = segmentation_pictures(demo), flaw_pictures(demo)
    _, drawn, found = segmented.values()
    strip("classify", named)
    strip("segment", segmented.items())
    strip("flaws", inspected)
    tasks = f"Name it: {named[2][0]}", "From a few strokes…", "…say where each is", "Find a flaw"
    strip("tasks", zip(tasks, (named[2][1], drawn, found, inspected[1][1]), strict=True))
    method(demo)


if __name__ == "__main__":
    main()
