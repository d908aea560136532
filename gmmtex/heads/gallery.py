"""Which training images a kernel model keeps, and which it holds out to judge itself."""

import numpy as np

from gmmtex.arrays import Bools, Indices

MOST_HELD = 1000


def choose_images(labels: Indices, groups: Indices, most: int) -> tuple[Indices, Indices]:
    """The gallery's images and the held images, both in order. Neither depends on the classes' numbering.

    Up to `most` images are all kept, and each is held out in turn if its class has another group. Of more,
    some groups are held out together, and the gallery is spread evenly over the classes of the rest.
    It exceeds `most` only to give every class an image.
    """
    if len(labels) <= most:
        return np.arange(len(labels)), images_to_hold_out(labels, groups)
    shuffled = np.random.default_rng(0).permutation(len(labels))
    is_held = _some_groups(labels, groups, shuffled)
    rest = shuffled[~is_held[shuffled]]
    in_turns = rest[np.argsort(_earlier_in_class(labels[rest]), kind="stable")]
    return np.sort(in_turns[: max(most, labels.max() + 1)]), np.flatnonzero(is_held)


def images_to_hold_out(labels: Indices, groups: Indices) -> Indices:
    """The images whose class has another group."""
    groups_in_class = np.bincount(np.unique(np.stack([labels, groups]), axis=1)[0])
    return np.flatnonzero(groups_in_class[labels] > 1)


def _some_groups(labels: Indices, groups: Indices, order: Indices) -> Bools:
    """Whole groups with about a fifth of the images. Every class keeps at least half of its own."""
    is_held, spare = np.zeros(len(labels), bool), np.bincount(labels) // 2
    for group in dict.fromkeys(groups[order].tolist()):
        members = groups == group
        taken = np.bincount(labels[members], minlength=len(spare))
        if (taken <= spare).all():
            is_held, spare = is_held | members, spare - taken
        if is_held.sum() >= min(len(labels) / 5, MOST_HELD):
            break
    return is_held


def _earlier_in_class(labels: Indices) -> Indices:
    order, earlier = np.argsort(labels, kind="stable"), np.empty(len(labels), np.int64)
    earlier[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return earlier
