"""How well `explore` finds classes and wrong labels: `python -m scripts.exploration`."""

import numpy as np
from sklearn.metrics import adjusted_rand_score

from gmmtex.arrays import Indices
from gmmtex.cli.terminal import attach
from gmmtex.config.files import load_config
from gmmtex.datasets.catalogue import CATALOGUE
from gmmtex.datasets.download import provide
from gmmtex.experiments.exploration import explore
from gmmtex.experiments.metrics import Accuracy
from gmmtex.heads.explore.neighbours import Neighbours, label_doubts
from gmmtex.runtime.cache import Cache
from gmmtex.runtime.workspace import Workspace
from scripts.published import publish

ROWS = ("uiuc", "default"), ("kth-tips", "default"), ("kth-tips", "pretrained")
PLANTED, INSPECTED, SEEDS = 0.05, 0.07, 10
HEADER = "Set", "Recipe", "ARI, given the number", "Clusters it chooses", "Their ARI", "Wrong labels found %"
CAPTION = f"""From `make reproduce-exploration`. ARI is the adjusted Rand index of clusters against classes.
The last column is the share of {PLANTED:.0%} planted wrong labels that are among the {INSPECTED:.0%} most
doubted: mean ± sd over {SEEDS} seeds. The clustering was chosen on these two sets and on UC Merced."""


def share_found(neighbours: Neighbours, truth: Indices, seed: int) -> float:
    rng, labels, n_classes = np.random.default_rng(seed), truth.copy(), truth.max() + 1
    planted = rng.permutation(len(truth))[: round(PLANTED * len(truth))]
    labels[planted] = (truth[planted] + rng.integers(1, n_classes, len(planted))) % n_classes
    most_doubted = np.argsort(-label_doubts(neighbours, labels)[0])[: round(INSPECTED * len(truth))]
    return float(np.isin(planted, most_doubted).mean())


def row(name: str, recipe: str) -> list[object]:
    config = load_config(recipe, {"dataset.path": provide(name)})
    collection = config.dataset.read_any(config.demands(), -1)
    work, counts = Workspace(cache=Cache.of(True)), (len(collection.classes), None)
    found, chosen = (explore(config, collection, count, work) for count in counts)
    told, untold = (
        f"{adjusted_rand_score(collection.labels, c):.2f}" for c in (found.clusters, chosen.clusters)
    )
    shares = [share_found(found.neighbours, collection.labels, seed) for seed in range(SEEDS)]
    return [CATALOGUE[name].title, recipe, told, chosen.clusters.max() + 1, untold, Accuracy.over(shares)]


if __name__ == "__main__":
    attach()
    publish("exploration", CAPTION, HEADER, [row(*pair) for pair in ROWS])
