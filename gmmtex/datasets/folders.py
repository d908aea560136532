"""Finding image files, in an order that the file system does not affect."""

import logging
import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from gmmtex.errors import InputError, listed, suggest
from gmmtex.images.decoding import is_image
from gmmtex.runtime.storage import DRAFT_SUFFIX

logger = logging.getLogger(__name__)

SYSTEM_FILES = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "icon\r"}
LAYOUT = "Give a folder that holds one sub-folder of images for each class."


def is_stray(name: str) -> bool:
    """Whether a file or folder is one that systems leave behind."""
    return name.startswith(".") or name.lower() in SYSTEM_FILES


class PassedOver:
    """Counts the files that are not used, to report them in one line."""

    def __init__(self) -> None:
        self.count, self.example = 0, Path()

    def add(self, path: Path) -> None:
        self.count, self.example = self.count + 1, self.example if self.count else path

    def report(self, reason: str) -> None:
        if self.count:
            logger.warning("Passed over %d file(s) %s, such as %s.", self.count, reason, self.example)


def _entries(folder: Path) -> Iterator[Path]:
    return (folder / name for name in sorted(os.listdir(folder)) if not is_stray(name))  # noqa: PTH208


def _images_below(folder: Path, passed_over: PassedOver, above: frozenset[Path]) -> Iterator[Path]:
    if folder.resolve() in above:  # a link back to a folder above
        return
    for path in _entries(folder):
        if path.is_dir():
            yield from _images_below(path, passed_over, above | {folder.resolve()})
        elif is_image(path):
            yield path
        else:
            passed_over.add(path)


def image_files(paths: Iterable[Path]) -> Iterator[Path]:
    """The files named, and the images at any depth of the folders named, as they are found."""
    passed_over = PassedOver()
    for path in paths:
        yield from _images_below(path, passed_over, frozenset()) if path.is_dir() else [path]
    passed_over.report("of no known image type")


def class_files(root: Path, classes: Sequence[str] | None) -> dict[str, list[Path]]:
    """The images of each class folder in `root`, or of those in `classes`."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. {LAYOUT}")
    passed_over, folders = PassedOver(), {}
    for path in _entries(root):
        if not path.is_dir():
            passed_over.add(path)
        elif not _is_output(path):
            folders[path.name] = path
    if classes is not None and folders:
        folders = dict(sorted(_named_folder(folders, name, root) for name in classes))
    if len(folders) < 2:
        found = f"only the class {next(iter(folders))!r}" if folders else "no class folders"
        raise InputError(f"Two or more classes are needed, and {root} gives {found}. {LAYOUT}")
    above = frozenset({root.resolve()})
    files = {name: list(_images_below(folder, passed_over, above)) for name, folder in folders.items()}
    passed_over.report("outside the class folders or of no known image type")
    if empty := [folders[name] for name in files if not files[name]]:
        kinds = "PNG, JPEG, TIFF, BMP, WebP or PGM"
        raise InputError(f"No images in {listed(empty)}. Add {kinds} files there, or remove the folder.")
    return files


def _is_output(folder: Path) -> bool:
    """Whether gmmtex made this folder, as `gmmtex evaluate .` makes `results` among the classes."""
    if any(map(is_image, _entries(folder))):
        return False
    signs = f".*{DRAFT_SUFFIX}", "report.html", "similar.html"
    return any(next(folder.glob(depth + sign), None) for depth in ("", "*/") for sign in signs)


def _named_folder(folders: dict[str, Path], name: str, root: Path) -> tuple[str, Path]:
    for spelling in name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD")):  # macOS uses NFD
        if spelling in folders:
            return spelling, folders[spelling]
    raise InputError(f"dataset.classes: {root} has no folder {name!r}. {suggest(name, folders)}")
