import shutil

import cv2
import numpy as np
import pytest
import tifffile
from sklearn.metrics import adjusted_rand_score

from gmmtex.config.files import load_config
from gmmtex.experiments.exploration import explore
from gmmtex.heads.explore.neighbours import label_doubts
from gmmtex.runtime.workspace import Workspace
from tests.samples import needs_data
from tests.textures import mislabel, rows_of, texture


def test_loose_images_are_clustered_and_a_copy_and_an_outlier_are_shown(cli, shared_textures, tmp_path):
    (loose := tmp_path / "loose").mkdir()
    for path in shared_textures.glob("*/*"):
        shutil.copy(path, loose / f"{path.parent.name}-{path.name}")
    cv2.imwrite(str(loose / "grain-copy.png"), np.rot90(cv2.imread(str(loose / "grain-0.png"))))
    assert "3 clusters among 19 images; 0 outliers, 1 copy" in cli("explore", loose, "--out", "out").out
    rows, stored = rows_of(tmp_path / "out/images.csv"), np.load(tmp_path / "out/vectors.npz")
    assert list(rows[0])[:4] == ["path", "cluster", "x", "y"]
    assert adjusted_rand_score([row["path"][:5] for row in rows], [row["cluster"] for row in rows]) == 1
    assert stored["paths"].tolist() == [row["path"] for row in rows]
    assert stored["vectors"].shape == (19, 1088)
    cv2.imwrite(str(loose / "checks.png"), np.uint8(255 * ((np.indices((64, 64)) // 8).sum(axis=0) % 2)))
    assert (
        "2 clusters among 20 images; 1 outlier" in cli("explore", loose, "--clusters", 2, "--out", "two").out
    )
    assert (
        max(rows_of(tmp_path / "two/images.csv"), key=lambda row: float(row["outlier"]))["path"]
        == "checks.png"
    )
    assert "lower --clusters" in cli("explore", loose, "--clusters", 30, status=1).err


def test_a_wrong_label_is_listed(cli, textures, tmp_path):
    mislabel(textures)
    shutil.copy(textures / "grain/0.png", textures / "loose.png")
    cli("explore", textures, "--out", "out")
    doubted = [(r["path"], r["suggested"]) for r in rows_of(tmp_path / "out/images.csv") if r["suggested"]]
    assert doubted == [("blobs/stranger.png", "grain")]
    assert "looks like <b>grain" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("count", [2, 3, 7])
def test_very_few_images(cli, shared_textures, tmp_path, count):
    (tmp_path / "few").mkdir()
    for number, path in enumerate(sorted(shared_textures.glob("*/*"))[:count]):
        shutil.copy(path, tmp_path / f"few/{number}.png")
    cli("explore", "few", "--out", "out")
    assert np.isfinite([float(row["x"]) for row in rows_of(tmp_path / "out/images.csv")]).sum() == count


@needs_data("uiuc")
def test_real_classes_and_planted_wrong_labels_are_found():
    config = load_config(None, {"dataset": load_config("uiuc").resolved()["dataset"]})
    collection = config.dataset.read(config.demands(), -1)
    found, labels = explore(config, collection, 5, Workspace()), collection.labels.copy()
    assert adjusted_rand_score(labels, found.clusters) > 0.88
    labels[:10] = (labels[:10] + 1) % 5
    doubts, _ = label_doubts(found.neighbours, labels)
    assert np.sum(np.argsort(-doubts)[:14] < 10) >= 9


def test_a_texture_in_one_dim_band_decides_the_clusters(cli, tmp_path):
    (tmp_path / "bands").mkdir()
    for seed in range(12):
        kind = ["blobs", "streaks"][seed % 2]
        bands = [*(texture("grain", seed + 50 * band) for band in range(4)), texture(kind, seed) // 8]
        tifffile.imwrite(f"bands/{kind}-{seed}.tif", np.stack(bands), imagej=True, metadata={"axes": "CYX"})
    cli("explore", "bands", "--clusters", 2, "--out", "out")
    rows = rows_of(tmp_path / "out/images.csv")
    assert adjusted_rand_score([row["path"][:5] for row in rows], [row["cluster"] for row in rows]) == 1
