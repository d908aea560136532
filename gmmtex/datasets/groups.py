"""Which images belong together, and so stay on one side of every split."""

import logging
import re
from collections.abc import Hashable, Iterable, Sequence
from pathlib import PurePosixPath

import numpy as np

from gmmtex.arrays import Indices
from gmmtex.datasets.duplicates import exact_copies, near_copies
from gmmtex.errors import InputError, listed
from gmmtex.images.pictures import Picture

logger = logging.getLogger(__name__)

BY_FOLDER = "folder"


def group_keys(names: Sequence[str], rule: str | None) -> list[Hashable] | None:
    """Each image's group under `rule`, from its name `class/.../file`. None stands for no group."""
    paths = [PurePosixPath(name) for name in names]
    nested = any(len(path.parts) > 2 for path in paths)
    if rule is None:
        if nested:
            logger.info("Some classes have sub-folders. If each holds one specimen, pass --groups folder.")
        return None
    if rule == BY_FOLDER:
        if not nested:
            raise InputError(
                "Groups by folder need sub-folders in the class folders. Give a pattern instead."
            )
        return [path.parts[1] if len(path.parts) > 2 else None for path in paths]
    matches = [re.search(rule, path.name) for path in paths]
    if unmatched := [name for name, match in zip(names, matches, strict=True) if not match]:
        raise InputError(f"The group pattern {rule} is not in the name of {listed(unmatched)}. Widen it.")
    return [match.groups() for match in matches if match]


def find_groups(
    pictures: Sequence[Picture], labels: Indices, keys: Sequence[Hashable] | None
) -> tuple[Indices, list[tuple[str, str]]]:
    """Each picture's group, which joins equal keys and copies; and the names of the copies, in pairs."""
    copies = set(exact_copies([picture.digest for picture in pictures]))
    signatures = np.array([picture.sketch for picture in pictures])
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        pairs = list(near_copies(signatures, members))
        # A class that mostly looks the same is a part under a fixed camera, not a pile of copies.
        if len(members) < 4 or len(members) - len(pairs) > max(1, len(members) // 10):
            copies.update(pairs)
    names = [(pictures[i].name, pictures[j].name) for i, j in sorted(copies)]
    if copies:
        examples = listed([f"{a} = {b}" for a, b in names], most=3)
        crossing = sum(labels[i] != labels[j] for i, j in copies)
        across = f" {crossing} of them join different classes; check those labels." if crossing else ""
        message = "Found %d pair(s) of duplicate images, which stay on one side of each split: %s.%s"
        logger.warning(message, len(copies), examples, across)
    first: dict[Hashable, int] = {}
    same_key = [(first.setdefault(key, i), i) for i, key in enumerate(keys or ()) if key is not None]
    return _connect(len(pictures), [*copies, *same_key]), names


def _connect(size: int, pairs: Iterable[tuple[int, int]]) -> Indices:
    """Connected components, numbered by first member. SciPy's would double the time to start."""
    parents = list(range(size))

    def root(item: int) -> int:
        while parents[item] != item:
            parents[item] = parents[parents[item]]
            item = parents[item]
        return item

    for pair in pairs:
        low, high = sorted(map(root, pair))
        parents[high] = low
    return np.unique([root(item) for item in range(size)], return_inverse=True)[1]
