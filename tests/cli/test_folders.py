import csv
import shutil

import cv2
import numpy as np
import pytest

from gmmtex.estimators.classify import model
from tests.textures import CLASSES, mislabel, results_in, rows_of, texture


def predicted(printed):
    return list(csv.DictReader(printed.out.splitlines()))


@pytest.fixture
def new_images(tmp_path):
    (tmp_path / "new").mkdir()
    for kind, shape in zip(CLASSES, [(64, 64), (150, 90), (70, 200)], strict=True):
        cv2.imwrite(str(tmp_path / f"new/{kind}.png"), texture(kind, 50, shape))
    return "new"


@pytest.mark.parametrize("recipe", [(), ("--config", "paper.yaml", "--set", "mixture.components=1")], ids=len)
def test_train_predict_and_similar(cli, paper_config, textures, new_images, tmp_path, monkeypatch, recipe):
    assert "Estimated accuracy: 100.0% (18 of 18" in cli("train", textures, "--out", "model", *recipe).out
    shutil.move(textures, "moved")
    monkeypatch.setattr(model, "BATCH", 3)
    rows = predicted(cli("predict", "model", new_images, "moved/grain/0.png"))
    assert [row["label"] for row in rows] == [*CLASSES, "grain"]
    assert all(0.5 < float(row["confidence"]) <= 1 for row in rows)
    cli("predict", "model", new_images, "moved/grain/0.png", "--csv", "labels.csv", "--jobs", 1)
    assert rows_of(tmp_path / "labels.csv") == rows
    nearest = cli("similar", "model", "moved/grain/2.png", "--count", 3).out.splitlines()[2:5]
    assert nearest[0].split()[0] == "grain/2.png"
    assert all(line.startswith("grain/") for line in nearest)
    assert (tmp_path / "results/similar/similar.html").read_text(encoding="utf-8").count("<img") == 4


