"""What each part of the default recipe earns: `python -m scripts.ablation`."""

from typing import Any

from gmmtex.cli.terminal import attach
from gmmtex.config.files import load_config
from gmmtex.datasets.catalogue import CATALOGUE
from gmmtex.datasets.synthetic import TRAITS, made_set
from gmmtex.estimators.classify.estimator import TextureClassifier
from gmmtex.experiments.evaluation import evaluate
from gmmtex.experiments.metrics import Accuracy
from gmmtex.features.invariant import Invariant
from gmmtex.heads.kernel_ridge import KernelRidge
from gmmtex.heads.vote import NeighbourVote
from scripts.peers.fisher import FisherGradients, FisherVectors
from scripts.published import publish, read_set

# The set, its classes, and the training images per class.
TUNING_SETS = {"KTH-TIPS": ("kth-tips", None, 5), "Odd UIUC": ("uiuc", CATALOGUE["uiuc"].classes[::2], 2)}
TEXTURE_ALONE: dict[str, Any] = {"features.extra_views": [], "classifier": KernelRidge(aligned=False)}
PARTS: dict[str, dict[str, Any]] = {
    "The default recipe": {},
    "The texture model alone": TEXTURE_ALONE,
    "One zoom": {"features.zooms": 1, "features.finest": 0.9},
    "Three zooms": {"features.zooms": 3, "features.finest": 0.64},
    "One scale per zoom": {"features.scales": 1},
    "No contrast normalisation per zoom": {"features.normalise": False},
    "A quarter of the points": {"features.points": 1500},
    "One Gaussian": {"mixture.components": 1},
    "Fisher vectors, 8 components": {"mixture": FisherGradients(components=8), "measure": FisherVectors()},
    "Fisher vectors, 36 components": {"mixture": FisherGradients(components=36), "measure": FisherVectors()},
    "Nearest neighbour, not kernel ridge": {"classifier": NeighbourVote(neighbours=1)},
}
PARTS_CAPTION = """Accuracy in % on the tuning sets, and its paired difference from the first row: mean ± sd
over 10 seeded splits, from `make reproduce-ablation`. Training sets are small so that differences show.
Rows below the second have the texture model alone too. Fisher vectors of 36 components are as long as the
embedding."""

SEEDS, TRAIN, TEST, SIDE = 5, 8, 20, 256
VIEWS_CAPTION = f"""Accuracy in % on synthetic sets of two classes, by the trait that is the class: mean ± sd
over {SEEDS} seeds, from `make reproduce-ablation`. A class has {TRAIN} training and {TEST} test images of
{SIDE}×{SIDE}, and every other trait varies at random. Chance is 50."""


def parts() -> None:
    columns = []
    for name, classes, train in TUNING_SETS.values():
        collection, runs = read_set(name, classes), []
        for change in PARTS.values():
            config = load_config(None, {"splits.train": train} | (TEXTURE_ALONE | change if change else {}))
            runs.append(evaluate(config, collection).accuracies)
        columns += [[Accuracy.over((run - base).tolist()) for run in runs] for base in (0, runs[0])]
    header = [
        cell for title, (*_, n) in TUNING_SETS.items() for cell in (f"{title}, {n} per class", "Difference")
    ]
    publish("ablation", PARTS_CAPTION, ["Variant", *header], list(zip(PARTS, *columns, strict=True)))


def views() -> None:
    rows, names = [], Invariant().extra_views
    alone = TextureClassifier(features={"extra_views": []}, classifier={"aligned": False})
    for trait in TRAITS:
        with_extras, without, kept = [], [], []
        for seed in range(SEEDS):
            images, labels = made_set(trait, TRAIN + TEST, seed=seed, side=SIDE)
            train, test = (
                (images[rows], labels[rows]) for rows in (slice(2 * TRAIN), slice(2 * TRAIN, None))
            )
            default = TextureClassifier().fit(*train)
            with_extras.append(default.score(*test))
            without.append(alone.fit(*train).score(*test))
            kept += default.model_.encoder.views
        chosen = ", ".join(f"{name} ({kept.count(name)})" for name in names if name in kept) or "none"
        rows.append([trait, Accuracy.over(with_extras), Accuracy.over(without), chosen])
    header = (
        "The class is",
        "The default recipe",
        "The texture model alone",
        "Extra views kept (in how many seeds)",
    )
    publish("views", VIEWS_CAPTION, header, rows)


if __name__ == "__main__":
    attach()
    views()
    parts()
