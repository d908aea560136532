"""Ways to divide a collection. Each gives pairs of masks: the training images, and the test images."""

import re
import warnings
from collections.abc import Iterator

import numpy as np

from gmmtex.arrays import Bools, Indices
from gmmtex.datasets.collection import Collection
from gmmtex.errors import InputError, counted
from gmmtex.limits import REPEATS

Sides = tuple[Bools, Bools]


def drawn(labels: Indices, groups: Indices, quotas: list[int], seed: int, repeats: int) -> Iterator[Bools]:
    """Random training images, in whole groups, up to each class's quota. More repeats only add draws."""
    members: list[dict[int, int]] = [{} for _ in range(groups.max() + 1)]
    for group, label in zip(groups.tolist(), labels.tolist(), strict=True):
        members[group][label] = members[group].get(label, 0) + 1
    for repeat in range(repeats):
        taken, chosen = [0] * len(quotas), []
        for group in np.random.default_rng([seed, repeat]).permutation(len(members)).tolist():
            counts = members[group].items()
            if all(taken[c] + n <= quotas[c] for c, n in counts) or any(not taken[c] for c, _ in counts):
                chosen.append(group)
                for label, n in counts:
                    taken[label] += n
        yield np.isin(groups, chosen)


def folded(collection: Collection, folds: int, seed: int, repeats: int) -> Iterator[Sides]:
    """Stratified folds of whole groups, shuffled anew for each repeat."""
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    labels, groups = collection.labels, collection.groups
    most = min(collection.n_groups, int(np.bincount(labels).max()))
    if folds > most:
        raise InputError(
            f"These images and their groups allow {counted(most, 'fold')}, not {folds}. Ask for fewer."
        )
    are_single = collection.n_groups == len(labels)
    for state in np.random.SeedSequence(seed).generate_state(repeats).tolist():
        splitter = (StratifiedKFold if are_single else StratifiedGroupKFold)(
            folds, shuffle=True, random_state=state
        )
        with warnings.catch_warnings(
            action="ignore", category=UserWarning
        ):  # on classes smaller than `folds`
            tests = [test for _, test in splitter.split(labels, labels, None if are_single else groups)]
        yield from (_held_out(collection, np.isin(np.arange(len(labels)), test)) for test in tests)


def each_group_out(collection: Collection) -> Iterator[Sides]:
    if collection.n_groups > REPEATS:
        raise InputError(
            f"There are more than {REPEATS:,} groups to leave out in turn. Give a number of folds."
        )
    return (_held_out(collection, collection.groups == group) for group in np.unique(collection.groups))


def _held_out(collection: Collection, test: Bools) -> Sides:
    """A class that would have no training image stays in training, with its groups."""
    lacking = ~np.isin(collection.labels, collection.labels[~test])
    test = test & ~np.isin(collection.groups, collection.groups[lacking])
    return ~test, test


def by_pattern(collection: Collection, pattern: str) -> Sides:
    train = np.array([bool(re.search(pattern, picture.name)) for picture in collection.pictures])
    if train.all() or not train.any():
        example, found = collection.pictures[0].name, "every name" if train.any() else "no name"
        raise InputError(f"splits.train_on: {pattern} is in {found}, such as {example}. Match only some.")
    return train, ~train


def without_leaks(collection: Collection, train: Bools, test: Bools) -> Sides:
    """The sides less the training images that share a group with a test image.

    Where that would leave a class nothing to train on, its test images give way.
    """
    labels, groups = collection.labels, collection.groups
    apart = train & ~np.isin(groups, groups[test])
    needed = np.isin(groups, groups[train & ~np.isin(labels, labels[apart])])
    return apart | (train & needed), test & ~needed
