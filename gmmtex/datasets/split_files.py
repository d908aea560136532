"""Splits from a CSV file: a column of folds, columns of train and test, or one of each."""

import logging
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np

from gmmtex.datasets.collection import Collection
from gmmtex.datasets.protocols import Sides
from gmmtex.datasets.sheets import Row, Sheet, part_named
from gmmtex.errors import InputError, listed
from gmmtex.limits import REPEATS

logger = logging.getLogger(__name__)

NEVER_TESTED = ("", -1)
"""-1 is scikit-learn's mark."""

Listed = list[tuple[list[int], Row]]
"""Rows, each with the images that it names: one, or the pages of a stack."""


def read_splits(collection: Collection, file: Path) -> list[Sides]:
    images, size = defaultdict(list), len(collection.pictures)
    for image, picture in enumerate(collection.pictures):
        images[picture.file_name].append(image)
    sheet = Sheet.read(file, list(images))
    parts, fold = _columns(sheet)
    named = list(sheet.by_image(collection.root))
    named = [(name, row) for name, row in named if any(row.cells[c] for c in parts or [fold or 0])]
    rows = [(images[name], row) for name, row in named]
    if unlisted := sorted(images.keys() - dict(named).keys()):
        fate = "are not used" if parts else "are never tested"
        logger.warning("Images that %s does not place %s: %s.", file.name, fate, listed(unlisted, most=3))
    # Beside train and test, folds that list each image once only divide the training part.
    folds = _folds(sheet, rows, None if parts and len(named) == len(dict(named)) else fold)
    if len(folds) * max(len(parts), 1) > REPEATS:
        raise InputError(f"{file} has more than {REPEATS:,} splits. Check its column of folds.")
    if parts:
        return [_sides(sheet, found, column, size) for found in folds.values() for column in parts]
    tested = ([i for members, _ in found for i in members] for found in folds.values())
    return [(~test, test) for test in (np.isin(np.arange(size), members) for members in tested)]


def _columns(sheet: Sheet) -> tuple[list[int], int | None]:
    """Those of train and test, and that of folds. A column of labels may have a class named train."""
    parts, titled = [], sheet.column("split")
    for column in sheet.other_columns():
        words = [part_named(row.cells[column]) for row in sheet.rows if row.cells[column]]
        if any(words) and (
            column == titled or (len(set(words) - {""}) > 1 and 2 * words.count("") < len(words))
        ):
            parts.append(column)
    others = [column for column in sheet.other_columns() if column not in parts]
    fold = sheet.column("k?fold|split|repeat", among=others)
    if parts or fold is not None:
        return parts, fold
    if len(others) != 1:
        raise InputError(
            f"{sheet.file} needs a column split, of train and test, or a column fold, of numbers."
        )
    return [], others[0]


def _folds(sheet: Sheet, rows: Listed, column: int | None) -> dict[int | str, Listed]:
    """The rows by fold, in order. Folds are all whole numbers, or all names."""
    folds: dict[int | str, Listed] = defaultdict(list)
    for members, row in rows:
        key: int | str = 0 if column is None else row.cells[column].casefold()
        with suppress(ValueError):
            key = int(str(key).removesuffix(".0"))
        if key not in NEVER_TESTED:
            folds[key].append((members, row))
    names = [key for key in folds if isinstance(key, str)]
    if 0 < len(names) < len(folds):
        line = folds[names[0]][0][1].line
        raise InputError(f"{sheet.file}, line {line}: {names[0]!r} is no fold. Write a whole number.")
    return dict(sorted(folds.items()))


def _sides(sheet: Sheet, rows: Listed, column: int, size: int) -> Sides:
    parts = np.full(size, "", "U5")
    for members, row in rows:
        where, cell = f"{sheet.file}, line {row.line}", row.cells[column]
        if cell and not part_named(cell):
            raise InputError(f"{where}: {cell!r} is no part. Write train, val or test, or leave it empty.")
        if parts[members[0]] not in ("", part_named(cell)):
            raise InputError(f"{where}: this image is in two parts. Keep one, or add a column fold.")
        parts[members] = part_named(cell)
    return parts == "train", parts == ("test" if "test" in parts else "val")
