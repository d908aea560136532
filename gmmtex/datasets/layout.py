"""What a folder means: which images it holds, their classes, and which its owner set apart for testing."""

import logging
import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from gmmtex.datasets.folders import AS_MASKS, LeftOut, Walk
from gmmtex.datasets.masks import find_masks
from gmmtex.datasets.sheets import part_named
from gmmtex.errors import InputError, listed, suggest

logger = logging.getLogger(__name__)

LAYOUT = "Give a folder that holds one sub-folder of images for each class, or --labels CSV."
_IMAGES = re.compile(r"images?|imgs?", re.IGNORECASE)
_PART = re.compile(
    r"(?:.*[ _-])??(train|test|val|dev|eval)(?:ing|id|idation)?[ _-]?(?:set|data|images)?", re.I
)


@dataclass(frozen=True)
class Entry:
    """An image file."""

    name: str
    """Its path below the data's folder."""
    path: Path
    folders: tuple[str, ...]
    """Those between its part and the file: its class's, then its specimen's."""
    part: str = "train"
    label: str = ""
    group: str = ""


@dataclass
class Listing:
    root: Path
    entries: list[Entry]
    folders: list[str] = field(default_factory=list)
    """The sub-folders that are not gmmtex's, or wholly masks, whether or not they hold images."""
    left_out: LeftOut = field(default_factory=dict)

    @classmethod
    def of(cls, root: Path) -> Self:
        """The images at any depth, without masks and gmmtex's own output."""
        if not root.is_dir():
            raise InputError(f"{root} is not a folder. {LAYOUT}")
        walk = Walk()
        names = list(walk.images(root))
        entries = [Entry(name, root / name, tuple(name.split("/")[:-1])) for name in names]
        listing, masks = cls(root, entries, walk.folders, dict(walk.left_out)), find_masks(root, names)
        listing.leave_out(AS_MASKS, lambda entry: entry.name in masks)
        spent = _folders_of([*walk.outputs, *masks]) - _folders_of([entry.name for entry in listing.entries])
        listing.folders = [folder for folder in walk.folders if folder not in spent]
        return listing

    def leave_out(self, reason: str, is_unwanted: Callable[[Entry], bool]) -> None:
        if names := [entry.name for entry in self.entries if is_unwanted(entry)]:
            self.left_out[reason] = [*self.left_out.get(reason, []), *names]
            self.entries = [entry for entry in self.entries if not is_unwanted(entry)]

    def find_parts(self, *, are_flat: bool = False) -> None:
        """Read `train/`, `val/` and `test/` as a given split, if they hold class folders or `are_flat`."""
        tops = {entry.folders[0] for entry in self.entries if entry.folders}
        nested = {entry.folders[0] for entry in self.entries if len(entry.folders) > 1}
        parts = {top: part_named(match[1]) for top in tops if (match := _PART.fullmatch(top))}
        trains = {top for top, part in parts.items() if part == "train"}
        if not are_flat and len(parts) == len(tops) > len(trains) == 1 and not nested:
            raise InputError(
                f"{self.root} has {listed(sorted(tops))}, with no class folders in them. {LAYOUT}"
            )
        # Beside other classes, `train` may be a vehicle.
        if not trains or not (are_flat or trains <= nested) or len(tops) > len(parts) == 1:
            return
        if not are_flat:
            self.leave_out("outside the given split", lambda e: not e.folders or e.folders[0] not in parts)
        self.entries = [
            replace(e, part=parts[e.folders[0]], folders=e.folders[1:])
            if e.folders and e.folders[0] in parts
            else e
            for e in self.entries
        ]
        self.folders = [
            f.partition("/")[2] for f in self.folders if f.partition("/")[0] in trains and "/" in f
        ]

    def add_test(self, folder: Path) -> None:
        """Test on another folder's images, in place of any part of this one."""
        test = type(self).of(folder)
        test.enter_images()
        inside = Path(os.path.relpath(folder, self.root))
        if inside == Path():
            raise InputError(f"{folder} is also the training folder. Give other images to test on.")
        prefix = inside.as_posix() if ".." not in inside.parts else folder.name
        if ".." not in inside.parts:
            self.entries = [
                entry for entry in self.entries if not entry.path.is_relative_to(self.root / inside)
            ]
            self.folders = [name for name in self.folders if not Path(name).is_relative_to(inside)]
        elif prefix in self.folders:
            prefix = f"../{prefix}"
        self.leave_out("as a test folder is given", lambda entry: entry.part != "train")
        if not test.entries:
            raise InputError(f"No images in {folder}. {LAYOUT}")
        self.entries += [replace(entry, name=f"{prefix}/{entry.name}", part="test") for entry in test.entries]
        for reason, names in test.left_out.items():
            self.left_out[reason] = [*self.left_out.get(reason, []), *(f"{prefix}/{name}" for name in names)]

    def enter_images(self) -> None:
        """Where `images/` is all that the masks' folder has left, the classes are in there."""
        tops = {entry.folders[0] for entry in self.entries if entry.folders}
        if len(tops) == 1 and _IMAGES.fullmatch(top := tops.pop()):
            self.entries = [replace(entry, folders=entry.folders[1:]) for entry in self.entries]
            self.folders = [name.partition("/")[2] for name in self.folders if name.startswith(f"{top}/")]

    def label_by_folder(self, classes: Sequence[str] | None) -> None:
        self.leave_out("outside the class folders", lambda entry: not entry.folders)
        self.entries = [
            replace(e, label=_composed(e.folders[0]), folders=e.folders[1:]) for e in self.entries
        ]
        wanted = {_composed(name) for name in classes or self.folders if "/" not in name}
        empty = wanted.intersection(map(_composed, self.folders)) - {entry.label for entry in self.entries}
        if empty:
            places = [self.root / name for name in sorted(empty)]
            raise InputError(f"No images in {listed(places)}. Add some there, or remove the folder.")

    def keep_classes(self, classes: Sequence[str] | None) -> list[str]:
        """Narrow the entries to `classes`, if given, and to one part to test on. Returns the classes."""
        found = sorted({entry.label for entry in self.entries})
        if classes is not None and found:
            for name in classes:
                if _composed(name) not in found:
                    raise InputError(
                        f"dataset.classes: {self.root} has no class {name!r}. {suggest(name, found)}"
                    )
            found = sorted(map(_composed, classes))
            self.entries = [entry for entry in self.entries if entry.label in found]
        if len(found) < 2:
            given = f"only the class {found[0]!r}" if found else "no class folders"
            raise InputError(f"Two or more classes are needed, and {self.root} gives {given}. {LAYOUT}")
        if any(entry.part == "test" for entry in self.entries):
            self.leave_out("meant for validation, as there is a test part", lambda entry: entry.part == "val")
        return found


def _folders_of(names: Sequence[str]) -> set[str]:
    inner = {name.rpartition("/")[0] for name in names}
    return {folder.as_posix() for name in inner for folder in (Path(name), *Path(name).parents)}


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)  # macOS stores accents apart
