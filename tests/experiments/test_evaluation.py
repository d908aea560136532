from dataclasses import replace

import cv2
import numpy as np
import pytest

from gmmtex.config.files import load_config
from gmmtex.estimators import embedded
from gmmtex.estimators.classify.model import Model
from gmmtex.estimators.encoder import Encoder
from gmmtex.experiments.evaluation import evaluate
from gmmtex.experiments.table1 import METHODS
from gmmtex.images.pictures import survey
from gmmtex.measures.kinds import MEASURES
from gmmtex.runtime.cache import Cache, CacheFolder
from gmmtex.runtime.fingerprint import fingerprint
from gmmtex.runtime.workspace import Workspace
from tests.samples import needs_data
from tests.textures import texture

DEFAULT = {"regions": "whole", "features": None, "mixture": None, "measure": None, "classifier": None}
RECIPES = pytest.mark.parametrize("recipe", [{}, DEFAULT], ids=["paper", "default"])


@pytest.fixture
def confusing(textures, paper_config):
    """Half of each class is another's texture, so that predictions are sensitive to any change."""
    for seed in range(18):
        folder = textures / ("blobs", "grain", "streaks")[seed % 3]
        cv2.imwrite(str(folder / f"odd{seed}.png"), texture("grain", 100 + seed))
    return paper_config


def predictions(config, overrides=None, *, n_jobs=1, cache=None, prune=False):
    evaluation = evaluate(
        load_config(config, overrides), work=Workspace(n_jobs, cache or Cache()), prune=prune
    )
    return [(outcome.split.test.tolist(), outcome.predicted.tolist()) for outcome in evaluation.outcomes]


@pytest.fixture
def work(monkeypatch):
    """Counts the images described and the distances computed."""
    done = {"images": 0, "distances": 0}
    describe, distance_matrix = Encoder.describe, embedded.distance_matrix

    def counted_describe(encoder, pictures):
        done["images"] += len(pictures)
        return describe(encoder, pictures)

    def counted_matrix(*arguments, **options):
        matrix = distance_matrix(*arguments, **options)
        done["distances"] += matrix.size
        return matrix

    monkeypatch.setattr(Encoder, "describe", counted_describe)
    monkeypatch.setattr(embedded, "distance_matrix", counted_matrix)
    return done


@RECIPES
def test_jobs_cache_pruning_and_streaming_change_no_prediction(confusing, recipe, monkeypatch):
    expected = predictions(confusing, recipe)
    assert predictions(confusing, recipe, n_jobs=2, cache=Cache.off(), prune=True) == expected
    for _cold_then_warm in range(2):
        assert predictions(confusing, recipe, n_jobs=3, cache=Cache(CacheFolder())) == expected
    monkeypatch.setattr(embedded, "CACHED_BLOCK", 50)
    assert predictions(confusing, recipe) == expected
    monkeypatch.setattr(embedded, "HELD_DISTANCES", 0)
    assert predictions(confusing, recipe) == expected


@RECIPES
def test_names_and_formats_of_files_and_classes_change_no_prediction(confusing, textures, recipe):
    expected = predictions(confusing, recipe)
    for number, path in enumerate(sorted(textures.glob("*/*"), reverse=True)):
        deep = cv2.imread(str(path)).astype(np.uint16) * 257
        cv2.imwrite(str(path.with_name(f"renamed{number}.tif")), deep)
        path.unlink()
    (textures / "blobs").rename(textures / "zebra")
    renamed = predictions(confusing, recipe)
    assert [(test, [(label + 1) % 3 for label in labels]) for test, labels in renamed] == expected


@pytest.mark.parametrize(
    ("recipe", "change"), [({}, {"classifier.neighbours": 1}), (DEFAULT, {"classifier.ridge": 0.5})]
)
def test_another_classifier_repeats_nothing(paper_config, work, recipe, change):
    predictions(paper_config, recipe, cache=Cache(CacheFolder()))
    before = dict(work)
    predictions(paper_config, recipe | change, cache=Cache(CacheFolder()))
    assert work == before


