import cv2
import numpy as np
import pytest

from gmmtex.datasets import duplicates
from gmmtex.datasets.dataset import Dataset
from gmmtex.datasets.groups import connect
from gmmtex.datasets.sketches import sketch_of
from tests.datasets.reading import demands
from tests.samples import DATA, needs_data
from tests.textures import CLASSES, texture

SIDE = 200
ORIGINALS = [texture(kind, seed, (SIDE, SIDE)) for kind in CLASSES for seed in range(4)]
ROWS, COLUMNS = np.indices((SIDE, SIDE))


def groups_of(images):
    sketches = [sketch_of(np.ascontiguousarray(image)) for image in images]
    return connect(len(images), duplicates.find_duplicates(range(len(images)), sketches)).tolist()


def jpeg(image, quality=75):
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 0)


def noisy(image, seed, spread):
    return (
        (image + spread * np.random.default_rng(seed).normal(size=image.shape)).clip(0, 255).astype(np.uint8)
    )


COPIES = {
    "mirrored": np.fliplr,
    "turned": np.rot90,
    "upside down": lambda image: np.rot90(image, 2),
    "saved again": lambda image: jpeg(image, 40),
    "half size": lambda image: cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    "all at once": lambda image: jpeg(
        cv2.cvtColor(cv2.resize(image.T[::-1], (900, 900)), cv2.COLOR_GRAY2BGR)
    ),
    "shot again": lambda image: noisy(180 * (np.roll(image, (14, -9), (0, 1)) / 255) ** 1.5, 0, 3),
}


@pytest.mark.parametrize("copy", COPIES)
def test_a_copy_joins_its_original_and_no_other(copy):
    assert groups_of([*ORIGINALS, *map(COPIES[copy], ORIGINALS)]) == 2 * list(range(12))


@pytest.mark.parametrize("count", [2, 5])
def test_many_copies_do_not_hide_another_shot(count):
    shots = [shot for image in ORIGINALS[:count] for shot in (image, COPIES["shot again"](image))]
    copies = [jpeg(shot, quality) for shot in shots for quality in range(50, 100, 5)]
    assert groups_of(copies) == np.repeat(range(count), 20).tolist()


def test_copies_that_make_up_most_of_a_set_are_found():
    copies = [jpeg(ORIGINALS[4], quality) for quality in range(60, 96, 2)]
    assert groups_of([*copies, *ORIGINALS[:2]]) == [0] * 18 + [1, 2]


def with_scale_bar(seed):
    image = noisy(np.full((SIDE, SIDE), 100), seed, 0.7)
    image[170:], image[150:156, 100:190] = 0, 255
    return cv2.putText(image, "10 um", (4, 195), 0, 0.8, 255)


def wave(seed, period, slant=0.0):
    return np.sin(2 * np.pi * (COLUMNS + slant * ROWS) / period + np.random.default_rng(seed).uniform(0, 7))


LOOK_ALIKES = {
    "scale bar": with_scale_bar,
    "round field": lambda seed: (
        noisy(np.full((SIDE, SIDE), 100), seed, 3) * (np.hypot(ROWS - 99, COLUMNS - 99) < 96)
    ),
    "sensor pattern": lambda seed: noisy(texture("grain", 99, (SIDE, SIDE)), seed, 35),
    "stripes": lambda seed: noisy(128 + 60 * wave(seed, 11, 0.4), seed, 8),
    "bars": lambda seed: noisy(128 + 60 * np.sign(wave(seed, 20, 0.75)), seed, 8),
    "weave": lambda seed: noisy(128 + 40 * (wave(seed, 8) + wave(seed + 50, 8).T), seed, 8),
    "checks": lambda seed: noisy(128 + 60 * np.sign(wave(0, 16) * wave(0, 16).T), seed, 8),
    "tiny": lambda seed: texture("blobs", seed, (16, 16)),
}


@pytest.mark.parametrize("kind", LOOK_ALIKES)
def test_distinct_pictures_stay_apart(kind):
    assert groups_of([LOOK_ALIKES[kind](seed) for seed in range(16)]) == list(range(16))


def test_among_many_pictures_each_meets_few_and_copies_are_found(monkeypatch):
    monkeypatch.setattr(duplicates, "CELL", 8)
    images = [texture(CLASSES[seed % 3], seed) for seed in range(200)]
    groups = np.array(groups_of([*images, *(jpeg(np.rot90(image)) for image in images)]))
    assert groups[:200].tolist() == list(range(200))
    assert np.mean(groups[200:] == groups[:200]) > 0.97
    keys = np.random.default_rng(0).normal(size=(2000, 300))
    assert sum(len(cell) ** 2 for cell in duplicates._cells(keys)) < 2 * 2000 * 8 * duplicates.CELLS_PER_KEY


@needs_data("uiuc")
def test_photographs_of_one_material_stay_apart():
    collection = Dataset(path=DATA / "uiuc", classes=("T04_wood1", "T08_granite")).read(demands(), 1)
    assert collection.n_groups >= 79
