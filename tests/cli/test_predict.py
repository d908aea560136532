"""`predict`, as another program uses it."""

import io
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tifffile

from gmmtex import TextureClassifier
from gmmtex.cli import terminal
from tests.textures import CLASSES, GMMTEX, texture


@pytest.fixture(scope="module")
def model(shared_textures, tmp_path_factory):
    paths, file = sorted(shared_textures.glob("*/*")), tmp_path_factory.mktemp("model") / "model"
    TextureClassifier().fit(paths, [path.parent.name for path in paths]).save(file)
    return file


def test_paths_from_standard_input_give_lines_of_json(cli, model, shared_textures, monkeypatch):
    typed = f"\ufeff{shared_textures}/grain/0.png\r\n\r\nmissing.png\r\n{shared_textures}/blobs/1.png"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
    printed = cli("predict", model, "-", "--json", "--probabilities", "--skip-bad").out
    grain, missing, blobs = map(json.loads, printed.splitlines())
    assert (grain["label"], grain["unfamiliar"], grain["skipped"], blobs["label"]) == (
        "grain",
        False,
        None,
        "blobs",
    )
    assert grain["probability_grain"] == grain["confidence"] < 1
    assert sum(grain[f"probability_{name}"] for name in CLASSES) == pytest.approx(1, abs=1e-3)
    assert (missing["path"], missing["label"]) == ("missing.png", None)
    assert "cannot be opened" in missing["skipped"]


def test_a_program_that_waits_for_each_answer_gets_it(model, shared_textures):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*GMMTEX, "predict", model, "-", "--json"], **pipes) as process:
        for name in CLASSES:
            print(shared_textures / name / "0.png", file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["label"] == name
    assert process.returncode == 0


def test_an_empty_folder_gives_an_empty_table(cli, model, tmp_path):
    (tmp_path / "empty").mkdir()
    printed = cli("predict", model, "empty")
    assert printed.out == "path,label,confidence,unfamiliar\n"
    assert "No images in empty" in printed.err


def test_long_work_reports_its_progress_to_a_log(cli, model, shared_textures, monkeypatch):
    monkeypatch.setattr(terminal, "LOG_SECONDS", 0)
    assert "images: 9 so far" in cli("predict", model, shared_textures).err


def test_masks_beside_the_images_get_no_row(cli, model, textures):
    shutil.copy(textures / "blobs/0.png", textures / "grain/0_mask.png")
    printed = cli("predict", model, textures / "grain")
    assert len(printed.out.splitlines()) == 1 + 6
    assert "1 file as masks" in printed.err


def test_a_bad_page_of_a_stack_has_its_row_in_its_place(cli, model, shared_textures):
    with tifffile.TiffWriter("stack.tif") as stack:
        for page in texture("blobs", 9), texture("blobs", 9)[:5, :5], texture("streaks", 9):
            stack.write(page)
    printed = cli("predict", model, "stack.tif", shared_textures / "grain/0.png", "--json", "--skip-bad").out
    rows = list(map(json.loads, printed.splitlines()))
    assert [row["label"] for row in rows] == ["blobs", None, "streaks", "grain"]
    assert rows[1]["path"] == "stack.tif#2"
    assert "5×5 pixels" in rows[1]["skipped"]


def test_similar_names_the_page_that_it_matches_and_checks_the_channels(cli, model):
    pages = np.stack([texture(kind, 9) for kind in CLASSES])
    tifffile.imwrite("stack.tif", pages, photometric="minisblack")
    printed = cli("similar", model, "stack.tif", "--count", 1).out
    assert "stack.tif#1, the first of 3 pages" in printed
    assert "blobs/" in printed
    tifffile.imwrite("bands.tif", pages, imagej=True, metadata={"axes": "CYX"})
    assert "cannot be used" in cli("similar", model, "bands.tif", status=1).err
