"""Telling masks from the images that they annotate. A name raises the suspicion, and the pixels settle it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path, PurePosixPath

import numpy as np

from gmmtex.errors import InputError
from gmmtex.images.decoding import read_pages

_WORDS = r"mask|label|lbl|annotation|annot|gt|ground[ _-]?truth|seg|segmentation|scribble"
_IN_NAME = re.compile(rf"(?<![a-z])({_WORDS})s?(?![a-z])|mask", re.IGNORECASE)
_FOLDER = re.compile(rf"(.*[ _-])?({_WORDS})s?([ _-].*|class|object)?", re.IGNORECASE)
_AFFIX = re.compile(r"^mask[ _.-]|[ _.-]mask$", re.IGNORECASE)
SAMPLES = 5
MOST_LEVELS = 16
FLAT_SHARE = 0.85


def find_masks(root: Path, names: Sequence[str]) -> set[str]:
    """Which of the images below `root` are masks: beside their images, or in folders of their own."""
    by_stem: dict[str, list[str]] = defaultdict(list)
    for name in names:
        by_stem[name.rpartition(".")[0]].append(name)
    masks, suspects, ordinary = set(), defaultdict(list), defaultdict(list)
    for name in names:
        folder, slash, file = name.rpartition("/")
        stem = file.rpartition(".")[0]
        if (bare := _AFFIX.sub("", stem)) != stem and folder + slash + bare in by_stem:
            masks.add(name)
        elif _IN_NAME.search(stem) or any(map(_FOLDER.fullmatch, folder.split("/"))):
            suspects[folder, bool(_IN_NAME.search(stem))].append(name)
        else:
            ordinary[folder, PurePosixPath(file).suffix].append(name)
    # Some sets give an image and its mask one name, as 7.jpg and 7.png.
    for files in ordinary.values():
        twins = [name for name in files if len(by_stem[name.rpartition(".")[0]]) > 1]
        others = [other for name in twins for other in by_stem[name.rpartition(".")[0]] if other != name]
        if twins and _are_drawn(root, twins) and not _are_drawn(root, others):
            masks.update(twins)
    drawn = [(folder, files) for (folder, _), files in suspects.items() if _are_drawn(root, files)]
    rest = sorted(set(names) - masks - {name for _, files in drawn for name in files})
    # Where the images themselves are drawings, the pixels settle nothing.
    if drawn and rest and not _are_drawn(root, rest):
        peopled, stems = {name.rpartition("/")[0] for name in rest}, set(map(_bare_stem, rest))
        for folder, files in drawn:
            # Among the class folders, `mask` is a class unless its files are named after other images.
            is_paired = "/" in folder or any(_bare_stem(name) in stems for name in files)
            if folder in peopled or (is_paired and any(map(_FOLDER.fullmatch, folder.split("/")))):
                masks.update(files)
    return masks


def _bare_stem(name: str) -> str:
    return _IN_NAME.sub("", PurePosixPath(name).stem).strip(" _.-")


def _are_drawn(root: Path, names: Sequence[str]) -> bool:
    sample = names[:: len(names) // SAMPLES + 1]
    return 2 * sum(_is_drawn(root / name) for name in sample) > len(sample)


def _is_drawn(path: Path) -> bool:
    """Whether an image has a few distinct values, or is flat nearly everywhere, as no photograph is."""
    try:
        with closing(read_pages(path)) as pages:
            values = np.atleast_3d(next(pages).values)
    except InputError:  # the survey will name it
        return False
    rows = values[:: len(values) // 64 + 1]
    return len(np.unique(rows)) <= MOST_LEVELS or (rows[:, 1:] == rows[:, :-1]).mean() > FLAT_SHARE
