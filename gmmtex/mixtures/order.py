"""A canonical order for the components of a mixture, whose labels EM leaves arbitrary."""

import numpy as np

from gmmtex.arrays import Indices
from gmmtex.mixtures.batch import Mixtures


def sort_components(mixtures: Mixtures) -> Mixtures:
    """The same mixtures with their components in `component_order`."""
    picks = np.arange(len(mixtures))[:, None], component_order(mixtures)
    return Mixtures.unchecked(*(array[picks] for array in mixtures.arrays().values()))


def component_order(mixtures: Mixtures) -> Indices:
    """Each mixture's components by rising first coordinate of the mean, (N, K).

    Ties go to the further coordinates, then the weight, then the covariance's entries, so the sorted
    mixture does not depend on the labels it came with.
    """
    first = mixtures.means[..., 0]
    order, rising = first.argsort(axis=1), np.sort(first, axis=1)
    ties = rising[:, 1:] == rising[:, :-1]
    if ties.any():
        tied = np.flatnonzero(ties.any(axis=1))
        covariances = mixtures.covariances[tied].reshape(len(tied), mixtures.n_components, -1)
        keys = np.concatenate([mixtures.means[tied], mixtures.weights[tied, :, None], covariances], axis=2)
        order[tied] = np.lexsort(np.moveaxis(keys, 2, 0)[::-1])
    return order
