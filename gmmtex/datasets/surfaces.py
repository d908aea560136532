"""What a folder means for finding flaws: its good images, its flawed ones and their masks."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from gmmtex.arrays import Bools
from gmmtex.datasets.collection import Collection
from gmmtex.datasets.dataset import Dataset
from gmmtex.datasets.folders import AS_MASKS, Walk, report_left_out
from gmmtex.datasets.groups import UNGROUPED, group_keys
from gmmtex.datasets.layout import Entry, Listing
from gmmtex.errors import InputError, listed
from gmmtex.images.decoding import read_pages
from gmmtex.images.pictures import Demands, Picture

logger = logging.getLogger(__name__)

GOOD = "good"
GOOD_FOLDER = re.compile(r"good|ok|okay|normal|pass|(.*[ _-])?free|(no|non|not)[ _-]?(defect|flaw)\w*", re.I)
MASKS = "ground_truth"
LAYOUT = "Give a folder of good images, or one with good/ beside a folder for each kind of flaw."


@dataclass(frozen=True)
class Surface:
    dataset: Dataset
    training: list[Entry]
    """Good images."""
    tests: list[Entry]
    """Each labelled `good` or with its kind of flaw; with nothing, if it is in no such folder."""

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """Good images alone; `good/` beside flawed kinds; or MVTec AD's `train/good` and `test/<kind>`."""
        if dataset.path is None or dataset.labels or dataset.classes:
            raise InputError(f"Flaws are learned from a folder, with no labels file or classes. {LAYOUT}")
        if not dataset.path.is_dir():
            raise InputError(f"{dataset.path} is not a folder. {LAYOUT}")
        if surfaces := sorted(path.parents[1].name for path in dataset.path.glob(f"*/train/{GOOD}")):
            raise InputError(f"{dataset.path} holds the sets {listed(surfaces)}. Give the folder of one.")
        listing = Listing.of(dataset.path)
        listing.entries = [entry for entry in listing.entries if entry.folders[:1] != (MASKS,)]
        listing.find_parts(are_flat=True)
        if dataset.test:
            listing.add_test(dataset.test)
        report_left_out({why: names for why, names in listing.left_out.items() if why != AS_MASKS})
        training = [entry for entry in listing.entries if entry.part == "train"]
        tests = [_labelled(entry) for entry in listing.entries if entry.part != "train"]
        if any(_labelled(entry).label == GOOD for entry in training):
            training = [_labelled(entry) for entry in training]
            tests += [entry for entry in training if entry.label != GOOD]
            training = [entry for entry in training if entry.label == GOOD]
        elif len(folders := sorted({_place(entry) for entry in training})) > 1 and not dataset.groups:
            raise InputError(
                f"Which of {listed(folders)} in {dataset.path} is good? Put those in a folder named `good`. "
                "If all are, pass --groups folder. To tell them apart, leave out --task."
            )
        if not training:
            raise InputError(f"No good images to learn from in {dataset.path}. {LAYOUT}")
        return cls(dataset, training, tests)

    def good(self, demands: Demands, n_jobs: int | None) -> Collection:
        """The training images, checked and grouped."""
        rule, named = self.dataset.groups, [(entry.name, entry.path) for entry in self.training]
        keys = group_keys(self.training, rule)
        labels = [0] * len(named)
        return Collection.from_sources(
            named, labels, [GOOD], keys, demands, n_jobs, find_shots=rule != UNGROUPED
        )

    def masks(self) -> dict[Path, Path]:
        """By image, `ground_truth/<kind>/<name>_mask.*`, or `<name>_mask.*` beside it."""
        assert self.dataset.path
        found, files = {}, dict[Path, Path]()
        for folder in {e.path.parent for e in self.tests} | {self.dataset.path / MASKS}:
            names = Walk().images(folder) if folder.is_dir() else ()
            files |= {(folder / name).with_suffix(""): folder / name for name in names}
        for entry in self.tests:
            stem, apart = entry.path.stem, self.dataset.path.joinpath(MASKS, entry.label, *entry.folders)
            places = apart / f"{stem}_mask", apart / stem, entry.path.with_name(f"{stem}_mask")
            if mask := next((files[place] for place in places if place in files), None):
                found[entry.path] = mask
        return found


def read_mask(path: Path, picture: Picture) -> Bools:
    """Where a flaw is: the pixels above half of the mask's highest value, which suits 1, 255 and JPEG."""
    try:
        page = next(read_pages(path, start=picture.page or 0), None)
    except InputError as error:
        raise InputError(f"The mask {path} cannot be used: {error}.") from None
    if page is None or page.values.shape[:2] != picture.shape:
        raise InputError(f"The mask {path} has not the size of {picture.name}. Export it at that size.")
    values = np.atleast_3d(page.values).max(axis=2)
    if page.valid is not None:
        return page.valid & ((values > 0) | (not values[page.valid].any()))
    # Small numbers count the flaws, and are no shades of grey.
    return values > (0 if values.dtype.kind in "ui" and values.max() < 32 else values.max() / 2)


def _labelled(entry: Entry) -> Entry:
    kind: Sequence[str] = entry.folders[:1] or [""]
    return replace(
        entry, label=GOOD if GOOD_FOLDER.fullmatch(kind[0]) else kind[0], folders=entry.folders[1:]
    )


def _place(entry: Entry) -> str:
    return entry.folders[0] if entry.folders else "the loose images"
