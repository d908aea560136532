"""A user's own features, measure and classifier are the ones that run."""

import threading
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from gmmtex import InputError, TextureClassifier
from gmmtex.config.files import load_config
from gmmtex.experiments.evaluation import evaluate
from gmmtex.features.sobel import SobelCovariance
from gmmtex.measures.base import Measure
from gmmtex.runtime.cache import Cache, CacheFolder, Key
from gmmtex.runtime.workspace import Workspace
from tests.textures import CLASSES, texture

IMAGES, LABELS = [texture(kind, seed) for kind in CLASSES for seed in range(4)], np.repeat(CLASSES, 4)
NEW = [texture(kind, 50) for kind in CLASSES]


def slopes(image):
    return np.abs(np.stack(np.gradient(image.astype(float)), axis=-1))


class BetweenMeans(Measure):
    blind: bool = False

    def embed(self, mixtures, learned):
        return {"mean": np.einsum("nk,nki->ni", mixtures.weights, mixtures.means) * (not self.blind)}

    def between(self, a, b):
        return cdist(a["mean"], b["mean"])


WORKING = {
    "a map": {"features": slopes},
    "a list": {"features": lambda image: slopes(image).reshape(-1, 2), "mixture": "em"},
    "an object": {"features": SobelCovariance(patch=12, log=True)},
    "a measure": {"features": slopes, "measure": BetweenMeans()},
    "margins": {"classifier": SVC()},
    "probabilities": {"classifier": RandomForestClassifier(10, random_state=0)},
    "a kernel": {"classifier": SVC(kernel="precomputed")},
    "a metric": {"classifier": KNeighborsClassifier(4, weights="distance", metric="precomputed")},
    "no vectors": {"features": slopes, "measure": BetweenMeans(), "classifier": SVC()},
}


@pytest.mark.parametrize("name", WORKING)
def test_own_parts_classify(name):
    assert TextureClassifier(**WORKING[name]).fit(IMAGES, LABELS).predict(NEW).tolist() == CLASSES


@pytest.mark.parametrize(
    "blind",
    [
        {"features": lambda image: np.eye(3)},
        {"measure": BetweenMeans(blind=True)},
        {"classifier": DummyClassifier()},
    ],
    ids=lambda part: next(iter(part)),
)
def test_a_blind_part_is_not_replaced_and_says_that_it_cannot_be_saved(blind, tmp_path):
    classifier = TextureClassifier(**blind).fit(IMAGES, LABELS)
    assert len(set(classifier.predict(NEW))) == 1
    with pytest.raises(InputError, match=f"{next(iter(blind))}: .* cannot be stored"):
        classifier.save(tmp_path / "model")


def test_a_search_reaches_their_settings():
    classifier = TextureClassifier(features=slopes, measure=BetweenMeans(blind=True), classifier=SVC())
    grid = {"measure__blind": [True, False], "classifier__C": [10]}
    best = GridSearchCV(classifier, grid, cv=2, error_score="raise").fit(IMAGES, LABELS).best_estimator_
    assert (best.measure.blind, best.classifier.C, classifier.classifier.C) == (False, 10, 1)


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ({"features": np.ravel}, r"returned the shape \(4096,\)"),
        ({"features": lambda image: np.full((9, 2), np.nan)}, "must be finite"),
        ({"measure": BetweenMeans}, "give an instance"),
        ({"classifier": slopes}, "is no part"),
    ],
)
def test_a_wrong_part_is_named(part, message):
    with pytest.raises(InputError, match=message):
        TextureClassifier(**part).fit(IMAGES, LABELS)


def accuracy(folder, features):
    config = load_config(None, {"dataset.path": folder, "splits.repeats": 2, "features": features})
    work = Workspace(1, Cache(CacheFolder()))
    return evaluate(config, work=work).accuracies.mean(), len(CacheFolder().entries())


def test_the_cache_serves_the_same_function_and_no_other(shared_textures):
    def scaled(gain):
        return lambda image: gain * slopes(image)

    first, again, blind = (accuracy(shared_textures, scaled(gain)) for gain in (1, 1, 0))
    assert first == again
    assert first[0] == 1 > blind[0]


def test_a_part_that_cannot_be_cached_says_so_and_runs(shared_textures, caplog):
    lock = threading.Lock()
    assert accuracy(shared_textures, lambda image: lock and slopes(image)) == (1, 0)
    assert caplog.text.count("features cannot be cached") == 1


@pytest.mark.parametrize("kind", [Path, str])
def test_a_key_follows_the_content_of_a_file_that_a_setting_names(tmp_path, kind):
    class FromFile(BetweenMeans):
        weights: kind

    keys = []
    for content in "one", "two", "one":
        (tmp_path / "weights").write_text(content)
        keys.append(Key.of(FromFile(weights=kind(tmp_path / "weights")), "measure"))
    assert keys[0] == keys[2] != keys[1]


def test_an_installed_package_adds_named_parts(cli, textures, tmp_path, monkeypatch):
    (info := tmp_path / "extras-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: extras\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        f"[gmmtex.features]\nslopes = {__name__}:slopes\n[gmmtex.measures]\nmeans = {__name__}:BetweenMeans\n"
        "[gmmtex.classifiers]\nsvm = sklearn.svm:SVC\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    cli("train", textures, "--set", "features.kind=slopes", "--set", "measure.kind=means", "--out", "model")
    assert TextureClassifier.load("model").predict(NEW).tolist() == CLASSES
    assert load_config(None, {"classifier": {"kind": "svm", "C": "10"}}).classifier.estimator.C == 10
    assert "Did you mean 'slopes'" in cli("evaluate", textures, "--set", "features=slope", status=1).err
    assert "unknown value" in cli("evaluate", textures, "--set", "features=os:getcwd", status=1).err