@pytest.mark.parametrize("recipe", [DEFAULT, {"mixture": "anchored"}, {"measure": "npe"}], ids=str)
def test_each_image_is_described_once_for_all_splits(paper_config, work, recipe):
    predictions(paper_config, recipe)
    assert work["images"] == 18


def test_each_pair_is_computed_once_and_only_a_changed_image_again(paper_config, textures, work):
    predictions(paper_config, cache=Cache(CacheFolder()))
    assert work == {"images": 18, "distances": 72**2}
    cv2.imwrite(str(textures / "blobs/0.png"), texture("streaks", 50))
    after_change = predictions(paper_config, cache=Cache(CacheFolder()))
    assert work["images"] == 19
    assert after_change == predictions(paper_config)


@pytest.mark.parametrize(
    "recipe", [DEFAULT, {}, {"mixture": "anchored"}, {"measure": "dplm"}, {"measure": "npe"}], ids=str
)
def test_other_test_images_leave_the_model_unchanged(paper_config, monkeypatch, recipe):
    config = load_config(paper_config, recipe | {"splits.repeats": 1})
    collection = config.dataset.read(config.demands(), 1)
    [split] = config.splits.draw(collection)
    noise = np.random.default_rng(0).integers(256, size=(len(split.test), 64, 64), dtype=np.uint8)
    others = iter(survey([("noise", pixels) for pixels in noise], config.demands(), n_jobs=1).pictures)
    swapped = [next(others) if i in split.test else picture for i, picture in enumerate(collection.pictures)]
    models, answers = [], Model.answers
    monkeypatch.setattr(Model, "answers", lambda model, *rest: models.append(model) or answers(model, *rest))
    before, after = (
        evaluate(config, replace(collection, pictures=p)) for p in (collection.pictures, swapped)
    )
    assert not np.array_equal(before.outcomes[0].predicted, after.outcomes[0].predicted)
    first, second = (fingerprint(model.encoder.state, model.head.fitted_) for model in models)
    assert first == second


@pytest.mark.parametrize(
    "overrides",
    [{"measure.kind": name} for name in MEASURES]
    + [{"classifier": "kernel-ridge"}, DEFAULT | {"classifier": "knn"}],
    ids=str,
)
def test_parts_combine_freely(paper_config, overrides):
    config = load_config(
        paper_config,
        {"mixture.components": 2, "mixture.shrinkage": 0.3} | overrides
        if "mixture" not in overrides
        else overrides,
    )
    assert evaluate(config, work=Workspace(1, Cache())).accuracies.mean() > 0.8


@RECIPES
def test_flat_images_stripes_and_ramps_are_classified(paper_config, textures, recipe):
    columns = np.indices((64, 64))[1]
    for name, pixels in {
        "black": 0 * columns,
        "stripes": 255 * (columns // 4 % 2),
        "ramp": 4 * columns,
    }.items():
        cv2.imwrite(str(textures / f"blobs/{name}.png"), pixels.astype(np.uint8))
    assert evaluate(load_config(paper_config, recipe)).accuracies.mean() > 0.6


# On UIUC plain EM stays below the paper's 92% (see docs/table1.md); its floor guards what we do reach.
@pytest.mark.parametrize(
    ("config", "floor"),
    [
        pytest.param("kth", 0.92, marks=needs_data("kth-tips")),
        pytest.param("uiuc", 0.87, marks=needs_data("uiuc")),
    ],
)
def test_the_papers_experiment_on_real_images(config, floor):
    def accuracy(overrides):
        return evaluate(load_config(config, overrides)).accuracies.mean()

    assert accuracy({}) > floor
    assert accuracy({"mixture.fit": "one-iteration"}) >= 0.97
    assert accuracy(METHODS["One-iteration fit, log-covariances, shrinkage"]) >= 0.99
