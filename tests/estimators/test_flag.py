import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from gmmtex import TextureClassifier
from gmmtex.datasets.catalogue import folder_of
from tests.samples import needs_data
from tests.textures import texture

NOISE = list(np.random.default_rng(0).integers(0, 256, (5, 200, 200), np.uint8))


def flagged(classifier, images):
    named = [(str(number), image) for number, image in enumerate(images)]
    model = classifier.model_
    return np.concatenate([chunk.unfamiliar for chunk in model.predict(named, model.demands(), 1)]).mean()


@needs_data("kth-tips")
@needs_data("uiuc")
@pytest.mark.parametrize("head", [None, LogisticRegression()], ids=["kernel-ridge", "own"])
def test_two_classes_of_ten_know_noise_and_another_set(head):
    rng = np.random.default_rng(0)
    first, second = (
        rng.permutation(sorted(folder_of("kth-tips").glob(f"{c}/*"))) for c in ("linen", "sponge")
    )
    classifier = TextureClassifier(classifier=head).fit([*first[:10], *second[:10]], [0] * 10 + [1] * 10)
    assert flagged(classifier, NOISE) == 1
    assert flagged(classifier, rng.permutation(sorted(folder_of("uiuc").glob("*/*")))[:20]) >= 0.85
    assert max(flagged(classifier, own[10:40]) for own in (first, second)) <= 0.2


@pytest.mark.parametrize("head", [None, "knn"])
def test_a_rare_class_is_not_flagged_for_being_rare(head):
    labels = ["grain"] * 150 + ["blobs"] * 5
    classifier = TextureClassifier(classifier=head).fit([texture(k, n) for n, k in enumerate(labels)], labels)
    assert flagged(classifier, [texture("blobs", 200 + n) for n in range(50)]) <= 0.2
    assert flagged(classifier, [texture("streaks", n) for n in range(5)]) == 1
