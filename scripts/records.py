"""The default recipe beside the published records and its peers: `python -m scripts.records`."""

from collections.abc import Callable

import numpy as np
from gmmtex.estimators.pipeline import Pipeline

from gmmtex.arrays import Floats
from gmmtex.cli.terminal import attach, report_error
from gmmtex.config.files import load_config
from gmmtex.datasets.catalogue import CATALOGUE
from gmmtex.datasets.collection import Collection
from gmmtex.errors import Unavailable
from gmmtex.experiments.evaluation import Evaluation, evaluate
from gmmtex.experiments.results import Accuracy
from gmmtex.runtime.cache import CacheFolder
from gmmtex.runtime.progress import tracked
from gmmtex.runtime.storage import replacing
from scripts.peers.classifiers import HAS_DINOV2, Describe, dinov2, lbp, linear_head
from scripts.published import publish

# The set, training images per class, scattering's record, and our target.
ROWS = (
    ("kth-tips", 40, 99.4, 99.8),
    ("kth-tips", 5, 84.3, 92.2),
    ("uiuc", 20, 99.4, 99.85),
    ("uiuc", 5, 93.3, 98.3),
)
HEADER = "Set", "Training images per class", "gmmtex", "Target", "DINOv2-small", "LBP", "Scattering (cited)"
CAPTION = """Accuracy in % on all classes: mean ± sd over 10 seeded splits, from `make reproduce-records`.
DINOv2-small and LBP have a linear head and the same splits. Scattering's figures are from Sifre and Mallat,
CVPR 2013, tables 1 and 2. KTH-TIPS and the odd-numbered UIUC classes were used to tune gmmtex's recipe."""


def vectors_of(peer: Callable[[], Describe], collection: Collection) -> Floats:
    """The peer's vector for each image. They take minutes, so they are kept beside the cache."""
    path = CacheFolder().path.parent / "peers" / f"{peer.__name__}-{collection.digest}.npy"
    if not path.exists():
        describe, pictures = peer(), collection.pictures
        vectors = [
            describe([picture.pixels()]) for picture in tracked(pictures, len(pictures), peer.__name__)
        ]
        with replacing(path) as draft, draft.open("wb") as file:
            np.save(file, np.concatenate(vectors))
    return np.load(path)


def accuracy_of(peer: Callable[[], Describe], ours: Evaluation) -> Accuracy:
    x, y = vectors_of(peer, ours.collection), ours.collection.labels
    splits = [outcome.split for outcome in ours.outcomes]
    return Accuracy.over(
        [linear_head().fit(x[s.train], y[s.train]).score(x[s.test], y[s.test]) for s in splits]
    )


def main() -> None:
    attach()
    rows = []
    for name, train, scattering, target in ROWS:
        try:
            evaluation = evaluate(Pipeline(load_config(None, {"dataset.name": name, "splits.train": train})))
        except Unavailable as error:
            report_error(str(error))
            ours = network = patterns = "not measured"
        else:
            ours, patterns = (
                str(Accuracy.over(evaluation.accuracies.tolist())),
                str(accuracy_of(lbp, evaluation)),
            )
            network = str(accuracy_of(dinov2, evaluation)) if HAS_DINOV2 else "needs torch and transformers"
        rows.append([CATALOGUE[name].title, train, ours, target, network, patterns, scattering])
    publish("records", CAPTION, HEADER, rows)


if __name__ == "__main__":
    main()
