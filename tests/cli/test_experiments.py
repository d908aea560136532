import subprocess
import sys

import cv2
import numpy as np
import pytest

import gmmtex
from gmmtex.config.files import load_config
from gmmtex.experiments.table1 import METHODS
from tests.textures import CLASSES, mislabel, results_in, rows_of, texture


def test_a_run_writes_files_that_agree(cli, paper_config, textures, tmp_path):
    mislabel(textures)
    printed = cli("run", paper_config, "--set", "splits.repeats=8")
    folder = tmp_path / "results/paper"
    results, rows = results_in(folder), rows_of(folder / "predictions.csv")
    splits = [np.mean([r["true"] == r["predicted"] for r in rows if r["split"] == str(n)]) for n in range(8)]
    assert results["accuracy"] == {"mean": np.mean(splits), "sd": np.std(splits, ddof=1), "splits": splits}
    assert np.sum(results["confusion"]) == len(rows)
    assert {"format", "config", "seconds", "versions", "data"} < set(results)
    assert f"{100 * np.mean(splits):.2f}" in printed.out
    assert f"{100 * np.mean(splits):.2f}" in cli("show", folder).out
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "blobs/stranger.png" in page
    assert page.count("<img") == page.count('src="data:image/jpeg') >= 3


def test_earlier_results_are_kept_unless_overwriting_is_asked_for(cli, paper_config, tmp_path):
    for seed in 1, 2:
        cli("run", paper_config)
        cli("run", paper_config, "--out", "run", "--set", f"splits.seed={seed}")
    cli("run", paper_config, "--out", "run", "--set", "splits.seed=3", "--overwrite")
    assert sorted(path.name for path in (tmp_path / "results").iterdir()) == ["paper", "paper-2"]
    seeds = [
        results_in(path.parent)["config"]["splits"]["seed"] for path in tmp_path.glob("run/**/results.json")
    ]
    assert sorted(seeds) == [1, 3]


def test_a_label_cannot_lead_regions_out_of_their_folder(cli, paper_config, textures, tmp_path):
    labels = dict(zip(CLASSES, ["../../../up", "oak/ash", ".."], strict=True))
    rows = [f"{path.relative_to(textures)},{labels[path.parent.name]}" for path in textures.glob("*/*.png")]
    (sheet := tmp_path / "labels.csv").write_text("\n".join(["path,label", *rows]))
    cli("split", paper_config, "--set", f"dataset.labels={sheet}", "--out", "deep/out")
    folders = {path.parent for path in tmp_path.rglob("*-region0.png")}
    assert folders == {tmp_path / "deep/out/quadrants" / name for name in ("_._.._.._up", "oak_ash", "_.")}


def test_each_stage_leaves_arrays_that_lead_to_the_next(cli, paper_config, textures, tmp_path):
    for stage in "distances", "split", "extract", "fit", "embed", "classify":
        cli(stage, paper_config, "--out", "out")
    names = "splits", "descriptors", "mixtures", "embedding", "distances"
    splits, descriptors, mixtures, embedding, distances = (
        np.load(tmp_path / f"out/{name}.npz") for name in names
    )
    assert splits["train"].sum(axis=1).tolist() == [9, 9, 9]
    tested = [row["path"] for row in rows_of(tmp_path / "out/predictions.csv") if row["split"] == "0"]
    assert tested == sorted(splits["paths"][~splits["train"][0]])
    [quadrant] = tmp_path.glob("out/quadrants/*/*-image0-region1.png")
    assert np.array_equal(cv2.imread(str(quadrant)), cv2.imread(str(textures / splits["paths"][0]))[:32, 32:])
    points = descriptors["descriptors"].reshape(72, 121, 15)
    assert descriptors["offsets"].tolist() == list(range(0, 72 * 121 + 1, 121))
    np.testing.assert_allclose(
        np.einsum("rk,rkn->rn", mixtures["weights"], mixtures["means"]), points.mean(1), atol=1e-6
    )
    np.testing.assert_allclose(embedding["factors"][..., 0, 0] ** 2, mixtures["weights"])
    fitted = gmmtex.Mixtures(mixtures["weights"], mixtures["means"], mixtures["covariances"])
    np.testing.assert_allclose(distances["distances"], gmmtex.pairwise(fitted, order="given"), rtol=1e-9)


@pytest.mark.parametrize("stage", ["extract", "fit", "distances"])
def test_stages_of_the_default_recipe_write_a_file_per_view(cli, textures, tmp_path, stage):
    cli(stage, "default", "--set", f"dataset.path={textures}", "--out", "out")
    files = list((tmp_path / "out").glob("*.npz"))
    assert len(files) == len(load_config(None).features.views)
    assert all(np.load(file)["image"].max() == 17 for file in files)


