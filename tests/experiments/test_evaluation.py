import cv2
import numpy as np
import pytest

from gmmtex.config.files import load_config
from gmmtex.estimators import distances, tasks
from gmmtex.estimators.pipeline import Pipeline
from gmmtex.experiments.evaluation import evaluate
from gmmtex.experiments.table1 import METHODS
from gmmtex.measures.kinds import MEASURES
from gmmtex.runtime.cache import Cache, CacheFolder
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
    evaluation = evaluate(Pipeline(load_config(config, overrides), n_jobs, cache or Cache()), prune=prune)
    return [(outcome.split.test.tolist(), outcome.predicted.tolist()) for outcome in evaluation.outcomes]


@pytest.fixture
def work(monkeypatch):
    """Counts the images described and the distances computed."""
    done = {"images": 0, "distances": 0}
    describe, distance_matrix = tasks.describe, distances.distance_matrix

    def counted_describe(*arguments):
        done["images"] += 1
        return describe(*arguments)

    def counted_matrix(*arguments, **options):
        matrix = distance_matrix(*arguments, **options)
        done["distances"] += matrix.size
        return matrix

    monkeypatch.setattr(tasks, "describe", counted_describe)
    monkeypatch.setattr(distances, "distance_matrix", counted_matrix)
    return done


@RECIPES
def test_jobs_cache_pruning_and_streaming_change_no_prediction(confusing, recipe, monkeypatch):
    expected = predictions(confusing, recipe)
    assert predictions(confusing, recipe, n_jobs=2, cache=Cache.off(), prune=True) == expected
    for _cold_then_warm in range(2):
        assert predictions(confusing, recipe, n_jobs=3, cache=Cache(CacheFolder())) == expected
    monkeypatch.setattr(distances, "CACHED_BLOCK", 50)
    assert predictions(confusing, recipe) == expected
    monkeypatch.setattr(distances, "HELD_DISTANCES", 0)
    monkeypatch.setattr(distances, "ANCHORED_DISTANCES", 0)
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
    ("recipe", "change"), [({}, {"classifier.neighbours": 1}), (DEFAULT, {"classifier.ridge": 0.002})]
)
def test_another_classifier_repeats_nothing(paper_config, work, recipe, change):
    predictions(paper_config, recipe, cache=Cache(CacheFolder()))
    before = dict(work)
    predictions(paper_config, recipe | change, cache=Cache(CacheFolder()))
    assert work == before


def test_each_pair_is_computed_once_and_only_a_changed_image_again(paper_config, textures, work):
    predictions(paper_config, cache=Cache(CacheFolder()))
    assert work == {"images": 18, "distances": 72**2}
    cv2.imwrite(str(textures / "blobs/0.png"), texture("streaks", 50))
    after_change = predictions(paper_config, cache=Cache(CacheFolder()))
    assert work["images"] == 19
    assert after_change == predictions(paper_config)


@pytest.mark.parametrize(
    "recipe", [DEFAULT, {"measure": "dplm"}, {"measure": "npe"}], ids=["anchors", "dplm", "npe"]
)
def test_nothing_is_learned_from_test_images(paper_config, monkeypatch, recipe):
    seen, learn = [], Pipeline.learn
    monkeypatch.setattr(
        Pipeline, "learn", lambda self, pictures: seen.append(pictures) or learn(self, pictures)
    )
    evaluation = evaluate(Pipeline(load_config(paper_config, recipe), 1))
    names = [[picture.name for picture in pictures] for pictures in seen]
    assert names == [
        [p.name for p in evaluation.collection.select(o.split.train)] for o in evaluation.outcomes
    ]


@pytest.mark.parametrize(
    "overrides",
    [{"measure.kind": name} for name in MEASURES]
    + [{"classifier": "kernel-ridge"}, DEFAULT | {"classifier": "knn"}],
    ids=str,
)
def test_parts_combine_freely(paper_config, overrides):
    config = load_config(paper_config, {"mixture.components": 1} | overrides)
    assert evaluate(Pipeline(config, 1, Cache())).accuracies.mean() > 0.8


@RECIPES
def test_flat_images_stripes_and_ramps_are_classified(paper_config, textures, recipe):
    columns = np.indices((64, 64))[1]
    for name, pixels in {
        "black": 0 * columns,
        "stripes": 255 * (columns // 4 % 2),
        "ramp": 4 * columns,
    }.items():
        cv2.imwrite(str(textures / f"blobs/{name}.png"), pixels.astype(np.uint8))
    assert evaluate(Pipeline(load_config(paper_config, recipe), 1)).accuracies.mean() > 0.6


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
        return evaluate(Pipeline(load_config(config, overrides))).accuracies.mean()

    assert accuracy({}) > floor
    assert accuracy({"mixture.fit": "one-iteration"}) >= 0.97
    assert accuracy(METHODS["One-iteration fit, log-covariances, shrinkage"]) >= 0.99
