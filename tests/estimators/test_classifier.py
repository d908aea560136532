import pickle

import numpy as np
import pytest
import tifffile
from joblib import parallel_config
from PIL import Image
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

from gmmtex import InputError, TextureClassifier
from tests.textures import CLASSES, texture

IMAGES = [texture(kind, seed, (64, 64 + 8 * seed)) for kind in CLASSES for seed in range(4)]
LABELS = np.repeat([30, 10, 20], 4)
NEW = np.array([texture(kind, 50) for kind in CLASSES])


@pytest.fixture(scope="module")
def fitted():
    return TextureClassifier().fit(IMAGES, LABELS)


def test_predictions_and_probabilities(fitted):
    probabilities = fitted.predict_proba(NEW)
    assert (
        fitted.predict(NEW).tolist() == fitted.classes_[probabilities.argmax(axis=1)].tolist() == [30, 10, 20]
    )
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_allclose(fitted.predict_proba([NEW[1] / 255]), probabilities[[1]], atol=1e-4)


def test_pillow_images_are_read_by_their_mode(fitted):
    inverted_palette = Image.fromarray(255 - NEW[0]).convert("P")
    inverted_palette.putpalette([255 - index for index in range(256) for _ in "rgb"])
    for image in inverted_palette, Image.fromarray(NEW[0]).convert("CMYK"), Image.fromarray(NEW[0]):
        np.testing.assert_array_equal(fitted.transform([image]), fitted.transform(NEW[:1]))


def test_classes_that_each_differ_in_another_way():
    faults = {
        "sound": lambda grey: grey,
        "dark": lambda grey: grey // 2,
        "turned": np.transpose,
        "tinted": lambda grey: (grey[..., None] * [1, 0.9, 0.8]).astype(np.uint8),
    }

    def shots(start, count):
        labels = np.repeat(list(faults), count)
        return [faults[name](texture("streaks", start + n)) for n, name in enumerate(labels)], labels

    assert TextureClassifier().fit(*shots(0, 6)).score(*shots(100, 15)) >= 0.98


def test_the_order_of_training_images_changes_nothing(fitted):
    reversed_ = TextureClassifier(n_jobs=1).fit(IMAGES[::-1], LABELS[::-1])
    np.testing.assert_array_equal(reversed_.predict_proba(NEW), fitted.predict_proba(NEW))


def test_a_copy_by_file_or_pickle_gives_the_same_answers(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    for copy in TextureClassifier.load(tmp_path / "model"), pickle.loads(pickle.dumps(fitted)):
        np.testing.assert_array_equal(copy.predict_proba(NEW), fitted.predict_proba(NEW))
        assert copy.predict(NEW).tolist() == [30, 10, 20]
    with pytest.raises(InputError, match="exists"):
        fitted.save(tmp_path / "model")


def test_scikit_learns_tools_accept_it(shared_textures):
    paths = sorted(map(str, shared_textures.glob("*/*")))
    assert is_classifier(TextureClassifier())
    assert cross_val_score(TextureClassifier(), paths, [p.split("/")[-2] for p in paths], cv=2).min() == 1
    grid = {"mixture__components": [2, 4], "classifier": ["knn", {"ridge": 0.01}]}
    search = GridSearchCV(TextureClassifier(), grid, cv=2, error_score="raise").fit(IMAGES, LABELS)
    assert (
        search.best_estimator_.model_.config.mixture.components == search.best_params_["mixture__components"]
    )
    assert clone(search.best_estimator_).get_params() == search.best_estimator_.get_params()


@pytest.mark.parametrize("options", [{}, {"config": "smoke", "mixture": {"components": 1}}], ids=len)
def test_transform_gives_vectors_that_another_model_can_use(options):
    model = make_pipeline(TextureClassifier(**options), LogisticRegression()).fit(IMAGES, LABELS)
    assert model.predict(NEW).tolist() == [30, 10, 20]


def test_a_measure_of_ones_own(tmp_path):
    own = TextureClassifier(
        "smoke", measure=lambda p, q: np.abs(np.log(p.means[..., 0].sum() / q.means[..., 0].sum()))
    )
    assert own.fit(IMAGES, LABELS).model_.estimate.held_out == 12
    with pytest.raises(InputError, match="cannot be stored"):
        own.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_mistakes_are_named(fitted):
    with pytest.raises(NotFittedError):
        TextureClassifier().predict(NEW)
    with pytest.raises(InputError, match="12 images, but y has 11"):
        TextureClassifier().fit(IMAGES, LABELS[1:])
    with pytest.raises(InputError, match="one class"):
        TextureClassifier().fit(IMAGES[:4], LABELS[:4])
    with pytest.raises(InputError, match="Did you mean 'ridge'"):
        TextureClassifier().set_params(classifier__rigde=1).fit(IMAGES, LABELS)
    for images, message in (
        (NEW[0], "one image"),
        ([], "empty"),
        ([NEW[0], NEW[0, :4]], r"X\[1\]: it has 64×4"),
    ):
        with pytest.raises(InputError, match=message):
            fitted.predict(images)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.dstack([NEW[0]] * 3), "X is one image"),
        (Image.fromarray(NEW[0]), "X is one image"),
        (".", "folder"),
    ],
    ids=["array", "Pillow", "folder"],
)
def test_what_is_no_list_of_images_is_named(fitted, X, message):
    with pytest.raises(InputError, match=message):
        fitted.predict(X)


