"""How unlike the training images of its winning class an image is."""

import numpy as np

from gmmtex.arrays import Bools, Floats, Indices, slices
from gmmtex.heads.reference import Reference

STEP_POWER = 0.75
BAND = 128


def novelty_of(
    view: Floats,
    reference: Reference,
    typical: float,
    winners: Indices,
    gallery_labels: Indices,
    excluded: Bools | None = None,
) -> Floats:
    """The logarithm of the squared distance to the class's nearest image, over the image's own step.

    Two images are as far apart as each one's mixtures are from their nearest in the other, so both must
    explain each other. The step is the squared distance between an image's successive zooms or regions.
    It is small for noise, which looks the same at every zoom, and is otherwise near many fine textures.
    `excluded` (images, gallery) marks the pairs that do not count.
    """
    nearest, least = np.empty(len(view)), 1e-4 * typical
    for label in np.unique(winners):
        members, columns = np.flatnonzero(winners == label), np.flatnonzero(gallery_labels == label)
        for rows in (members[band] for band in slices(len(members), BAND)):
            squared = reference.between_mixtures(view[rows], columns)
            apart = np.sqrt(squared.min(axis=3).mean(axis=1) * squared.min(axis=1).mean(axis=2, dtype=float))
            if excluded is not None:
                apart[excluded[np.ix_(rows, columns)]] = apart.max()
            nearest[rows] = apart.min(axis=1)
    logs = np.log(nearest + least)
    if view.ndim == 4 or view.shape[1] == 1:
        return logs
    steps = np.diff(view, axis=1)
    return logs - STEP_POWER * np.log(np.vecdot(steps, steps) + least).mean(axis=1)
