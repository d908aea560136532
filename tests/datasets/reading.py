"""Reading a folder as the commands do."""

import cv2

from gmmtex.datasets.dataset import Dataset
from gmmtex.features.regions import quadrants
from gmmtex.images.pictures import Demands
from gmmtex.images.preparation import Preparation


def demands(skip_bad=False):
    return Demands(Preparation(), quadrants, 12, skip_bad)


def collect(root, skip_bad=False, **settings):
    return Dataset.parse({"path": root, **settings}).read(demands(skip_bad), 1)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    assert cv2.imwrite(str(path), pixels)


def move(root, pattern, new_name):
    for path in sorted(root.glob(pattern)):
        (target := root / new_name(path)).parent.mkdir(parents=True, exist_ok=True)
        path.rename(target)


def names(collection, images=None):
    return sorted(p.name for p in (collection.pictures if images is None else collection.select(images)))


def label_of(collection):
    return {
        p.name: collection.classes[c] for p, c in zip(collection.pictures, collection.labels, strict=True)
    }


def group_of(collection):
    return {p.name: group for p, group in zip(collection.pictures, collection.groups, strict=True)}