@pytest.mark.parametrize(
    "labels",
    [[np.nan, 1.0] * 6, np.array([np.nan, "oak"] * 6, object), [None, "oak"] * 6, [np.nan, "oak"] * 6],
)
def test_a_missing_label_is_named(labels):
    with pytest.raises(InputError, match=r"y\[0\] is .* label"):
        TextureClassifier().fit(IMAGES, labels)


def test_a_loaded_model_fits_again_with_all_its_settings(tmp_path):
    first = TextureClassifier({"dataset": {"resize": [40, 48]}}, mixture={"components": 3}).fit(
        IMAGES, LABELS
    )
    first.save(tmp_path / "model")
    again = TextureClassifier.load(tmp_path / "model").fit(IMAGES, LABELS)
    np.testing.assert_array_equal(again.transform(NEW), first.transform(NEW))


def test_a_model_holds_no_absolute_path(shared_textures, tmp_path):
    paths = sorted(shared_textures.glob("*/*"))
    TextureClassifier().fit(paths, [path.parent.name for path in paths]).save(tmp_path / "model")
    assert "grain/0.png" in TextureClassifier.load(tmp_path / "model").model_.examples.names
    content, above = (tmp_path / "model").read_bytes(), shared_textures.parent.name
    assert not any(above.encode(encoding) in content for encoding in ("utf-8", "utf-32-le"))


def test_scikit_learns_conventions(fitted):
    pipeline = make_pipeline(TextureClassifier(random_state=np.random.RandomState(0)), LogisticRegression())
    with parallel_config(backend="multiprocessing"):
        assert pipeline.set_output(transform="default").fit(IMAGES, LABELS).score(NEW, [30, 10, 20]) == 1
    assert len(fitted.get_feature_names_out()) == fitted.transform(NEW).shape[1]


def test_an_images_vector_does_not_depend_on_the_training_set(fitted):
    other = TextureClassifier(random_state=7).fit(IMAGES[2:6], LABELS[2:6])
    np.testing.assert_array_equal(other.transform(NEW)[:, :1088], fitted.transform(NEW)[:, :1088])


def test_the_estimate_names_the_classes_that_it_could_not_test():
    estimate = TextureClassifier().fit(IMAGES[:9], ["a"] * 4 + ["b"] * 4 + ["lonely"]).model_.estimate
    assert "(8 of 8 held-out images); not tested" in str(estimate)
    assert estimate.untested == ["lonely"]


def test_transform_drops_no_row_for_a_config_that_skips_bad_images():
    skipping = TextureClassifier({"dataset": {"skip_bad": True}}).fit(IMAGES, LABELS)
    with pytest.raises(InputError, match=r"X\[1\]: it has 5×5"):
        skipping.transform([NEW[0], NEW[1][:5, :5], NEW[2]])


def test_a_stack_is_answered_only_on_its_own(fitted, tmp_path):
    tifffile.imwrite(stack := tmp_path / "stack.tif", NEW, photometric="minisblack")
    assert fitted.predict([stack]).tolist() == [30, 10, 20]
    for method in fitted.predict, fitted.transform:
        with pytest.raises(InputError, match=r"stack\.tif has 3 pages"):
            method([NEW[0], stack])
