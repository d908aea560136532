import shutil

import numpy as np
import pytest

from gmmtex.config.files import load_config
from gmmtex.datasets.splits import Splits, untested_classes
from gmmtex.errors import InputError
from tests.datasets.reading import collect, names
from tests.datasets.test_splits import collection
from tests.textures import CLASSES, results_in, rows_of

FILES = [(f"{kind}/{number}.png", number) for kind in CLASSES for number in range(6)]


def numbers(images, side):
    return sorted({int(name[-5]) for name in names(images, side)})


@pytest.mark.parametrize("groups", [None, np.arange(60) // 2])
def test_folds_are_stratified_and_test_each_image_once_a_repeat(groups):
    images = collection([40, 20], groups)
    assert len(Splits(folds=5).draw(images)) == 5
    splits = Splits(folds=5, repeats=2).draw(images)
    assert np.bincount(np.concatenate([split.test for split in splits])).tolist() == [2] * 60
    assert splits[0].test.tolist() != splits[5].test.tolist()
    for split in splits:
        assert np.bincount(images.labels[split.test]).tolist() == [8, 4]
        assert not set(images.groups[split.train]) & set(images.groups[split.test])


def test_each_group_is_left_out_unless_its_class_has_no_other():
    images = collection([4, 2], [0, 0, 1, 1, 2, 2])
    splits = Splits(folds="groups").draw(images)
    assert [(s.train.tolist(), s.test.tolist()) for s in splits] == [
        ([2, 3, 4, 5], [0, 1]),
        ([0, 1, 4, 5], [2, 3]),
    ]
    assert untested_classes(images, splits) == {"class1": "its 2 images are one group"}
    with pytest.raises(InputError, match="allow 3 folds"):
        Splits(folds=4).draw(images)


def test_a_pattern_chooses_the_training_images_and_a_count_thins_them(shared_textures):
    images = collect(shared_textures)
    [split] = Splits(train_on="/[012]").draw(images)
    assert (numbers(images, split.train), numbers(images, split.test)) == ([0, 1, 2], [3, 4, 5])
    for fewer in Splits(train_on="/[012]", train=2, repeats=3).draw(images):
        assert (len(fewer.train), set(fewer.train) < set(split.train)) == (6, True)
        assert fewer.test.tolist() == split.test.tolist()
    with pytest.raises(InputError, match="no training image of blobs, streaks"):
        Splits(train_on="grain").draw(images)


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("split", lambda n: [["Train", "train", "val", "", "TEST", "test"][n]], [([0, 1], [4, 5])]),
        ("label,fold", lambda n: [f"x,{n // 2 - 1}"], [([0, 1, 4, 5], [2, 3]), ([0, 1, 2, 3], [4, 5])]),
        (
            "a,b",
            lambda n: ["train,test" if n else "test,train"],
            [([1, 2, 3, 4, 5], [0]), ([0], [1, 2, 3, 4, 5])],
        ),
        (
            "split,part",
            lambda n: [f"{k},{'test' if n == k else 'train'}" for k in (0, 1) if n < 2],
            [([1], [0]), ([0], [1])],
        ),
    ],
)
def test_splits_come_from_a_sheet(shared_textures, tmp_path, header, cells, expected):
    lines = [f"path,{header}", *(f"{name},{cell}" for name, number in FILES for cell in cells(number))]
    (file := tmp_path / "splits.csv").write_text("\n".join(lines))
    images = collect(shared_textures)
    assert [
        (numbers(images, s.train), numbers(images, s.test)) for s in Splits(file=file).draw(images)
    ] == expected


@pytest.mark.parametrize(("usual", "odd"), [("1", "1?"), ("train", "holdout")])
def test_an_odd_cell_is_named_and_makes_no_split(shared_textures, tmp_path, usual, odd):
    lines = [f"{name},{odd if number == 5 else usual}" for name, number in FILES]
    (file := tmp_path / "splits.csv").write_text("\n".join(["path,split", *lines]))
    with pytest.raises(InputError, match=r"line 7: '.*' is no"):
        Splits(file=file).draw(collect(shared_textures))


def test_a_given_split_does_not_train_on_copies_of_its_test_images(textures, caplog):
    shutil.copy(textures / "grain/5.png", textures / "grain/0-again.png")
    for groups, trained in (None, 9), ("none", 10):
        [split] = Splits(train_on="/[012]").draw(collect(textures, groups=groups))
        assert (len(split.train), len(split.test)) == (trained, 9)
    assert caplog.text.count("Left out 1 image, such as grain/0-again.png") == 1


def test_another_protocol_takes_the_place_of_a_configs_own():
    assert load_config("kth-scale", {"splits.folds": 5}).splits == Splits(folds=5)
    assert load_config("kth-all", {"splits.folds": 5}).splits == Splits(folds=5)
    with pytest.raises(InputError, match="not both"):
        Splits.parse({"folds": 5, "train_on": "a"})


def test_a_runs_predictions_give_its_splits_again(cli, textures, tmp_path):
    assert "only one of" in cli("evaluate", textures, "--folds", 2, "--test", textures, status=1).err
    (tmp_path / "labels.csv").write_text("\n".join(f"{name},{name[0]}" for name, _ in FILES))
    cli("evaluate", textures, "--labels", "labels.csv", "--folds", 2, "--out", "first")
    cli("evaluate", textures, "--labels", "labels.csv", "--splits", "first/predictions.csv", "--out", "again")
    assert results_in(tmp_path / "again")["data"]["classes"] == ["b", "g", "s"]
    assert rows_of(tmp_path / "again/predictions.csv") == rows_of(tmp_path / "first/predictions.csv")
    assert str(tmp_path) not in (tmp_path / "again/results.json").read_text()
