"""Both recipes beside their peers and the published records: `python -m scripts.records`."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from sklearn.preprocessing import scale

from gmmtex.arrays import Floats, Indices
from gmmtex.cli.terminal import attach, report_error
from gmmtex.config.files import load_config
from gmmtex.datasets.collection import Collection
from gmmtex.datasets.splits import Split
from gmmtex.errors import Unavailable
from gmmtex.experiments.evaluation import evaluate
from gmmtex.experiments.metrics import Accuracy
from gmmtex.experiments.statistics import LEVEL, difference_over_splits
from gmmtex.runtime.cache import Cache, CacheFolder
from gmmtex.runtime.progress import tracked
from gmmtex.runtime.storage import replacing
from gmmtex.runtime.workspace import Workspace
from scripts.peers.classifiers import (
    HAS_DINOV2,
    Describe,
    dinov2_tokens,
    lbp,
    linear_head,
    tuned_kernel_ridge,
)
from scripts.published import PHOTOGRAPHS, TITLES, publish, read_set

# The set, training images per class, and scattering's record.
ROWS = (
    ("kth-tips", 40, 99.4),
    ("kth-tips", 5, 84.3),
    ("uiuc", 20, 99.4),
    ("uiuc", 5, 93.3),
    ("fmd", 5, ""),
    ("ucmerced", 5, ""),
)
RECIPES = "default", "pretrained"
PEERS = "DINOv2-small, linear", "DINOv2-small, kernel ridge", "LBP, linear", "LBP, kernel ridge"
HEADER = "Set", "Training images per class", *RECIPES, *PEERS, "Scattering (cited)"
CAPTION = f"""Accuracy in % on all classes: mean ± sd over the same 10 seeded splits, from
`make reproduce-records`. A recipe is bold where it beats every peer by the test of `gmmtex compare`, and a
peer where it beats both recipes. DINOv2-small gives its class and mean tokens. The peers' kernel ridge
chooses its vectors, width and penalty by leave-one-out on the training images. FMD (Sharan, Rosenholtz and
Adelson) is a seeded sample of {PHOTOGRAPHS["fmd"]} images per class, and UC Merced (Yang and Newsam) one of
{PHOTOGRAPHS["ucmerced"]}. Scattering's figures are from Sifre and Mallat, CVPR 2013, tables 1 and 2."""


def vectors_of(peer: Callable[[], Describe], collection: Collection) -> Floats:
    """The peer's vector for each image. They take minutes, so they are kept beside the cache."""
    path = CacheFolder().path.parent / "peers" / f"{peer.__name__}-{collection.digest}.npy"
    if not path.exists():
        describe, pictures = peer(), collection.pictures
        vectors = [describe([p.pixels()]) for p in tracked(pictures, len(pictures), peer.__name__)]
        with replacing(path) as draft, draft.open("wb") as file:
            np.save(file, np.concatenate(vectors))
    return np.load(path)


def peers_predictions(collection: Collection, splits: list[Split]) -> Iterator[tuple[str, list[Indices]]]:
    labels, x = collection.labels, vectors_of(lbp, collection)
    candidates = {"LBP": [x, scale(x)]}
    if HAS_DINOV2:
        x = vectors_of(dinov2_tokens, collection)
        candidates["DINOv2-small"] = [x, *np.hsplit(x, 2)]
    for peer, own in candidates.items():
        fits = (linear_head().fit(own[0][s.train], labels[s.train]).predict(own[0][s.test]) for s in splits)
        yield f"{peer}, linear", list(fits)
        yield f"{peer}, kernel ridge", [tuned_kernel_ridge(own, labels, s.train, s.test) for s in splits]


def cells(collection: Collection, train: int, work: Workspace) -> dict[str, str]:
    """Each method's accuracy, in bold if it clearly beats all of the other side."""
    accuracies = {}
    for recipe in RECIPES[: 1 + HAS_DINOV2]:
        evaluation = evaluate(load_config(recipe, {"splits.train": train}), collection, work)
        accuracies[recipe], splits = evaluation.accuracies, [o.split for o in evaluation.outcomes]
    for peer, predictions in peers_predictions(collection, splits):
        hits = (found == collection.labels[s.test] for found, s in zip(predictions, splits, strict=True))
        accuracies[peer] = np.array([own.mean() for own in hits])
    sizes = len(splits[0].train), len(splits[0].test)

    def is_ahead(name: str) -> bool:
        gains = [accuracies[name] - a for n, a in accuracies.items() if (n in PEERS) != (name in PEERS)]
        tests = (difference_over_splits(gain, *sizes, comparisons=len(gains)) for gain in gains)
        return all(test.mean > 0 and test.p < LEVEL for test in tests)

    shown = {name: Accuracy.over(own.tolist()) for name, own in accuracies.items()}
    return {name: f"**{text}**" if is_ahead(name) else str(text) for name, text in shown.items()}


def main() -> None:
    attach()
    rows, read, work = [], cache(read_set), Workspace(cache=Cache.of(on_disk=True))
    for name, train, scattering in ROWS:
        try:
            found = cells(read(name), train, work)
        except Unavailable as error:
            report_error(str(error))
            found = {}
        rows.append(
            [TITLES[name], train, *(found.get(m, "not measured") for m in RECIPES + PEERS), scattering]
        )
    publish("records", CAPTION, HEADER, rows)


if __name__ == "__main__":
    main()
