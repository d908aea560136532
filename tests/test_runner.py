import shutil

import numpy as np
import pytest
from sklearn.neighbors import NearestCentroid
from sklearn.svm import SVC

import gmmtex
from gmmtex.experiments import comparison
from gmmtex.experiments.statistics import difference_over_splits
from gmmtex.experiments.variants import short_names
from gmmtex.runner import variants_of
from tests.textures import mislabel, results_in, rows_of


def steps(image):
    pixels = np.asarray(image, float)
    return np.dstack([np.diff(pixels, axis=1)[1:], np.diff(pixels, axis=0)[:, 1:]])


def gap(a, b):
    return float(np.abs(a.covariances.mean(axis=-3) - b.covariances.mean(axis=-3)).sum())


def test_run_gives_the_commands_files_and_writes_only_when_asked(cli, paper_config, textures, tmp_path):
    mislabel(textures)
    assert gmmtex.run(paper_config).folder is None
    assert sorted(path.name for path in tmp_path.iterdir()) == ["paper.yaml", "textures"]
    cli("run", paper_config, "--out", "command", "--set", "splits.seed=2")
    run = gmmtex.run(gmmtex.TextureClassifier(paper_config, random_state=2), out="python", cache=False)
    assert rows_of(run.folder / "predictions.csv") == rows_of(tmp_path / "command/predictions.csv")
    assert results_in(run.folder) | {"seconds": 0} == results_in(tmp_path / "command") | {"seconds": 0}
    assert f"{100 * run.accuracy.mean:.1f}% accuracy" in repr(run)
    assert "<td>streaks</td>" in run._repr_html_()


def test_own_parts_are_compared_with_named_ones_through_the_cache(paper_config, tmp_path, monkeypatch):
    own = gmmtex.TextureClassifier(paper_config, features=steps, regions="whole")
    methods = {
        "paper": paper_config,
        "<features>": own,
        "measure": gmmtex.TextureClassifier(paper_config, features=steps, measure=gap, regions="whole"),
        "head": gmmtex.TextureClassifier(paper_config, measure="log-euclidean", classifier=NearestCentroid()),
    }
    found = gmmtex.compare(methods)
    assert [variant.against for variant in found.values()] == [None, "paper", "paper", "paper"]
    assert found["measure"].results.config["measure"] == {"own": "gap"}
    assert "&lt;features&gt;" in found._repr_html_()
    assert not hasattr(own, "model_")
    monkeypatch.setattr(
        "gmmtex.estimators.encoder.Encoder.describe_images", lambda _, images: [1 / 0 for _ in images]
    )
    assert gmmtex.run(own).accuracy == found["<features>"].results.accuracy


def test_variants_pair_where_the_splits_themselves_are_equal(paper_config, textures, tmp_path):
    mislabel(textures)
    copy = shutil.copytree(textures, tmp_path / "copy")
    (copy / "grain/0.png").rename(copy / "grain/renamed.png")
    changes = {
        "first": {"splits.train": 3},
        "share": {"splits.train": 0.45, "measure.kind": "kl-wa", "splits.repeats": 5},
        "moved": {"splits.train": 3, "dataset.path": copy, "dataset.resize": [56, 56]},
        "fewer": {"splits.train": 2},
        "once": {"splits.train": 2, "splits.repeats": 1},
    }
    configs = {label: gmmtex.TextureClassifier(paper_config).to_config(c) for label, c in changes.items()}
    first, share, moved, fewer, once = comparison.compare(configs, n_jobs=1, cache=comparison.Cache())
    assert [v.against for v in (share, moved, fewer, once)] == ["first", "first", None, "fewer"]
    gains = np.subtract(share.results.accuracy.splits[:3], first.results.accuracy.splits)
    assert share.difference.mean == pytest.approx(gains.mean())
    assert share.difference.high == pytest.approx(
        difference_over_splits(gains, 9, 10, comparisons=3).high, rel=0.05
    )
    assert (once.difference.mean, once.difference.p) == (0, 1)


def test_one_test_set_is_not_counted_once_for_each_training_set(paper_config):
    given = {"splits.train_on": "[0-3]", "splits.train": 2, "splits.repeats": 3}
    _, second = gmmtex.compare(
        paper_config, vary={"measure.kind": ["spd", "kl-wa"]}, overrides=given
    ).values()
    assert len(second.results.accuracy.splits) == 3
    assert "McNemar" in second.difference.test


def test_several_configs_give_learning_curves(cli, paper_config, tmp_path):
    other = tmp_path / "other.yaml"
    other.write_text(
        paper_config.read_text().replace("spd, order: sorted", "kl-wa").replace("path: textures", "")
    )
    printed = cli("compare", paper_config, other, "--vary", "splits.train=2,4", "--out", "out").out
    rows = rows_of(tmp_path / "out/compare.csv")
    assert [row["against"] for row in rows] == ["", "", "paper, splits.train=2", "paper, splits.train=4"]
    assert "2 comparisons" in printed
    assert {"compare-curves.png", "compare-curves.pdf"} < {path.name for path in (tmp_path / "out").iterdir()}
    assert r"\toprule" in (tmp_path / "out/compare.tex").read_text(encoding="utf-8")
    curves = comparison.learning_curves(
        list(gmmtex.compare([paper_config, other], vary={"splits.train": [2, 4]}).values())
    )
    assert {label: [r.protocol.train for r in runs] for label, runs in curves.items()} == {
        "paper": [6, 12],
        "other": [6, 12],
    }
    assert "Give a second config" in cli("compare", other, status=1).err


def test_labels_are_distinct_and_hold_no_absolute_path(tmp_path):
    names = short_names([tmp_path / "a/x", str(tmp_path / "b/x"), "kth", "kth", np.int64(3), gap])
    assert [name.replace("\\", "/") for name in names] == ["a/x", "b/x", "kth", "kth (2)", "3", "gap"]


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        (lambda: gmmtex.run(SVC(), "."), "classifier=SVC"),
        (lambda: gmmtex.run(None, [np.zeros((9, 9))]), "give a folder"),
        (lambda: gmmtex.compare({}), "nothing to compare"),
        (lambda: gmmtex.compare("kth", vary={"measure.kind": "spd"}), "a list of values"),
    ],
)
def test_a_wrong_call_names_the_remedy(call, remedy):
    with pytest.raises(gmmtex.InputError, match=remedy):
        call()


def test_a_config_that_borrows_data_keeps_its_own_preparation():
    methods = {"kth": "kth", "half": {"dataset": {"scale": 0.5}}, "plain": None}
    kth, half, plain = (c.dataset for c in variants_of(methods, None, {"dataset.clean": False}, {}).values())
    assert (half.name, half.classes) == (kth.name, kth.classes)
    assert (half.scale, half.resize, half.clean) == (0.5, None, False)
    assert (plain, plain.resize) == (kth, (200, 200))
