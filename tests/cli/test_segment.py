import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from sklearn.metrics import jaccard_score

from gmmtex.datasets.demo import write_demo_set
from gmmtex.datasets.mosaics import mosaic, write_mosaics
from gmmtex.experiments.segmentation import confusion_of, ious

COLOURS = np.array([[0, 0, 255], [0, 200, 0], [255, 0, 0]], np.uint8)


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def write_masks(root, mask_of):
    write_mosaics(root, 3)
    (root / "scribbles").rename(root / "masks")
    for seed in range(3):
        Image.fromarray(mask_of(mosaic(seed).truth - 1)).save(root / f"masks/mosaic-{seed + 1}.png")


@pytest.mark.parametrize(
    ("mask_of", "mode", "names"),
    [
        (lambda truth: truth, "P", ["0", "1", "2"]),
        (COLOURS.__getitem__, "RGB", ["#0000ff", "#00c800", "#ff0000"]),
    ],
    ids=["numbers", "colours"],
)
def test_maps_come_back_as_the_masks_were_given(cli, tmp_path, mask_of, mode, names):
    write_masks(tmp_path / "set", mask_of)
    image, truth, _ = mosaic(3)
    Image.fromarray(image).save("new.png")
    assert names[2] in cli("train", "set", "--task", "segment", "--out", "model").out
    [row] = rows(cli("predict", "model", "new.png", "--maps", "maps").out)
    assert list(row) == ["path", *names]
    assert np.mean(np.asarray(Image.open("maps/new_labels.png").convert(mode)) == mask_of(truth - 1)) > 0.95
    np.testing.assert_allclose(
        [float(row[name]) for name in names], np.bincount(truth.ravel())[1:] / truth.size, atol=0.04
    )
    assert np.mean(tifffile.imread("maps/new_probabilities.tif").argmax(axis=0) == truth - 1) > 0.95
    assert Image.open("maps/new_overlay.jpg").size == (256, 256)


def test_evaluate_holds_out_whole_images(cli, tmp_path):
    write_masks(tmp_path / "set", lambda truth: truth)
    printed = cli("evaluate", "set", "--task", "segment", "--out", "out", "--jobs", "3").out
    results = json.loads((tmp_path / "out/results.json").read_text())
    cli("evaluate", "set", "--task", "segment", "--out", "alone", "--jobs", "1")
    assert results == json.loads((tmp_path / "alone/results.json").read_text())
    assert min(own["iou"] for own in results["per_class"].values()) > 0.8
    table = rows((tmp_path / "out/predictions.csv").read_text())
    assert len({(row["split"], row["path"]) for row in table}) == len({row["path"] for row in table}) == 3
    errors = [abs(float(row["true_fraction"]) - float(row["predicted_fraction"])) for row in table]
    assert results["fraction_error"] == pytest.approx(np.mean(errors), abs=2e-4)
    page = (tmp_path / "out/report.html").read_text()
    assert "data:image/jpeg" in page
    assert str(tmp_path) not in page
    assert cli("show", "out").out.splitlines()[1:] == printed.splitlines()[1:-1]


def test_the_first_stored_results_still_open(cli):
    assert "mean IoU" in cli("show", Path(__file__).parents[1] / "data/formats/results-2-segment.json").out


def test_nothing_is_learned_from_a_test_folder(cli, tmp_path):
    write_mosaics(tmp_path / "set", 1)
    for folder, values in ("images", mosaic(1).image), ("scribbles", mosaic(1).truth % 3 + 1):
        (tmp_path / "other" / folder).mkdir(parents=True)
        Image.fromarray(values).save(f"other/{folder}/mosaic-1.png")
    cli("evaluate", "set", "--task", "segment", "--test", "other", "--out", "out")
    [accuracy] = json.loads((tmp_path / "out/results.json").read_text())["accuracy"]["splits"]
    assert accuracy < 0.1


def test_class_folders_name_the_classes(cli, tmp_path):
    write_demo_set(tmp_path / "examples")
    image, truth, _ = mosaic(0)
    Image.fromarray(image).save("new.png")
    cli("train", "examples", "--task", "segment", "--out", "model")
    [row] = rows(cli("predict", "model", "new.png").out)
    assert float(row["brick"]) == pytest.approx(np.mean(truth == 1), abs=0.08)


def test_each_page_of_a_stack_has_its_own_labels(cli, tmp_path):
    for folder, pages in (
        ("images", [mosaic(0).image, mosaic(1).image]),
        ("scribbles", [0 * mosaic(0).truth, mosaic(1).strokes]),
    ):
        (tmp_path / "set" / folder).mkdir(parents=True)
        tifffile.imwrite(f"set/{folder}/stack.tif", np.stack(pages), imagej=True, metadata={"axes": "ZYX"})
    cli("train", "set", "--task", "segment", "--out", "model")
    assert len(rows(cli("predict", "model", "set/images", "--maps", "maps").out)) == 2
    assert np.mean(np.asarray(Image.open("maps/stack_labels_page2.png")) == mosaic(1).truth) > 0.9


def test_faults_are_named(cli, tmp_path):
    write_mosaics(tmp_path / "set", 1)
    assert "two different labelled images" in cli("evaluate", "set", "--task", "segment", status=1).err
    assert (
        "features.kind: dense"
        in cli(
            "train",
            "set",
            "--task",
            "segment",
            "--set",
            "features.kind=invariant",
            "--out",
            "model",
            status=1,
        ).err
    )
    Image.fromarray(mosaic().strokes[:100]).save("set/scribbles/mosaic-1.png")
    assert (
        "scribbles/mosaic-1.png has 256×100"
        in cli("train", "set", "--task", "segment", "--out", "model", status=1).err
    )


def test_iou_is_jaccards_index_on_labelled_pixels():
    truth, predicted = np.random.default_rng(0).integers([[[0]], [[1]]], 4, (2, 600, 9))
    expected = jaccard_score(truth[truth > 0], predicted[truth > 0], average=None)
    np.testing.assert_allclose(ious(confusion_of(truth, predicted, 3)), expected)
