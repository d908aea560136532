"""Ridge models in which a whole image is a sample, and only like regions of two images are compared."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.heads.base import Training
from gmmtex.heads.opinions import Opinion, is_large_gain, own_losses
from gmmtex.heads.ridge import Ridge, Samples


@dataclass(frozen=True)
class Aligned:
    shares: Floats
    """(views,): the factor of each view's squared distances."""
    ridge: Ridge
    opinion: Opinion
    losses: Floats
    """(held,): each held-out image's log loss under this model alone."""


def aligned_models(
    training: Training, gallery: Indices, held: Indices, fit: Callable[[Samples], Ridge]
) -> list[Aligned]:
    """One model for each view; and one for several views at once, if they do better together.

    Where one class differs in tint and another in direction, only a joint model knows the class that has
    neither.
    """
    between = partial(_between_images, training, {})

    def model(shares: Floats) -> Aligned:
        ridge = fit(Samples(training.labels, training.groups, partial(between, shares), gallery, held))
        opinion = Opinion.of(ridge.held_values, ridge.held_nearest)
        return Aligned(shares, ridge, opinion, own_losses(opinion, training.labels[held]))

    def loss(candidate: Aligned) -> float:
        return float(candidate.losses.sum())

    singles = [model(shares) for shares in np.eye(training.n_views)]
    units = np.diag([1 / single.ridge.typical for single in singles])
    joint = min(singles, key=loss)
    while not joint.shares.all():
        so_far = units[joint.shares > 0].sum(axis=0)
        wider = min((model(so_far + unit) for unit in units[joint.shares == 0]), key=loss)
        if not is_large_gain(joint.losses, wider.losses):
            break
        joint = wider
    return [*singles, joint] if np.count_nonzero(joint.shares) > 1 else singles


def _between_images(
    training: Training, known: dict[object, Floats], shares: Floats, rows: Indices, columns: Indices
) -> Floats:
    """The mean squared distance between like regions, summed over the views in their shares."""
    n, total = training.n_regions, np.zeros((len(rows), len(columns)))
    for view in np.flatnonzero(shares).tolist():
        if (key := (view, rows.tobytes(), columns.tobytes())) not in known:
            regions = (training.distances(view, rows * n + r, columns * n + r) for r in range(n))
            known[key] = sum(map(np.square, regions), np.zeros_like(total)) / n
        total += shares[view] * known[key]
    return total


def aligned_squares(shares: Floats, distances: Floats) -> Floats:
    """`_between_images` from the distances (views, images, R, the gallery's regions)."""
    n_views, n_images, n, _ = distances.shape
    like = distances.reshape(n_views, n_images, n, -1, n).diagonal(axis1=2, axis2=4)
    return np.tensordot(shares, np.square(like).mean(axis=3), 1)
