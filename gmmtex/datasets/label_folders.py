"""Which label image in `scribbles/` or `masks/` goes with which image in `images/`."""

import logging
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from gmmtex.datasets.folders import image_files
from gmmtex.errors import InputError, listed

logger = logging.getLogger(__name__)

KINDS = ("scribbles", "masks")
LAYOUT = "Give a folder with images/ and scribbles/ or masks/, or with a folder of examples for each class."
ENDINGS = re.compile(r"(\.(png|tiff?|jpe?g|bmp))?([-_. ]+(masks?|labels?|scribbles?|strokes?|gt))?$")
"""What a label image's name may add to its image's."""


class Pair(NamedTuple):
    """Each file comes with its path below the data's folder."""

    image: tuple[str, Path]
    labels: tuple[str, Path]
    are_strokes: bool


def has_label_images(root: Path) -> bool:
    """Whether the folder is meant to have them, and not class folders."""
    folders = _folders(root)
    return len(folders) < 2 or bool(folders.keys() & {"images", *KINDS})


def paired_files(root: Path, prefix: str = "") -> list[Pair]:
    """A label image with no image is an error. An image with no label image is left out, and named."""

    def name(path: Path) -> str:
        return prefix + path.relative_to(root).as_posix()

    folders = _folders(root)
    kinds = [kind for kind in KINDS if kind in folders]
    if "images" not in folders or not kinds:
        raise InputError(
            f"{root} has no {'scribbles/ or masks/' if 'images' in folders else 'images/'}. {LAYOUT}"
        )
    if len(kinds) > 1:
        raise InputError(f"{root} has both scribbles/ and masks/, and 0 is a class only in masks. Keep one.")
    images: dict[str, list[Path]] = {}
    for path in image_files([folders["images"]]):
        images.setdefault(_key(path, folders["images"]), []).append(path)
    partners: dict[Path, Path] = {}
    orphans = []
    for path in image_files([folders[kinds[0]]], with_masks=True):
        key = _key(path, folders[kinds[0]])
        if not (found := images.get(key) or images.get(ENDINGS.sub("", key, count=1))):
            orphans.append(name(path))
        elif len(found) > 1 or found[0] in partners:
            rivals = [name(rival) for rival in (*found, partners.get(found[0]), path) if rival]
            raise InputError(
                f"It is unclear which of {listed(rivals)} belong together. Rename or remove one."
            )
        else:
            partners[found[0]] = path
    if orphans:
        raise InputError(f"No image in images/ goes with {listed(orphans)}. Give each its image's name.")
    if not partners:
        raise InputError(f"{folders[kinds[0]]} has no label images. Save them there as PNG or TIFF.")
    if alone := [name(path) for paths in images.values() for path in paths if path not in partners]:
        logger.warning("Left out, for want of a label image in %s/: %s.", kinds[0], listed(alone))
    return [
        Pair((name(image), image), (name(labels), labels), kinds == ["scribbles"])
        for image, labels in partners.items()
    ]


def _folders(root: Path) -> dict[str, Path]:
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. {LAYOUT}")
    return {path.name.lower(): path for path in root.iterdir() if path.is_dir()}


def _key(path: Path, folder: Path) -> str:
    return unicodedata.normalize("NFC", path.relative_to(folder).with_suffix("").as_posix()).casefold()
