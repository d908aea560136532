import cv2
import numpy as np
import pytest
from skimage import data

from gmmtex import InputError, TextureSegmenter
from gmmtex.datasets.mosaics import mosaic
from gmmtex.features import dense_tokens
from gmmtex.features.dense import Dense
from gmmtex.features.network import Tokens
from gmmtex.runtime.weights import find_weights


def test_descriptors_move_with_the_image():
    whole, part = (Dense().describe(data.gravel()[:, left:], ["local"])["local"][0] for left in (0, 64))
    np.testing.assert_allclose(part.descriptors[:, 64:], whole.descriptors[:, 96:], atol=0.02)


@pytest.mark.parametrize("width", [40, 512, 645, 704, 1000, 1664])
def test_tokens_of_overlapping_windows_land_where_they_were_seen(width, monkeypatch):
    class StandIn:
        """Its tokens are unit vectors at an angle that the pixels give."""

        def tokens(self, images):
            angles = cv2.resize(images[0], (images[0].shape[1] // 14, 1))[0]
            return [Tokens([np.stack([np.cos(angles), np.sin(angles)], axis=1)[None]], angles)]

    monkeypatch.setattr(dense_tokens, "load_network", lambda *_: StandIn())
    ramp = np.tile(np.arange(width, dtype=np.float32) / 1000, (16, 1))
    [tokens] = dense_tokens.DenseTokens().describe(ramp, ["tokens"])["tokens"]
    angles = ramp[0, tokens.grid.columns]
    np.testing.assert_allclose(
        tokens.descriptors[0, 1:-1], np.c_[np.cos(angles), np.sin(angles)][1:-1], atol=1e-3
    )


def test_a_segmenter_with_a_network_is_stored_and_read(tmp_path):
    transformers = pytest.importorskip("transformers")
    pytest.importorskip("torch").manual_seed(0)
    sizes = {"hidden_size": 8, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 8}
    transformers.AutoModel.from_config(transformers.ViTConfig(**sizes)).save_pretrained(tmp_path / "net")
    image, truth, strokes = mosaic()
    config = {"features": {"kind": "dense-tokens", "network": str(tmp_path / "net")}}
    TextureSegmenter(config).fit([image], [strokes]).save(tmp_path / "model")
    assert TextureSegmenter.load(tmp_path / "model").score([image], [truth]) > 0.9
    transformers.AutoModel.from_config(transformers.ViTConfig(**sizes)).save_pretrained(tmp_path / "net")
    find_weights.cache_clear()
    with pytest.raises(InputError, match="weights have changed"):
        TextureSegmenter.load(tmp_path / "model")
    assert TextureSegmenter("pretrained").to_config().features.views[-1] == "tokens"
