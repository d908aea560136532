import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from gmmtex import FlawDetector
from gmmtex.datasets.flawed import flawed_set, write_flawed_set
from gmmtex.estimators.model_file import FORMAT

STORED = Path(__file__).parents[1] / "data/formats"


@pytest.fixture
def bricks(tmp_path):
    write_flawed_set(tmp_path / "bricks")
    return tmp_path / "bricks"


def evaluated(cli, folder, *options):
    out = folder.parent / "run"
    cli("evaluate", folder, "--task", "flaws", "--out", out, *options)
    return json.loads((out / "results.json").read_text())


def test_train_and_predict_with_maps(cli, bricks, tmp_path):
    trained = cli("train", bricks, "--task", "flaws", "--out", "model", "--false-alarms", "10%")
    assert "12 good images" in trained.out
    assert "10% false alarms" in cli("show", "model").out
    (bricks / "test/good/broken.png").write_bytes(b"no image")
    printed = cli("predict", "model", bricks / "test", "--maps", "maps", "--skip-bad").out
    rows = {row["path"].split("test/")[1]: row for row in csv.DictReader(printed.splitlines())}
    assert (rows["spot/4.png"]["flawed"], rows["good/0.png"]["flawed"]) == ("true", "false")
    assert rows["good/broken.png"]["skipped"]
    heat = tifffile.imread(tmp_path / "maps/spot/4_heat.tif")
    assert heat.max() == pytest.approx(float(rows["spot/4.png"]["score"]), abs=1e-4)
    with (
        Image.open(tmp_path / "maps/spot/4_mask.png") as found,
        Image.open(bricks / "ground_truth/spot/4_mask.png") as true,
    ):
        assert np.asarray(found)[np.asarray(true) > 0].all()
    assert (tmp_path / "maps/good/0_overlay.jpg").exists()


def test_evaluate_reads_mvtecs_layout(cli, bricks):
    (bricks / "test/scratch").rename(bricks / "test/<b>cut")
    results = evaluated(cli, bricks)
    assert (results["training_images"], results["good"]["images"], results["flawed"]["images"]) == (12, 4, 4)
    assert results["config"]["splits"]["train"] == 12
    assert results["kinds"]["spot"] == {"images": 1, "flagged": 1, "auroc": 1}
    assert min(results["image_auroc"], results["pixel_auroc"], results["aupro"]) > 0.7
    assert "leave out 1 flawed image with no mask" in results["caveats"][-1]
    page = (bricks.parent / "run/report.html").read_text()
    assert "data:image/jpeg" in page
    assert "<b>cut" not in page
    assert str(bricks.parent) not in page + json.dumps(results)
    assert f"{100 * results['pixel_auroc']:.1f}" in cli("show", "run").out


def test_plain_folders_need_no_masks(cli, bricks):
    plain = bricks.parent / "plain"
    shutil.copytree(bricks / "train/good", plain / "OK")
    shutil.copytree(bricks / "test/spot", plain / "bad")
    results = evaluated(cli, plain, "--train", 9)
    assert (results["training_images"], results["good"]["images"], results["flawed"]["flagged"]) == (9, 3, 1)
    assert results["pixel_auroc"] is None
    results = evaluated(cli, plain / "OK")
    assert (results["good"]["images"], results["image_auroc"]) == (2, None)


def test_a_mask_of_the_wrong_size_is_named(cli, bricks):
    Image.new("L", (20, 20)).save(bricks / "ground_truth/spot/4_mask.png")
    assert "4_mask.png has not the size" in cli("evaluate", bricks, "--task", "flaws", status=1).err


def test_unclear_requests_are_refused(cli, bricks, textures):
    assert "is good?" in cli("train", textures, "--task", "flaws", "--out", "m", status=1).err
    assert "holds the sets bricks" in cli("train", ".", "--task", "flaws", "--out", "m", status=1).err
    assert "--task flaws" in cli("train", textures, "--false-alarms", "1%", "--out", "m", status=1).err
    assert "Did you mean 5%?" in cli("evaluate", bricks, "--task", "flaws", "--false-alarms", 5, status=1).err
    shutil.copytree(bricks / "test/spot", bricks / "train/good/rejects")
    assert (
        "rejects, the loose images" in cli("evaluate", bricks / "train/good", "--task", "flaws", status=1).err
    )
    assert "one split" in cli("evaluate", bricks, "--task", "flaws", "--folds", 3, status=1).err


@pytest.mark.parametrize("version", range(2, FORMAT + 1))
@pytest.mark.parametrize("name", ["flaws", "flaws-tokens"])
def test_a_stored_detector_of_each_format_gives_the_answers_it_gave(version, name, tmp_path, monkeypatch):
    if name == "flaws-tokens":
        pytest.importorskip("transformers")
    monkeypatch.chdir(STORED)  # the models name their tiny network by a relative path
    detector, tests = FlawDetector.load(f"model-{version}-{name}.gmmtex"), flawed_set()[1]
    detector.save(tmp_path / "again")
    for own in detector, FlawDetector.load(tmp_path / "again"):
        np.testing.assert_allclose(
            own.score_samples(tests), np.load(f"model-{version}-{name}-answers.npy"), atol=0.01
        )


def test_the_first_stored_results_still_open(cli):
    assert "0 of 4" in cli("show", STORED / "results-2-flaws.json").out


def test_the_default_share_counts_when_it_is_given(cli, bricks):
    assert evaluated(cli, bricks, "--train", 0.8)["training_images"] == 10
