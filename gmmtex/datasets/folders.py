"""Finding image files, in an order that the file system does not affect."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gmmtex.datasets.masks import find_masks
from gmmtex.errors import counted
from gmmtex.images.decoding import is_image
from gmmtex.runtime.markers import DRAFT, MARKER, read_marker, unmarked_output

logger = logging.getLogger(__name__)

SYSTEM_FILES = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "icon\r"}
AS_MASKS = "as masks"
NO_IMAGE = "of no known image type"

LeftOut = dict[str, list[str]]
"""The names of files that are not used, by the reason, which completes "Left out 3 files ..."."""


def is_stray(name: str) -> bool:
    """Whether a file or folder is one that systems leave behind."""
    return name.startswith(".") or name.lower() in SYSTEM_FILES


def report_left_out(left_out: LeftOut) -> None:
    for reason, names in left_out.items():
        logger.warning("Left out %s %s, such as %s.", counted(len(names), "file"), reason, names[0])


@dataclass
class Walk:
    """A walk through folders, which passes over gmmtex's own output. Names are paths below its start."""

    left_out: LeftOut = field(default_factory=lambda: defaultdict(list))
    folders: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    """The files and folders that gmmtex made, or is making."""

    def images(self, root: Path, *, with_own: bool = False) -> Iterator[str]:
        """The images at any depth. `with_own` keeps those of a folder that is itself gmmtex's output."""
        return self._below(root, "", set(), frozenset(), with_own)

    def _below(
        self, folder: Path, prefix: str, ours: set[str], above: frozenset[Path], with_own: bool = False
    ) -> Iterator[str]:
        if (place := folder.resolve()) in above:  # a link back to a folder above
            return
        entries = {entry.name: entry for entry in os.scandir(folder)}
        if not with_own:
            written = read_marker(folder) if MARKER in entries else {}
            ours |= {prefix + name for name in (*written, *unmarked_output(folder, [*entries], written))}
        for name in sorted(entries):
            if (path := prefix + name) in ours or DRAFT.fullmatch(name) or name == MARKER:
                self.outputs.append(path)
            elif is_stray(name):
                continue
            elif entries[name].is_dir():
                self.folders.append(path)
                yield from self._below(folder / name, f"{path}/", ours, above | {place})
            elif is_image(Path(name)):
                yield path
            else:
                self.left_out[NO_IMAGE].append(path)


def image_files(paths: Iterable[Path], *, with_masks: bool = False) -> Iterator[Path]:
    """The files named, and the images at any depth of the folders named."""
    walk = Walk()
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        names = list(walk.images(path, with_own=True))
        if masks := set() if with_masks else find_masks(path, names):
            walk.left_out[AS_MASKS] += sorted(masks)
        yield from (path / name for name in names if name not in masks)
    report_left_out(walk.left_out)
