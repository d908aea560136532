"""Which training images a head keeps, and which it holds out to judge itself."""

from typing import NamedTuple

import numpy as np

from gmmtex.arrays import Bools, Floats, Indices

MOST_HELD = 1000


class Plan(NamedTuple):
    """Training images by index, each list in order."""

    rows: Indices
    """Those whose vectors or distances the fit needs."""
    gallery: Indices
    """Those that new images are compared with."""
    held: Indices
    """Those that are scored without their own group."""

    def select(self, view: Floats) -> Floats:
        """The planned part of all training images' vectors or distances."""
        return view[self.rows].take(self.gallery, axis=2) if view.ndim == 4 else view[self.rows]


def bounded_plan(labels: Indices, groups: Indices, most: int) -> Plan:
    """A plan with a gallery of `most` images. It does not depend on the classes' numbering.

    Up to `most` images are all kept, and each is held out in turn if its class has another group. Of more,
    some groups are held out together, and the gallery is spread evenly over the classes of the rest.
    It exceeds `most` only to give every class an image.
    """
    everything = np.arange(len(labels))
    if len(labels) <= most:
        return Plan(everything, everything, images_to_hold_out(labels, groups))
    shuffled = np.random.default_rng(0).permutation(len(labels))
    is_held = _some_groups(labels, groups, shuffled)
    gallery = evenly(shuffled[~is_held[shuffled]], labels, max(most, labels.max() + 1))
    return Plan(everything, gallery, np.flatnonzero(is_held))


def images_to_hold_out(labels: Indices, groups: Indices) -> Indices:
    """The images whose class has another group."""
    groups_in_class = np.bincount(np.unique(np.stack([labels, groups]), axis=1)[0])
    return np.flatnonzero(groups_in_class[labels] > 1)


def evenly(images: Indices, labels: Indices, most: int) -> Indices:
    """At most so many of the images, for which the classes take turns."""
    return np.sort(images[in_turns(labels[images])[:most]])


def in_turns(labels: Indices) -> Indices:
    """The positions of each label's first occurrence, then those of each one's second, and so on."""
    order, earlier = np.argsort(labels, kind="stable"), np.empty(len(labels), np.int64)
    earlier[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return np.argsort(earlier, kind="stable")


def _some_groups(labels: Indices, groups: Indices, order: Indices) -> Bools:
    """Whole groups with about a fifth of each class, of which every class keeps at least half."""
    sizes, by_group = np.bincount(labels), np.argsort(groups, kind="stable")
    members = np.split(by_group, np.cumsum(np.bincount(groups))[:-1])
    is_held, held = np.zeros(len(labels), bool), np.zeros_like(sizes)
    quotas = sizes * min(1 / 5, MOST_HELD / len(labels))
    for group in dict.fromkeys(groups[order].tolist()):
        taken = np.bincount(labels[members[group]], minlength=len(sizes))
        if (held < quotas)[taken > 0].any() and (held + taken <= sizes // 2).all():
            is_held[members[group]], held = True, held + taken
    return is_held