def test_compare_pairs_its_variants_on_the_same_splits(cli, paper_config, textures, tmp_path):
    mislabel(textures)
    cli(
        "compare",
        paper_config,
        "--vary",
        "measure.kind=spd,kl-wa",
        "--vary",
        "splits.seed=0,1",
        "--out",
        "out",
    )
    spd, other_seed, kl, kl_other_seed = rows_of(tmp_path / "out/compare.csv")
    assert float(kl["difference"]) == pytest.approx(float(kl["mean"]) - float(spd["mean"]), abs=0.01)
    assert other_seed["difference"] == other_seed["p"] == ""
    assert (kl["against"], kl_other_seed["against"]) == (spd["variant"], other_seed["variant"])
    assert float(kl["low"]) < float(kl["difference"]) < float(kl["high"])
    scores = [
        r["accuracy"] for r in rows_of(tmp_path / "out/compare-splits.csv") if r["variant"] == kl["variant"]
    ]
    assert np.mean(list(map(float, scores))) == pytest.approx(float(kl["mean"]), abs=0.01)
    assert (tmp_path / "out/compare.pdf").read_bytes().startswith(b"%PDF")
    assert kl["variant"] in cli("show", "out").out
    assert f"{float(kl['mean']):.2f}" in cli("show", "out/variants/3.json").out
    cli("run", paper_config, "--set", "measure.kind=kl-wa", "--out", "alone", "--no-cache")
    assert float(kl["mean"]) == pytest.approx(
        100 * results_in(tmp_path / "alone")["accuracy"]["mean"], abs=0.01
    )
    assert cv2.imread(str(tmp_path / "out/compare.png")).size
    assert (
        "Did you mean 'kl-wa'"
        in cli("compare", paper_config, "--vary", "measure.kind=spd,klwa", status=1).err
    )


def test_table1_measures_the_sets_it_has(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("GMMTEX_DATA", "data")
    for number, name in enumerate(load_config("uiuc").dataset.classes):
        (folder := tmp_path / "data/uiuc" / name).mkdir(parents=True)
        for seed in range(3):
            cv2.imwrite(str(folder / f"{seed}.png"), texture(CLASSES[number % 3], 10 * number + seed))
    cli(
        "table1",
        "--set",
        "features.patch=12",
        "--set",
        "features.step=2",
        "--starts",
        2,
        "--set",
        "splits.repeats=3",
        "--out",
        "out",
    )
    rows = rows_of(tmp_path / "out/table1.csv")
    assert list(rows[0]) == ["dataset", "method", "mean", "sd", "best", "paper"]
    assert [(row["dataset"], row["method"]) for row in rows if row["mean"]] == [("UIUC", m) for m in METHODS]
    assert (rows[0]["dataset"], rows[0]["paper"]) == ("KTH-TIPS", "98.82")
    assert "gmmtex download umd --from FILE" in (tmp_path / "out/table1.md").read_text(encoding="utf-8")
    proposed = next(row for row in rows if row["mean"])
    line = (
        rf"Proposed & not measured & 98.82 & {proposed['mean']} $\pm$ {proposed['sd']} & 92.00 & not measured"
    )
    assert line in (tmp_path / "out/table1.tex").read_text(encoding="utf-8")
    scores = [row for row in rows_of(tmp_path / "out/table1-splits.csv") if row["method"] == "Proposed"]
    assert [row["start"] for row in scores] == list("000111")
    assert np.mean([float(row["accuracy"]) for row in scores]) == pytest.approx(
        float(proposed["mean"]), abs=0.01
    )
    assert proposed["mean"] in cli("show", "out").out
    cli("table1", "--datasets", "UMD,kth", "--out", "two")
    assert {row["dataset"] for row in rows_of(tmp_path / "two/table1.csv")} == {"KTH-TIPS", "UMD"}
    assert "Did you mean 'uiuc'" in cli("table1", "--datasets", "uic", status=1).err


def test_a_run_loads_no_slow_library(paper_config, tmp_path):
    code = "import atexit, sys, gmmtex.cli.main as m; atexit.register(lambda: print(*sys.modules)); m.main()"
    loaded = subprocess.check_output([sys.executable, "-c", code, "run", paper_config], cwd=tmp_path).split()
    assert b"gmmtex.report.run" in loaded
    assert not {b"sklearn", b"scipy.stats", b"matplotlib"} & set(loaded)


def test_help_loads_no_heavy_library(cli):
    loaded = subprocess.check_output(
        [sys.executable, "-c", "import gmmtex.cli.main, sys; print(*sys.modules)"]
    )
    assert not {b"numpy", b"numba", b"torch", b"pydantic"} & set(loaded.split())
    assert cli("--version").out == f"gmmtex {gmmtex.__version__}\n"
