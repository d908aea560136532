"""DINOv2-small and a linear head on ten splits: `python -m scripts.peers.evaluate FOLDER PER_CLASS`."""

import sys
from pathlib import Path

import cv2
import numpy as np

from gmmtex.arrays import slices
from scripts.peers.classifiers import dinov2, linear_head

BATCH = 8


def main(folder: str, per_class: str) -> None:
    """The images are grey, and of one size."""
    paths, describe = sorted(Path(folder).glob("*/*")), dinov2()
    labels = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    batches = (paths[rows] for rows in slices(len(paths), BATCH))
    vectors = np.vstack(
        [describe([np.asarray(cv2.imread(str(p), cv2.IMREAD_GRAYSCALE)) for p in own]) for own in batches]
    )
    members, scores = [np.flatnonzero(labels == label) for label in np.unique(labels)], []
    for rng in map(np.random.default_rng, range(10)):
        train = np.concatenate([rng.permutation(own)[: int(per_class)] for own in members])
        test = np.setdiff1d(np.arange(len(paths)), train)
        scores.append(
            100 * linear_head().fit(vectors[train], labels[train]).score(vectors[test], labels[test])
        )
    print(f"{np.mean(scores):.2f} ± {np.std(scores):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
