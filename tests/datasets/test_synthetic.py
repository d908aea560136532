"""The synthetic sets, and the default recipe on them."""

import numpy as np
import pytest

from gmmtex.config.files import load_config
from gmmtex.datasets.synthetic import TRAITS, made_set
from gmmtex.errors import InputError
from gmmtex.estimators.classify.estimator import TextureClassifier
from gmmtex.experiments.evaluation import evaluate
from tests.samples import needs_data

VIEW_FOR = {
    "orientation": "orientation",
    "brightness": "tone",
    "contrast": "tone",
    "tint": "colour",
    "smear": "flaws",
}


def test_a_seed_gives_one_set():
    first, again, other = (made_set("spot", 2, seed=seed, side=40)[0] for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_wrong_trait_is_named():
    with pytest.raises(InputError, match="Did you mean 'tint'"):
        made_set("tints", 2)


@pytest.mark.parametrize("trait", TRAITS)
def test_the_recipe_finds_the_trait_that_is_the_class(trait):
    classifier = TextureClassifier().fit(*made_set(trait, 12))
    assert classifier.score(*made_set(trait, 15, seed=1)) >= 0.9
    assert VIEW_FOR.get(trait, "invariant") in classifier.model_.embedded


def test_traits_that_are_not_the_class_are_ignored_far_beyond_their_training_range():
    classifier = TextureClassifier().fit(*made_set("texture", 8))
    images, labels = made_set("texture", 10, seed=1)
    assert list(classifier.model_.embedded) == ["invariant"]
    assert (
        classifier.score([np.rot90(image)[..., ::-1] / np.float32(255 * 3) for image in images], labels) == 1
    )


def test_12_bit_copies_keep_their_class_although_the_model_uses_brightness():
    images, textures = made_set("texture", 24)
    dark = np.arange(48) // 2 % 2
    labels = 2 * textures + dark
    images = [image // 3 if is_dark else image for image, is_dark in zip(images, dark, strict=True)]
    classifier = TextureClassifier().fit(images[:32], labels[:32])
    assert "tone" in classifier.model_.embedded
    copies = [image.astype(np.uint16) * 16 for image in images[32:]]
    np.testing.assert_array_equal(classifier.predict(copies) // 2, textures[32:])


@needs_data("kth-tips")
def test_five_real_images_per_class():
    config = load_config(None, {"dataset.name": "kth-tips", "splits.train": 5, "splits.repeats": 2})
    assert evaluate(config).accuracies.mean() > 0.9
