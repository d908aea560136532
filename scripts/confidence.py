"""How well confidences and the flag for unfamiliar images hold: `python -m scripts.confidence`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from gmmtex.arrays import Indices
from gmmtex.cli.terminal import attach
from gmmtex.config.files import load_config
from gmmtex.config.schema import Config
from gmmtex.datasets.collection import Collection
from gmmtex.estimators.classify.model import Model
from gmmtex.estimators.embedded import Embedded
from gmmtex.estimators.encoder import Encoder
from gmmtex.estimators.encoding import encode, fit_encoder
from gmmtex.images.pictures import survey
from gmmtex.runtime.workspace import Workspace
from scripts.published import TITLES, publish, read_set

REPEATS, BINS, OUTSIDERS = 10, 10, 100
# The set, the set that outsiders come from, and each class's training images.
ROWS: list[tuple[str, str, Sequence[int]]] = [
    ("kth-tips", "uiuc", [10] * 2),
    ("kth-tips", "uiuc", [60, 5]),
    ("kth-tips", "uiuc", [5] * 8),
    ("kth-tips", "uiuc", [40] * 8),
    ("uiuc", "kth-tips", [10] * 2),
    ("uiuc", "kth-tips", [5] * 20),
    ("uiuc", "kth-tips", [20] * 20),
]
HEADER = (
    *("Set", "Classes × training images", "Accuracy", "Mean confidence", "ECE", "Known flagged"),
    *("The last class flagged", "Left-out classes flagged", "The other set flagged", "Noise flagged"),
)
CAPTION = f"""The default recipe, in %: mean ± sd over {REPEATS} seeded draws of classes and images, from
`make reproduce-confidence`. Accuracy, confidence and expected calibration error ({BINS} equal bins) are on
the trained classes' other images. Where one class is rare, it is the last. The noise is white."""


@dataclass(frozen=True)
class EncodedSet:
    config: Config
    collection: Collection
    encoder: Encoder
    embedded: Embedded

    @classmethod
    def of(cls, name: str) -> Self:
        config, collection, work = load_config(None), read_set(name), Workspace()
        encoder = fit_encoder(config, collection.pictures, work)
        embedded = Embedded.of(encoder.measure, encode(config, encoder, collection.pictures, work))
        return cls(config, collection, encoder, embedded)

    def model(self, images: Indices) -> Model:
        return Model.fit(
            self.config, self.encoder, self.embedded.take(images), self.collection.take(images), 1
        )


def figures(own: EncodedSet, other: EncodedSet, counts: Sequence[int], seed: int) -> list[float]:
    """The table's shares for one model."""
    rng, labels = np.random.default_rng(seed), own.collection.labels
    known = rng.permutation(len(own.collection.classes))[: len(counts)]
    members = (rng.permutation(np.flatnonzero(labels == label)) for label in known)
    train = np.sort(np.concatenate([images[:n] for images, n in zip(members, counts, strict=True)]))
    test, model = np.setdiff1d(np.flatnonzero(np.isin(labels, known)), train), own.model(train)
    probabilities, flagged = model.answers(own.embedded.take(test), 1)
    confidences, correct = probabilities.max(axis=1), probabilities.argmax(axis=1) == labels[test]
    gaps = np.bincount(np.minimum(confidences * BINS, BINS - 1).astype(int), confidences - correct)
    noise = [("noise", rng.integers(0, 256, own.collection.pictures[0].shape, np.uint8)) for _ in range(5)]
    outsiders = (
        own.embedded.take(rng.permutation(np.flatnonzero(~np.isin(labels, known)))[:OUTSIDERS]),
        other.embedded.take(rng.permutation(len(other.collection.labels))[:OUTSIDERS]),
        model.encode(survey(noise, own.config.demands(), n_jobs=1).pictures),
    )
    shares = correct, confidences, np.abs(gaps).sum() / len(test), flagged, flagged[labels[test] == known[-1]]
    return [float(np.mean(x)) for x in (*shares, *(model.answers(x, 1).unfamiliar for x in outsiders))]


def main() -> None:
    attach()
    rows, encoded = [], cache(EncodedSet.of)
    for name, other, counts in ROWS:
        measured = 100 * np.array([figures(encoded(name), encoded(other), counts, s) for s in range(REPEATS)])
        sizes = f"{len(counts)} × {counts[0]}" if len(set(counts)) == 1 else " and ".join(map(str, counts))
        rows.append([TITLES[name], sizes, *(f"{x.mean():.1f} ± {x.std(ddof=1):.1f}" for x in measured.T)])
    publish("confidence", CAPTION, HEADER, rows)


if __name__ == "__main__":
    main()