def test_the_flag_marks_an_image_of_no_class(cli, textures):
    cli("train", textures, "--out", "model")
    cv2.imwrite("checks.png", (255 * ((np.indices((64, 64)) // 8).sum(axis=0) % 2)).astype(np.uint8))
    rows = predicted(cli("predict", "model", "checks.png", textures / "grain/0.png"))
    assert [row["unfamiliar"] for row in rows] == ["true", "false"]


def test_12_bit_values_in_a_16_bit_file_classify_like_the_original(cli, textures):
    cli("train", textures, "--out", "model")
    for kind in CLASSES:
        cv2.imwrite(f"{kind}.tif", texture(kind, 50).astype(np.uint16) * 16)
    assert [
        row["label"] for row in predicted(cli("predict", "model", *(f"{k}.tif" for k in CLASSES)))
    ] == CLASSES


@pytest.mark.parametrize("recipe", [(), ("--config", "paper.yaml", "--set", "mixture.components=1")], ids=len)
def test_one_image_per_class_is_enough(cli, paper_config, textures, new_images, recipe):
    for path in textures.glob("*/[1-9].png"):
        path.unlink()
    assert "accuracy: unknown" in cli("train", textures, "--out", "model", *recipe).out
    assert [row["label"] for row in predicted(cli("predict", "model", new_images))] == CLASSES


def test_mixed_sizes_colours_and_unequal_classes(cli, textures, tmp_path):
    cv2.imwrite(str(textures / "grain/small.png"), texture("grain", 50, (32, 32)))
    cv2.imwrite(str(textures / "grain/large.jpg"), np.tile(texture("grain", 51, (500, 500)), (8, 12)))
    cv2.imwrite(
        str(textures / "blobs/tinted.png"), (texture("blobs", 52)[..., None] * [1, 0.9, 0.8]).astype("u1")
    )
    cli("evaluate", textures, "--train", 3, "--repeats", 3, "--out", "out")
    assert results_in(tmp_path / "out")["accuracy"]["mean"] > 0.9


def test_files_in_the_way_are_not_overwritten(cli, textures, tmp_path):
    (precious := tmp_path / "precious").write_text("mine")
    cli("train", textures, "--out", "model")
    for command in ("train", textures, "--out"), ("predict", "model", textures, "--csv"):
        for target in precious, textures / "blobs/0.png":
            before = target.read_bytes()
            assert "not gmmtex's own" in cli(*command, target, "--overwrite", status=1).err
            assert target.read_bytes() == before
    assert "pass --overwrite" in cli("train", textures, "--out", "model", status=1).err
    cli("train", textures, "--out", "model", "--overwrite")
    assert "is a model" in cli("predict", "model", textures, "--csv", "model", "--overwrite", status=1).err
    assert "18 images" in cli("show", "model").out


def test_skipping_bad_images_is_opt_in_and_recorded(cli, textures, tmp_path):
    cli("train", textures, "--out", "model")
    (textures / "blobs/cut.png").write_bytes((textures / "blobs/0.png").read_bytes()[:500])
    for command in ("evaluate", textures, "--out", "out"), ("predict", "model", textures, "--csv", "out.csv"):
        assert "blobs/cut.png" in cli(*command, status=1).err
        assert not (tmp_path / command[-1]).exists()
        cli(*command, "--skip-bad")
    assert list(results_in(tmp_path / "out")["data"]["skipped"]) == ["blobs/cut.png"]
    rows = rows_of(tmp_path / "out.csv")
    assert [row["path"] for row in rows] == sorted(map(str, textures.glob("*/*")))
    [skipped] = [row for row in rows if row["skipped"]]
    assert skipped["path"].endswith("cut.png")
    assert not skipped["label"]


def test_its_own_output_is_not_taken_for_a_class(cli, textures, monkeypatch):
    monkeypatch.chdir(textures)
    for out in [], ["--out", "check"], []:
        assert "Warning" not in cli("evaluate", ".", "--repeats", 1, *out).err
    assert results_in(textures / "results/textures-2")["data"]["classes"] == CLASSES


def test_duplicates_stay_on_one_side(cli, textures, tmp_path):
    shutil.copy(textures / "blobs/0.png", textures / "blobs/copy.png")
    assert "duplicate" in cli("evaluate", textures, "--train", 0.5, "--repeats", 6, "--out", "out").err
    rows = rows_of(tmp_path / "out/predictions.csv")
    original, copy = (
        [row["split"] for row in rows if row["path"] == f"blobs/{n}.png"] for n in ("0", "copy")
    )
    assert original == copy != []


def test_odd_names_stay_text_and_steer_nothing(cli, paper_config, textures, tmp_path):
    mislabel(textures)
    (textures / "blobs/stranger.png").rename(textures / 'blobs/"><script>\udcff.png')
    (textures / "blobs").rename(textures / "=<script>é{{7}}")
    (textures / "grain").rename(textures / "a..\\..\\b")
    cli("run", paper_config, "--set", "splits.repeats=8", "--out", "out")
    cli("split", paper_config, "--out", "out")
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "=&lt;script&gt;é{{7}}" in page
    assert "'=<script>é{{7}}" in {row["true"] for row in rows_of(tmp_path / "out/predictions.csv")}
    assert "=<script>é{{7}}" in results_in(tmp_path / "out")["per_class"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "paper.yaml", "textures"]
    cli("train", textures, "--out", "model")
    assert len(predicted(cli("predict", "model", textures))) == 19


def test_the_demo_shows_both_recipes_on_disjoint_areas(cli, tmp_path):
    cli("demo", "--out", "demo")
    ours, papers = (results_in(tmp_path / place)["accuracy"]["mean"] for place in ("demo", "demo/paper"))
    assert ours > 0.95
    assert ours > papers > 0.5
    tested = [
        row["path"].rsplit("/", 1)[0]
        for row in rows_of(tmp_path / "demo/predictions.csv")
        if row["split"] == "0"
    ]
    assert {tested.count(area) for area in tested} == {6}
