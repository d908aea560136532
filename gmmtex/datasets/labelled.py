"""Images with a class for some or all of their pixels."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gmmtex.arrays import Indices
from gmmtex.datasets.collection import Collection
from gmmtex.datasets.dataset import Dataset
from gmmtex.datasets.groups import UNGROUPED, group_keys
from gmmtex.datasets.label_folders import Pair, has_label_images, paired_files
from gmmtex.datasets.label_images import Classes, LabelImage, Runs, classes_of, read_label_images
from gmmtex.datasets.layout import Entry
from gmmtex.errors import InputError, counted, listed
from gmmtex.images.image import Image
from gmmtex.images.pictures import Demands, Picture
from gmmtex.images.pixel_format import PixelFormat
from gmmtex.limits import SEGMENT_CLASSES
from gmmtex.runtime.parallel import run_tasks

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labelled:
    pictures: list[Picture]
    labels: list[Runs]
    """For each picture's stored pixels, the class counted from 1; or 0."""
    classes: Classes

    @classmethod
    def of(cls, pictures: list[Picture], stacks: Sequence[list[LabelImage]]) -> Self:
        """`stacks` has, for each picture, all pages of its file's label image."""
        pages = []
        for picture, stack in zip(pictures, stacks, strict=True):
            if len(stack) <= (picture.page or 0) or (picture.page is None and len(stack) > 1):
                found = f"{stack[0].name} has {counted(len(stack), 'page')}"
                raise InputError(
                    f"{found}, which does not fit {picture.name}. Give one for each of its pages."
                )
            pages.append(stack[picture.page or 0])
        classes, labels = classes_of(pages)
        if unequal := [
            f"{page.name} has {runs.shape[1]}×{runs.shape[0]} pixels, but {p.name} {p.shape[1]}×{p.shape[0]}"
            for p, page, runs in zip(pictures, pages, labels, strict=True)
            if runs.shape != p.shape
        ]:
            raise InputError(f"{listed(unequal)}. Save each label image at the size of its image.")
        return cls(pictures, labels, classes)

    @classmethod
    def of_examples(cls, collection: Collection) -> Self:
        """Each picture wholly of its class."""
        if (count := len(collection.classes)) > SEGMENT_CLASSES:
            raise InputError(f"There are {count} classes. Give at most {SEGMENT_CLASSES} for segmenting.")
        labels = [
            Runs(picture.shape, np.array([label + 1]), np.array([np.prod(picture.shape)]))
            for picture, label in zip(collection.pictures, collection.labels, strict=True)
        ]
        return cls(collection.pictures, labels, Classes(collection.classes, list(range(1, count + 1))))

    @property
    def are_examples(self) -> bool:
        """Whether each picture is wholly of one class, so that none shows a border."""
        return all(len(runs.values) == 1 and runs.values[0] for runs in self.labels)

    @property
    def marked_classes(self) -> list[str]:
        found = {label for runs in self.labels for label in np.unique(runs.values).tolist()}
        return [name for label, name in enumerate(self.classes.names, 1) if label in found]

    def take(self, images: Sequence[int] | Indices) -> Self:
        return replace(
            self, pictures=[self.pictures[i] for i in images], labels=[self.labels[i] for i in images]
        )

    def marked(self, index: int, pixel_format: PixelFormat) -> tuple[Image, Indices]:
        """A prepared image and its labels, which are 0 on pixels that do not count."""
        image, marks = self.pictures[index].image(pixel_format), self._prepared_labels(index)
        return image, marks if image.valid is None else marks * image.valid

    def marks(self, index: int, pixel_format: PixelFormat) -> Indices:
        """Those labels alone. They need the image only if some of it is left out."""
        if self.pictures[index].left_out:
            return self.marked(index, pixel_format)[1]
        return self._prepared_labels(index)

    def _prepared_labels(self, index: int) -> Indices:
        picture, marks = self.pictures[index], self.labels[index].image()
        return marks if picture.is_as_stored else np.ascontiguousarray(picture.cut(marks))


def read_labelled(dataset: Dataset, demands: Demands, n_jobs: int | None) -> tuple[Collection, Labelled]:
    """Images with label images, or class folders. The collection says which to keep together."""
    if dataset.path is None or not has_label_images(dataset.path):
        collection = dataset.read(demands, n_jobs)
        return collection, Labelled.of_examples(collection)
    if dataset.labels or dataset.classes:
        raise InputError(f"{dataset.path} has label images, so leave out --labels and dataset.classes.")
    tests = paired_files(dataset.test, "test:") if dataset.test else []
    pairs = paired_files(dataset.path) + tests
    read = run_tasks(_label_images, pairs, n_jobs=n_jobs, label="reading labels", local=True)
    stacks = {pair.image[0]: stack for pair, stack in zip(pairs, read, strict=True)}
    if empty := {stack[0].name for stack in stacks.values() if all(page.is_empty for page in stack)}:
        logger.warning("Left out, as nothing is labelled there: %s.", listed(sorted(empty)))
    if not (named := [pair.image for pair in pairs if pair.labels[0] not in empty]):
        raise InputError(f"Nothing is labelled in {dataset.path}. Mark two or more classes.")
    entries = [Entry(name, path, tuple(name.split("/")[1:-1])) for name, path in named]
    keys, find_shots = group_keys(entries, dataset.groups), dataset.groups != UNGROUPED
    tested = {pair.image for pair in tests}
    given_test = [image in tested for image in named]
    collection = Collection.from_sources(
        named,
        [0] * len(named),
        ["images"],
        keys,
        demands,
        n_jobs,
        given_test=given_test,
        find_shots=find_shots,
    )
    collection = replace(collection, root=dataset.path)
    return collection, Labelled.of(collection.pictures, [stacks[p.file_name] for p in collection.pictures])


def _label_images(pair: Pair) -> list[LabelImage]:
    return read_label_images(*pair.labels, strokes=pair.are_strokes)
