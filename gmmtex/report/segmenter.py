"""What people see of a segmenter: its model's summary and its maps."""

from pathlib import Path

import numpy as np

from gmmtex.arrays import Indices, Pixels
from gmmtex.datasets.label_images import Classes
from gmmtex.errors import counted, listed
from gmmtex.estimators.segment.model import SegmentationModel, Segmented
from gmmtex.images.pictures import Picture
from gmmtex.report.map_files import MapFolder
from gmmtex.report.overlays import LONGEST_SIDE, class_colours, label_overlay, with_gaps
from gmmtex.report.tables import print_table

SMOOTHINGS = ("none, as a class is too fine for it", "light", "medium", "strong")


def colours_of(classes: Classes) -> Pixels:
    """The user's own colours, if the label images had any, (classes, 3)."""
    if classes.colours is None:
        return class_colours(len(classes.names))
    return np.array([list(colour.to_bytes(3)) for colour in classes.colours], np.uint8)


def print_segmenter(model: SegmentationModel, path: Path) -> None:
    names, values = model.classes.names, model.classes.values
    classes = [
        name if name == str(value) else f"{name} = {value}" for name, value in zip(names, values, strict=True)
    ]
    rows = [
        ("task", "segment"),
        ("classes", listed(classes, most=len(classes))),
        ("trained on", counted(model.n_images, "image")),
        ("features", model.config.resolved()["features"].get("kind")),
        ("smoothing", SMOOTHINGS[model.head.smoothing]),
    ]
    print_table(["model", str(path)], rows)


def write_maps(model: SegmentationModel, picture: Picture, found: Segmented, maps: MapFolder) -> None:
    """The label image has the user's own numbers, and a palette, so that any viewer shows the classes."""
    labels, colours, palette = model.label_image(found.labels), colours_of(model.classes), None
    if labels.dtype == np.uint8:
        palette = np.zeros((256, 3), np.uint8)
        palette[model.classes.values] = colours
    maps.write(picture, "labels.png" if labels.itemsize <= 2 else "labels.tif", labels, palette)
    inside = found.labels[picture.box]
    overlay = overlay_of(picture.pixels(), inside, colours, LONGEST_SIDE)
    maps.write(picture, "overlay.jpg", with_gaps(overlay, None if inside.all() else inside > 0))
    if found.probabilities is not None:
        maps.write(picture, "probabilities.tif", found.probabilities)


def overlay_of(pixels: Pixels, labels: Indices, colours: Pixels, side: int) -> Pixels:
    """The labels count the classes from 1, and 0 gets no tint."""
    return label_overlay(pixels, labels.view(np.int8) - 1, colours, side)
