"""Which images belong together, and so stay on one side of every split."""

import logging
import re
from collections.abc import Hashable, Sequence

from gmmtex.arrays import Indices
from gmmtex.datasets.duplicates import Partition
from gmmtex.datasets.layout import Entry
from gmmtex.errors import InputError, listed

logger = logging.getLogger(__name__)

BY_FOLDER = "folder"
UNGROUPED = "none"


def is_rule(rule: str) -> bool:
    """Whether this is `folder`, `none`, or a regular expression with parentheses."""
    try:
        return rule in (BY_FOLDER, UNGROUPED) or re.compile(rule).groups > 0
    except re.error:
        return False


def group_keys(entries: Sequence[Entry], rule: str | None) -> list[Hashable] | None:
    """Each image's group under `rule`, or as a sheet gave it. None stands for no group."""
    if rule == UNGROUPED:
        return None
    keys: list[Hashable]
    if any(entry.group for entry in entries):
        keys = [entry.group or None for entry in entries]
    elif rule is None:
        if any(entry.folders for entry in entries):
            logger.info("Some classes have sub-folders. If each holds one specimen, pass --groups folder.")
        return None
    elif rule == BY_FOLDER:
        keys = [entry.folders[0] if entry.folders else None for entry in entries]
        if not any(keys):
            raise InputError(
                "Groups by folder need sub-folders in the class folders. Give a pattern instead."
            )
    else:
        matches = [re.search(rule, entry.path.name) for entry in entries]
        if unmatched := [entry.name for entry, match in zip(entries, matches, strict=True) if not match]:
            raise InputError(f"The group pattern {rule} is not in the name of {listed(unmatched)}. Widen it.")
        keys = [match.groups() for match in matches if match]
    if len(set(keys) - {None}) == len(keys) - keys.count(None):
        logger.warning(
            "Every image has a group of its own under %s, which keeps none together.", rule or "labels"
        )
    return keys


def connect(size: int, pairs: Sequence[tuple[int, int]], *keys: Sequence[Hashable]) -> Indices:
    """Each image's group, which joins the pairs, and the images with equal keys in any of `keys`."""
    partition = Partition(size)
    for pair in pairs:
        partition.join(*pair)
    for column in keys:
        first: dict[Hashable, int] = {}
        for image, key in enumerate(column):
            if key is not None:
                partition.join(first.setdefault(key, image), image)
    return partition.groups()
