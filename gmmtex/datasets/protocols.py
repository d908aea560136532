"""Ways to divide a collection. Each gives pairs of masks: the training images, and the test images."""

import logging
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gmmtex.arrays import Bools, Indices
from gmmtex.datasets.collection import Collection
from gmmtex.datasets.sheets import Row, Sheet, part_named
from gmmtex.errors import InputError, counted, listed
from gmmtex.limits import REPEATS

logger = logging.getLogger(__name__)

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


def from_sheet(collection: Collection, file: Path) -> list[Sides]:
    """Splits from a column of folds, from columns of train and test, or from one of each."""
    images = defaultdict(list)
    for image, picture in enumerate(collection.pictures):
        images[picture.name if picture.page is None else picture.name.rpartition("#")[0]].append(image)
    sheet = Sheet.read(file, list(images))
    rows = [(images[name], row) for name, row in sheet.by_image(collection.root)]
    parts = [
        c for c in sheet.other_columns() if 2 * sum(_is_part(row.cells[c]) for _, row in rows) > len(rows)
    ]
    parts = [c for c in parts if any(part_named(row.cells[c]) == "train" for _, row in rows)]
    others = [c for c in sheet.other_columns() if c not in parts]
    numbers = sheet.column("k?fold|split|repeat", among=others)
    if numbers is None and not parts:
        if len(others) != 1:
            raise InputError(f"{file} needs a column split, of train and test, or a column fold, of numbers.")
        numbers = others[0]
    if unlisted := sorted(images.keys() - {name for name, _ in sheet.by_image(collection.root)}):
        fate = "are not used" if parts else "are never tested"
        logger.warning("Images that %s does not list %s: %s.", file.name, fate, listed(unlisted, most=3))
    by_number = defaultdict(list)
    for members, row in rows:
        by_number["" if numbers is None else row.cells[numbers].casefold().removesuffix(".0")].append(
            (members, row)
        )
    ordered = [by_number[key] for key in sorted(by_number, key=lambda key: (len(key), key))]
    if not parts:  # as in scikit-learn, fold -1 is never tested
        ordered = [
            found for found in ordered if numbers is not None and found[0][1].cells[numbers] not in ("", "-1")
        ]
    elif len(ordered) > 1 and len(rows) == len({members[0] for members, _ in rows}):
        ordered = [rows]  # each image is listed once, so the folds only divide the training part
    if len(ordered) * max(len(parts), 1) > REPEATS:
        raise InputError(f"{file} has more than {REPEATS:,} splits. Check its column of folds.")
    size = len(collection.labels)
    if parts:
        return [_sides(sheet, found, column, size) for found in ordered for column in parts]
    tests = [np.isin(np.arange(size), [i for members, _ in found for i in members]) for found in ordered]
    return [(~test, test) for test in tests]


def _is_part(cell: str) -> bool:
    return not cell or bool(part_named(cell))


def _sides(sheet: Sheet, rows: list[tuple[list[int], Row]], column: int, size: int) -> Sides:
    parts = np.full(size, "", "U5")
    for members, row in rows:
        where, cell = f"{sheet.file}, line {row.line}", row.cells[column]
        if not _is_part(cell):
            raise InputError(f"{where}: {cell!r} is no part. Write train, val or test, or leave it empty.")
        if parts[members[0]] not in ("", part_named(cell)):
            raise InputError(
                f"{where}: this image is in two parts. Keep one, or number the splits in a column fold."
            )
        parts[members] = part_named(cell)
    return parts == "train", parts == ("test" if "test" in parts else "val")


def without_leaks(collection: Collection, train: Bools, test: Bools) -> Sides:
    """The sides less the training images that share a group with a test image.

    Where that would leave a class nothing to train on, its test images give way.
    """
    labels, groups = collection.labels, collection.groups
    apart = train & ~np.isin(groups, groups[test])
    needed = np.isin(groups, groups[train & ~np.isin(labels, labels[apart])])
    return apart | (train & needed), test & ~needed
