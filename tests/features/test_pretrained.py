import cv2
import numpy as np
import pytest

import gmmtex
from gmmtex import InputError, TextureClassifier
from gmmtex.features.network import DEFAULT_NETWORK, Network
from gmmtex.features.pretrained import Pretrained
from gmmtex.mixtures.blocks import Blocks
from gmmtex.report.summary import suggestions
from gmmtex.runtime.weights import find_weights
from tests.textures import texture

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")


def tiny_network(folder, seed=0):
    torch.manual_seed(seed)
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8, 16, 40, 64], depths=[1] * 4)
    transformers.ResNetModel(config).save_pretrained(folder)
    find_weights.cache_clear()
    return {"network": str(folder), "side": 64}


def drawing(is_upright, seed):
    """A triangle's outline on a texture. The default features cannot tell whether it points up or down."""
    rng = np.random.default_rng(seed)
    image = texture("blobs", seed, rng.integers(80, 110, 2)) // 4 + 60
    corners = rng.uniform(35, 45, 2) + rng.uniform(28, 34) * np.array([[0, -1], [-1, 1], [1, 1]])
    cv2.polylines(image, [corners.astype(np.int32)], True, 250, 3)
    return image if is_upright else image[::-1]


def test_the_real_network_knows_shapes_in_grey_and_16_bit_images(monkeypatch, tmp_path):
    monkeypatch.delenv("GMMTEX_OFFLINE")
    try:
        find_weights(DEFAULT_NETWORK)
    except InputError as error:
        pytest.skip(str(error))
    labels = np.arange(14) % 2
    images = [drawing(label, seed).astype(np.uint16) * 257 for seed, label in enumerate(labels)]
    classifier = TextureClassifier("pretrained", features={"side": 112, "extra_views": []}).fit(
        images[:8], labels[:8]
    )
    assert sum(w for view, w in classifier.model_.head.view_weights_.items() if "token" in view) > 0.5
    classifier.save(tmp_path / "model")
    assert TextureClassifier.load(tmp_path / "model").score(images[8:], labels[8:]) == 1


def test_a_model_refuses_other_weights(tmp_path):
    features, labels = tiny_network(tmp_path / "network"), np.arange(4) % 2
    classifier = TextureClassifier("pretrained", features=features)
    classifier.fit([drawing(label, seed) for seed, label in enumerate(labels)], labels).save(
        tmp_path / "model"
    )
    tiny_network(tmp_path / "network", seed=1)
    with pytest.raises(InputError, match="weights have changed"):
        TextureClassifier.load(tmp_path / "model")


def test_the_network_sees_each_image_once_for_all_splits_and_runs(textures, tmp_path, monkeypatch):
    batches, run = [], Network._run
    monkeypatch.setattr(Network, "_run", lambda self, batch: batches.append(len(batch)) or run(self, batch))
    features = {"kind": "pretrained", **tiny_network(tmp_path / "network")}
    for seed in 0, 1:
        config = {"dataset": {"path": textures}, "features": features, "splits": {"repeats": 3, "seed": seed}}
        gmmtex.run(config, out=tmp_path / str(seed))
    assert sum(batches) == len(list(textures.glob("*/*"))) > len(batches)


def test_a_batch_changes_no_description_and_the_edges_count(tmp_path):
    features, image = Pretrained(**tiny_network(tmp_path)), texture("grain", 0, (40, 160))
    marked, views = image.copy(), ["tokens-2", "class-token"]
    marked[:, :10] = 255
    together = list(features.describe_each([marked, image.T, image], views))
    for view in views:
        alone = features.describe(image, views)[view][0].points
        np.testing.assert_allclose(together[2][view][0].points, alone, atol=1e-3)
        assert not np.allclose(together[0][view][0].points, alone, atol=1e-2)


def test_blocks_are_the_weighted_gaussians_of_their_columns():
    rng = np.random.default_rng(0)
    points, weights = rng.normal(size=(50, 6)), rng.random(50)
    mixtures, _ = Blocks(size=3, prior=0.1).fit([points], [0], {}, [weights])
    np.testing.assert_allclose(mixtures.means[0].ravel(), np.average(points, 0, weights))
    expected = np.cov(points[:, 3:].T, aweights=weights, ddof=0) + 0.1 * np.eye(3)
    np.testing.assert_allclose(mixtures.covariances[0, 1], expected)


@pytest.mark.parametrize(
    ("kind", "accuracy", "is_suggested"),
    [("invariant", 0.6, 1), ("invariant", 0.95, 0), ("pretrained", 0.6, 0)],
)
def test_it_is_suggested_when_the_default_fares_badly(kind, accuracy, is_suggested):
    assert len(list(suggestions({"features": {"kind": kind}}, accuracy))) == is_suggested
