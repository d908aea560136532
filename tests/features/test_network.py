import numpy as np
import pytest

from gmmtex.errors import InputError
from gmmtex.features.network import load_network
from gmmtex.runtime import weights

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

IMAGE = np.random.default_rng(0).uniform(0, 255, (64, 96, 3)).astype(np.float32)


def saved(folder, config):
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(config).eval()
    model.save_pretrained(folder)
    return model


def outputs_of(model, **options):
    pixels = (IMAGE / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.inference_mode():
        return model(
            torch.tensor(pixels).float().permute(2, 0, 1)[None], output_hidden_states=True, **options
        )


def test_a_transformer_gives_its_own_tokens_at_any_shape(tmp_path):
    sizes = {"hidden_size": 8, "num_hidden_layers": 4, "num_attention_heads": 2, "intermediate_size": 8}
    expected = outputs_of(saved(tmp_path, transformers.ViTConfig(**sizes)), interpolate_pos_encoding=True)
    tokens, grey, _ = load_network(str(tmp_path), [0.5, 1]).tokens([IMAGE, IMAGE[:30, :, 0], IMAGE[::-1]])
    np.testing.assert_allclose(tokens.maps[0].reshape(24, 8), expected.hidden_states[2][0, 1:], atol=1e-4)
    np.testing.assert_allclose(tokens.summary, expected.last_hidden_state[0, 0], atol=1e-4)
    assert (tokens.maps[1].shape, grey.maps[1].shape) == ((4, 6, 8), (2, 6, 8))

    shallow = load_network(str(tmp_path), [0.5])
    np.testing.assert_allclose(shallow.tokens([IMAGE])[0].maps[0], tokens.maps[0], atol=1e-4)
    assert shallow.tokens([np.zeros((100, 400))], side=64)[0].maps[0].shape == (2, 8, 8)


def test_a_convolutional_network_gives_its_stages_and_their_mean(tmp_path):
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[4, 8, 12, 16], depths=[1] * 4)
    expected = outputs_of(saved(tmp_path, config))
    (tokens,) = load_network(str(tmp_path), [0.5, 1]).tokens([IMAGE])
    np.testing.assert_allclose(tokens.maps[0], expected.hidden_states[2][0].permute(1, 2, 0), atol=1e-4)
    np.testing.assert_allclose(tokens.summary, expected.pooler_output.ravel(), atol=1e-4)


def test_what_cannot_be_loaded_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("GMMTEX_OFFLINE", "1")
    with pytest.raises(InputError, match="could not be downloaded"):
        load_network("nobody/nothing")
    transformers.ResNetConfig().save_pretrained(tmp_path)
    (tmp_path / "pytorch_model.bin").write_bytes(b"a pickle")
    with pytest.raises(InputError, match="safetensors"):
        load_network(str(tmp_path))
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="could not be loaded"):
        load_network(str(tmp_path))
    monkeypatch.setattr(weights, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"gmmtex\[pretrained\]"):
        load_network("somebody/something")
