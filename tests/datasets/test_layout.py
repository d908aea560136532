"""Folders mean what their owners mean."""

import shutil

import numpy as np
import pytest

from gmmtex.config.files import load_config
from gmmtex.datasets.dataset import Dataset
from gmmtex.datasets.splits import Splits
from gmmtex.errors import InputError
from gmmtex.runtime.storage import output_folder
from tests.datasets.reading import collect, demands, label_of, move, names, save
from tests.textures import CLASSES, texture

PAGE = "<title>photos · gmmtex</title>"


def mask(seed):
    return np.uint8(255) * (texture("blobs", seed) > 150)


def divide(root, *parts):
    """Two images of each class go to each later part, and the rest to the first."""
    for number, part in enumerate(parts[1:]):
        move(
            root,
            f"*/[{2 * number}{2 * number + 1}].png",
            lambda p, part=part: f"{part}/{p.parent.name}/{p.name}",
        )
    (root / parts[0]).mkdir()
    for kind in CLASSES:
        (root / kind).rename(root / parts[0] / kind)


@pytest.mark.parametrize(
    "parts",
    [("train", "test"), ("Training", "Validation"), ("train", "test", "val"), ("seg_train", "test_set")],
)
def test_a_given_split_is_used(textures, parts):
    divide(textures, *parts)
    collection = collect(textures)
    [split] = Splits().draw(collection)
    assert collection.classes == CLASSES
    assert names(collection, split.test) == [f"{parts[1]}/{kind}/{n}.png" for kind in CLASSES for n in (0, 1)]
    assert names(collection.for_training()) == names(collection, split.train)
    assert {name.split("/")[0] for name in names(collection, split.train)} == {parts[0]}


def test_an_unlabelled_test_folder_gives_way_to_the_validation_part(textures):
    divide(textures, "train", "val")
    save(textures / "test/0.png", texture("grain", 50))
    collection = collect(textures)
    assert (collection.given_test.sum(), [*collection.left_out.values()]) == (6, [["test/0.png"]])


@pytest.mark.parametrize("place", ["textures/held", "held"])
def test_a_test_folder_is_named_or_inside(textures, place):
    save((held := textures.parent / place) / "grain/0.png", texture("grain", 50))
    collection = collect(textures, test=held)
    assert (collection.classes, names(collection, np.flatnonzero(collection.given_test))) == (
        CLASSES,
        ["held/grain/0.png"],
    )
    save(held / "strange/0.png", texture("grain", 51))
    with pytest.raises(InputError, match="no training image of strange"):
        Splits().draw(collect(textures, test=held))


@pytest.mark.parametrize("name", ["train", "test", "mask", "labels", "results", "images", "earlier", "whole"])
def test_no_class_is_dropped_for_its_name(textures, name):
    move(textures, "blobs/*", lambda path: f"{name}/plank{int(path.stem) % 2}/{name}_{path.name}")
    (textures / "blobs").rmdir()
    (textures / name / "plank1/report.html").write_text("mine")
    (textures / "splits.npz").touch()
    assert [*label_of(collect(textures)).values()].count(name) == 6


@pytest.mark.parametrize(
    "place",
    [
        "{c}/{n}_mask.png",
        "{c}/{n}-GT.png",
        "{c}/mask_{n}.bmp",
        "{c}/{n}.bmp",
        "{c}/masks/{n}.png",
        "masks/{c}/{n}.png",
        "ground_truth/{c}/{n}_mask.png",
    ],
)
def test_masks_are_left_out_and_counted(textures, place):
    clean = collect(textures)
    for kind in CLASSES:
        for number in range(4):
            save(textures / place.format(c=kind, n=number), mask(number))
    collection = collect(textures)
    assert (collection.digest, len(collection.left_out["as masks"])) == (clean.digest, 12)


def test_classes_are_found_in_the_folder_beside_the_masks(textures):
    (root := textures.parent / "set").mkdir()
    textures.rename(root / "images")
    save(root / "masks/grain/0.png", mask(0))
    assert collect(root).classes == CLASSES


def test_a_class_of_drawings_named_mask_is_a_class(textures):
    for seed in range(3):
        save(textures / f"mask/sample{seed}.png", mask(seed))
    assert "mask" in collect(textures).classes


def test_binary_textures_are_no_masks(tmp_path):
    for seed in range(6):
        save(tmp_path / ["mask", "mesh"][seed % 2] / f"label{seed % 2}_{seed}.png", mask(seed))
    assert len(collect(tmp_path).pictures) == 6


@pytest.mark.parametrize("out", [".", "results/run", "grain", "grain/check"])
def test_our_own_output_is_passed_over(textures, out):
    clean = collect(textures)
    for _ in range(2):
        with output_folder(textures / out, "run") as output:
            save(output.draft / "plot.png", texture("grain", 50))
            save(output.draft / "quadrants/grain/0.png", texture("grain", 51))
            assert collect(textures).digest == clean.digest
    assert collect(textures).digest == clean.digest


def test_output_without_a_marker_is_passed_over(textures):
    clean = collect(textures)
    for picture, sign in {
        "results/a/compare.png": "results/a/compare.md",
        "results/b/quadrants/grain/0-image0-region0.png": "results/b/splits.npz",
        "grain/demo/images/brick/brick-area-1/1.png": "grain/demo/report.html",
    }.items():
        save(textures / picture, texture("grain", 50))
        (textures / sign).write_text(PAGE, encoding="utf-8")
    assert collect(textures).digest == clean.digest


def test_a_public_sets_classes_apply_only_to_a_copy_of_it(textures):
    five = load_config("kth").dataset.classes
    (textures / "grain").rename(textures / "cotton")
    assert load_config("kth", {"dataset.path": textures}).dataset.classes is None
    for name in five:
        (textures / name).mkdir(exist_ok=True)
    assert load_config("kth", {"dataset.path": textures}).dataset.classes == five


def test_any_folder_is_read_with_its_classes_if_it_has_them(textures):
    assert Dataset(path=textures).read_any(demands(), 1).classes == CLASSES
    shutil.copy(textures / "grain/0.png", textures / "loose.png")
    assert Dataset(path=textures).read_any(demands(), 1).classes == CLASSES
    for path in textures.glob("[bs]*/*"):
        path.rename(textures / f"{path.parent.name}-{path.name}")
    collection = Dataset(path=textures).read_any(demands(), 1)
    assert (collection.classes, len(collection.pictures), collection.n_groups) == ([""], 19, 18)
