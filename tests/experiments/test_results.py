import json
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.dummy import DummyClassifier

from gmmtex.experiments.results import Results
from tests.experiments.made_runs import folds, made_run

SAMPLES = Path(__file__).parents[1] / "data/formats"


def test_the_figures_are_scikit_learns():
    labels = np.repeat([0, 1, 2], [120, 60, 20])
    run = made_run(labels, folds(200, 4), errors=0.4)
    results, truth = Results.of(run), np.concatenate([labels[o.split.test] for o in run.outcomes])
    predicted = np.concatenate([o.predicted for o in run.outcomes])
    confidences = np.concatenate([o.confidences for o in run.outcomes])
    assert results.confusion == metrics.confusion_matrix(truth, predicted).tolist()
    assert results.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(truth, predicted))
    assert results.baseline == pytest.approx(DummyClassifier().fit(truth, truth).score(truth, truth))
    precision, recall, _, sizes = metrics.precision_recall_fscore_support(truth, predicted)
    found = [(c.precision, c.recall, c.images) for c in results.classes.values()]
    np.testing.assert_allclose(found, np.transpose([precision, recall, sizes]))
    right, said = calibration_curve(truth == predicted, confidences, n_bins=10)
    bins = results.calibration.bins
    np.testing.assert_allclose([(b.accuracy, b.confidence) for b in bins], np.transpose([right, said]))
    counts = np.histogram(confidences, np.linspace(0.6, 1, 5))[0]
    assert results.calibration.error == pytest.approx(np.average(abs(right - said), weights=counts))


def test_folds_of_one_class_each_rest_on_their_groups():
    labels, groups = np.arange(120) // 60, np.arange(120) // 20
    results = Results.of(made_run(labels, np.split(np.arange(120), 6), groups=groups, errors=0))
    assert (results.accuracy.mean, results.balanced_accuracy, results.baseline) == (1, 1, 0.5)
    assert results.interval == pytest.approx((0.025 ** (1 / 6), 1))
    assert (results.data.groups, results.protocol.groups_tested, results.protocol.related) == (6, 6, 0)


def test_a_class_that_is_not_tested_says_why():
    run = made_run([0, 0, 1, 2, 2, 3, 3], [[0]], groups=[0, 1, 2, 3, 3, 4, 5], errors=0)
    results = Results.of(run)
    reasons = [c.untested for c in results.classes.values()]
    assert reasons[0] is None
    assert all(
        word in reason
        for word, reason in zip(["one image", "one group", "no split"], reasons[1:], strict=True)
    )
    assert results.balanced_accuracy == 1
    assert results.interval == pytest.approx((0.025, 1))


@pytest.mark.parametrize("number", [1, 2])
def test_stored_results_open_whole(number, tmp_path):
    stored = json.loads((SAMPLES / f"results-{number}.json").read_bytes())
    Results.read(SAMPLES / f"results-{number}.json").write(tmp_path / "again.json")
    opened = Results.read(tmp_path / "again.json").model_dump(mode="json")
    assert stored.pop("format") == number
    assert stored.pop("data").items() <= opened["data"].items()
    assert stored.items() <= opened.items()


def test_format_1_gains_what_its_confusions_tell():
    results = Results.read(SAMPLES / "results-1.json")
    assert results.balanced_accuracy == pytest.approx((133 + 148) / 304)
    assert results.classes["corduroy"].precision == pytest.approx(133 / 137)
    assert (results.baseline, results.interval, results.data.groups) == (0.5, None, None)


@pytest.mark.parametrize("number", [1, 2])
def test_show_survives_damage_to_any_key(cli, tmp_path, number):
    text = (SAMPLES / f"results-{number}.json").read_text(encoding="utf-8")
    stored, path = json.loads(text), tmp_path / "results.json"
    assert f"{100 * stored['accuracy']['mean']:.2f}" in cli("show", SAMPLES / f"results-{number}.json").out
    changes = [
        {key: value} for key in ("format", "accuracy", "confusion", "data") for value in (None, "x", [1])
    ]
    changes += [
        {"accuracy": stored["accuracy"] | change} for change in ({"splits": []}, {"mean": float("nan")})
    ]
    for damaged in "", "[]", text[:300], *(json.dumps(stored | change) for change in changes):
        path.write_text(damaged, encoding="utf-8")
        assert "is damaged" in cli("show", tmp_path, status=1).err
    path.write_text(json.dumps(stored | {"config": {"dataset": 1}}), encoding="utf-8")
    cli("show", path)
    path.write_text(json.dumps(stored | {"format": 99}), encoding="utf-8")
    assert "Upgrade gmmtex" in cli("show", path, status=1).err


def test_show_says_what_a_folder_lacks(cli, tmp_path):
    (tmp_path / "all/one").mkdir(parents=True)
    assert "is no run" in cli("show", "all", status=1).err
    (tmp_path / "all/one/compare.csv").write_text("variant,mean,sd\nx,9")
    assert f"Try {Path('all/one')}" in cli("show", "all", status=1).err
    assert "is damaged" in cli("show", "all/one", status=1).err
