"""An exploration's folder: `images.csv`, `vectors.npz` and `report.html`."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.errors import counted
from gmmtex.experiments.exploration import OUTLYING, Exploration
from gmmtex.report.overlays import class_colours
from gmmtex.report.pages import write_page
from gmmtex.report.run import card
from gmmtex.report.tables import write_csv
from gmmtex.runtime.versions import versions

MAPPED, PER_CLUSTER, CLUSTERS_SHOWN, SUSPECTS_SHOWN = 400, 8, 50, 24
MOST_DOUBTS_SHOWN = 100


def write_exploration(found: Exploration, folder: Path, title: str) -> str:
    """Write the files, and return the summary."""
    collection, names = found.collection, np.array([picture.name for picture in found.collection.pictures])
    order, classes = np.argsort(names), np.array(collection.classes)
    columns: dict[str, Any] = {"path": names, "cluster": found.clusters}
    columns |= {"x": found.places[:, 0], "y": found.places[:, 1], "outlier": found.outlier_scores}
    columns["group"] = collection.groups
    doubted = []
    if found.doubts is not None and found.suggested is not None:
        suggested = np.where(found.doubts > 0, classes[found.suggested], "")
        columns |= {"label": classes[collection.labels], "doubt": found.doubts, "suggested": suggested}
        doubted = [(i, suggested[i]) for i in _highest(found.doubts, 0)]
    cells = [
        (c.astype(float).round(3) if c.dtype.kind == "f" else c)[order].tolist() for c in columns.values()
    ]
    write_csv(folder / "images.csv", list(columns), zip(*cells, strict=True))
    np.savez(folder / "vectors.npz", paths=names[order], vectors=found.vectors[order])
    outliers, sizes = _highest(found.outlier_scores, OUTLYING), np.bincount(found.clusters)
    colours = [f"rgb({r} {g} {b})" for r, g, b in class_colours(len(sizes))]
    counts = [
        counted(len(outliers), "outlier"),
        counted(len(collection.duplicates), "copy or re-shot", "copies or re-shots"),
    ]
    counts += [counted(len(doubted), "doubtful label")] if "label" in columns else []
    summary = f"{counted(len(sizes), 'cluster')} among {counted(len(names), 'image')}", ", ".join(counts)

    def beside_neighbours(image: int) -> list[Any]:
        return [card(collection, i) for i in (image, *found.neighbours.images[image, :3])]

    write_page(
        folder / "report.html",
        "exploration.html",
        title=title,
        summary=summary,
        mapped=[
            (card(collection, i, 128), colours[found.clusters[i]], *cell) for i, *cell in _cells(found.places)
        ],
        clusters=[
            (size, colours[number], [card(collection, i) for i in _typical(found, number)])
            for number, size in enumerate(sizes[:CLUSTERS_SHOWN])
        ],
        outliers=[beside_neighbours(image) for image in outliers[:SUSPECTS_SHOWN]],
        doubted=[(beside_neighbours(image), label) for image, label in doubted[:MOST_DOUBTS_SHOWN]],
        has_labels="label" in columns,
        collection=collection,
        config=found.config.resolved(),
        versions=versions(),
    )
    return "; ".join(summary)


def _highest(scores: Floats, least: float) -> Indices:
    return np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > least)]


def _typical(found: Exploration, cluster: int) -> Indices:
    members = np.flatnonzero(found.clusters == cluster)
    ranked = members[np.argsort(found.outlier_scores[members], kind="stable")]
    return ranked[:: max(len(ranked) // PER_CLUSTER, 1)][:PER_CLUSTER]


def _cells(places: Floats) -> list[tuple[int, int, int]]:
    """Some images, each with a row and column of its own near its place, so that none hides another."""
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    shown = places[:MAPPED]  # they are in the order of their digests, so these are a random sample
    rows = math.ceil(math.sqrt(1.5 * len(shown)))
    shape = rows, math.ceil(1.4 * rows)
    wanted = (shown - shown.min(axis=0)) / (np.ptp(shown, axis=0) + 1e-12) * np.subtract(shape[::-1], 1)
    cells = np.indices(shape).reshape(2, -1).T
    images, chosen = linear_sum_assignment(cdist(wanted[:, ::-1], cells, "sqeuclidean"))
    return [(image, row + 1, column + 1) for image, (row, column) in zip(images, cells[chosen], strict=True)]
