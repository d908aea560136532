"""Labels and groups from a CSV file."""

import logging
import unicodedata
from dataclasses import replace
from pathlib import Path

from gmmtex.datasets.folders import NO_IMAGE
from gmmtex.datasets.groups import is_rule
from gmmtex.datasets.layout import Listing
from gmmtex.datasets.sheets import Row, Sheet, part_named
from gmmtex.errors import InputError, listed, suggest

logger = logging.getLogger(__name__)

LABEL = "(label|class|category)(name)?|labels|classes"
GROUP = "(group|specimen|subject|patient)(id|name)?|groups"
PART = "split|part|set|subset|partition"


def label_from_sheet(listing: Listing, file: Path, groups: str | None, *, is_split_fixed: bool) -> bool:
    """Give the entries the sheet's labels, groups and parts. False if it has no labels.

    `groups` may name a column. Unless it `is_split_fixed`, a split that lacks a class is undone.
    """
    if not listing.entries:
        raise InputError(f"No images in {listing.root}. Give the folder of the images that {file} lists.")
    others = [name for name in listing.left_out.pop(NO_IMAGE, []) if listing.root / name != file]
    listing.left_out |= {NO_IMAGE: others} if others else {}
    sheet = Sheet.read(file, [entry.name for entry in listing.entries])
    group, part = _group_column(sheet, groups), _part_column(sheet)
    label = _label_column(
        sheet, [column for column in sheet.other_columns() if column not in (group, part)], group
    )
    if label is None and not any(entry.folders for entry in listing.entries):
        raise InputError(f"{file} has groups but no labels. Add a column label.")
    rows: dict[str, Row] = {}
    for name, row in sheet.by_image(listing.root):
        first = rows.setdefault(name, row)
        if any(first.cells[c] != row.cells[c] for c in (label, group, part) if c is not None):
            raise InputError(f"{file}: lines {first.line} and {row.line} differ about {name}. Keep one.")
    labels, keys, parts = (_values(sheet, rows, column) for column in (label, group, part))
    if label is not None:
        listing.leave_out(f"without a label in {file.name}", lambda entry: not labels.get(entry.name))
    listing.entries = [
        replace(
            entry,
            label=labels.get(entry.name, ""),
            group=keys.get(entry.name, ""),
            part=part_named(parts.get(entry.name, "")) or entry.part,
        )
        for entry in listing.entries
    ]
    trained = {entry.label for entry in listing.entries if entry.part == "train"}
    if part is None and not is_split_fixed and any(entry.label not in trained for entry in listing.entries):
        logger.info("The training folder lacks some classes of %s, so all folders are pooled.", file.name)
        listing.entries = [replace(entry, part="train") for entry in listing.entries]
    unused = [
        sheet.titles[c] for c in sheet.other_columns() if c not in (label, group, part) and sheet.titles[c]
    ]
    if unused and groups is None and group is None:
        logger.info(
            "%s also has %s. If a column names specimens, pass --groups COLUMN.", file.name, listed(unused)
        )
    return label is not None


def _group_column(sheet: Sheet, groups: str | None) -> int | None:
    if groups is None:
        return sheet.column(GROUP)
    if (column := sheet.column_titled(groups)) is None and not is_rule(groups):
        raise InputError(f"{sheet.file} has no column {groups!r} of groups. {suggest(groups, sheet.titles)}")
    return column


def _part_column(sheet: Sheet) -> int | None:
    column = sheet.column(PART)
    return column if column is not None and any(part_named(row.cells[column]) for row in sheet.rows) else None


def _label_column(sheet: Sheet, free: list[int], group: int | None) -> int | None:
    if (titled := sheet.column(LABEL)) is not None:
        return titled
    # Row numbers, as pandas writes them, are no labels.
    free = [c for c in free if len({row.cells[c] for row in sheet.rows}) < len(sheet.rows)] or free
    if len(free) == 1 or (not free and group is not None):
        return free[0] if free else None
    raise InputError(
        f"{sheet.file} does not say which column holds the classes. Give that one the title label."
    )


def _values(sheet: Sheet, rows: dict[str, Row], column: int | None) -> dict[str, str]:
    """A column's values by image. Two spellings of one word may be one class or two, so they are refused."""
    if column is None:
        return {}
    values = {
        name: " ".join(unicodedata.normalize("NFC", row.cells[column]).split()) for name, row in rows.items()
    }
    first: dict[str, str] = {}
    for name, value in values.items():
        other = first.setdefault(value.casefold().removesuffix(".0"), name)
        if values[other] != value and not part_named(value):
            raise InputError(
                f"{sheet.file} has {values[other]!r} on line {rows[other].line} and {value!r} on line "
                f"{rows[name].line}. Spell them alike if they are one, or else give one another name."
            )
    return values
