"""The anchored mixture of a window round every point. Moments add up, so wide windows sum narrow ones."""

import numpy as np

from gmmtex.arrays import Arrays, Floats
from gmmtex.planes import halved, projected, softmax

OCTAVES = 4


def window_mixtures(planes: Floats, learned: Arrays) -> list[Floats]:
    """The descriptors (n, rows, columns), then their mixtures in windows at each of `OCTAVES` halvings.

    A mixture is given by its mean and the roots of its weights, whose distances are Hellinger's.
    Every other point each way is enough for the weights, which the narrowest window goes without.
    """
    slopes = learned["anchors"] @ learned["whitening"]
    intercepts = -0.5 * np.square(learned["anchors"]).sum(axis=1) - slopes @ learned["centre"]
    logits = projected(slopes.astype(np.float32), planes[:, ::2, ::2])
    logits += intercepts.astype(np.float32)[:, None, None]
    means, weights = halved(planes), softmax(logits)
    levels = [planes, means]
    for _ in range(1, OCTAVES):
        means, weights = halved(means), halved(weights)
        levels.append(np.concatenate([means, np.sqrt(weights)]))
    return levels
