import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from skimage import data
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from gmmtex import FlawDetector, InputError, TextureSegmenter
from gmmtex.datasets.flawed import flawed_set, with_flaw, write_flawed_set
from gmmtex.estimators.flaws import encoder as flaw_encoder
from gmmtex.estimators.flaws import model as flaw_model
from gmmtex.runtime.weights import find_weights

FLAWS = ["spot", "scratch", "patch"]
GRAVEL = np.pad(data.gravel(), 512, "reflect")


@pytest.fixture(scope="module")
def bricks():
    return flawed_set("brick", kinds=["good"] * 10 + FLAWS)


@pytest.fixture(scope="module")
def detector(bricks):
    return FlawDetector().fit(bricks[0])


def paper(seed, shape=(64, 64)):
    """Crops of real gravel, faded into a fine noise, so that there are as many as a test needs."""
    rng = np.random.default_rng(seed)
    y, x = rng.integers(512, size=2)
    return (110 + 0.1 * GRAVEL[y : y + shape[0], x : x + shape[1]] + rng.normal(0, 6, shape)).astype(np.uint8)


def test_flaws_in_a_real_texture_are_found_where_they_are(detector, bricks):
    _, tests, masks = bricks
    verdicts, heats = detector.predict(tests), detector.heat_maps(tests)
    assert (verdicts[-3:] == -1).all()
    assert (verdicts[:-3] == -1).sum() <= 1
    assert roc_auc_score(np.ravel(masks), np.ravel(heats)) > 0.97
    assert np.allclose(detector.score_samples(tests), [-heat.max() for heat in heats])


@pytest.mark.parametrize("texture", ["grass", "gravel"])
def test_a_smear_is_found_in_a_rough_texture(texture):
    good, tests, masks = flawed_set(texture, kinds=["good", "good", "smear", "smear"])
    assert roc_auc_score(np.ravel(masks), np.ravel(FlawDetector().fit(good).heat_maps(tests))) > 0.95


@pytest.mark.parametrize("turns", [0, 1])
def test_a_wide_faint_change_is_marked_although_good_parts_differ_more(turns):
    def ground(seed, roughened=0):
        """Each column has a roughness of its own, as after grinding."""
        rng = np.random.default_rng(seed)
        roughness = np.exp(3 * gaussian_filter1d(rng.normal(size=256), 12)) * (1 + roughened * patch)
        return np.rot90(120 + 6 * roughness * rng.normal(size=patch.shape), turns).astype(np.uint8)

    patch = np.pad(np.ones((64, 128), bool), ((96, 96), (64, 64)))
    good, tests = [ground(seed) for seed in range(8)], [ground(seed, 0.25) for seed in range(8, 12)]
    configs = ({"features": {"drift": drift}} for drift in (True, False))
    heats = (FlawDetector(config).fit(good).heat_maps(tests) for config in configs)
    found, without = (roc_auc_score(np.ravel([np.rot90(patch, turns)] * 4), np.ravel(own)) for own in heats)
    assert found > max(0.85, without + 0.15)


def test_drift_changes_no_threshold_or_mask(detector, bricks):
    good, tests, _ = bricks
    plain = FlawDetector({"features": {"drift": False}}).fit(good)
    assert plain.threshold_ == pytest.approx(detector.threshold_)
    masks = (np.array(own.heat_maps(tests)) > own.threshold_ for own in (detector, plain))
    assert np.mean(np.not_equal(*masks)) < 1e-4


def test_exposure_is_no_flaw(detector, bricks):
    good = np.array(bricks[1][:4])
    darker = list((0.7 * good).astype(np.uint8))
    assert np.allclose(detector.score_samples(darker), detector.score_samples(list(good)), atol=0.2)


def test_another_colour_is_a_flaw():
    brown, blue = (
        [(np.dstack([paper(i)] * 3) * tint).astype(np.uint8) for i in range(7)]
        for tint in ([1, 0.8, 0.6], [0.6, 0.8, 1])
    )
    assert FlawDetector().fit(brown[1:]).predict([brown[0], blue[0]]).tolist() == [1, -1]


def test_one_good_image_is_enough(caplog):
    detector = FlawDetector().fit([paper(0, (128, 128))])
    flawed, _ = with_flaw(paper(2, (128, 128)), "spot", np.random.default_rng(0))
    assert detector.predict([paper(1, (128, 128)), flawed]).tolist() == [1, -1]
    assert "that takes 19 separate specimens, not 1" in caplog.text


def test_flawed_training_images_are_named_and_do_no_harm():
    rng, good = np.random.default_rng(0), [paper(seed) for seed in range(12)]
    spotted = [with_flaw(paper(seed), "spot", rng)[0] for seed in range(12, 15)]
    clean, mixed = FlawDetector().fit(good), FlawDetector().fit(good + spotted[1:])
    assert set(mixed.model_.training.suspects) - set(clean.model_.training.suspects) == {"X[12]", "X[13]"}
    assert mixed.threshold_ == pytest.approx(clean.threshold_)
    assert mixed.predict(spotted[:1]) == -1


def test_false_alarms_come_at_the_rate_asked_for(monkeypatch, caplog):
    monkeypatch.setattr(flaw_model, "LEARNED_PICTURES", 40)  # the other 60 only set the threshold
    images = [paper(seed, (48, 48)) for seed in range(200)]
    detector = FlawDetector(false_alarm_rate=0.3, n_jobs=1).fit(images[:100])
    error = np.sqrt(0.3 * 0.7 * 2 / 100)
    assert np.mean(detector.predict(images[100:]) == -1) == pytest.approx(0.3, abs=2.5 * error)
    assert "Too few" not in caplog.text


def test_groups_count_as_one_specimen_each():
    detector = FlawDetector().fit([paper(seed) for seed in range(20)], groups=np.arange(20) // 4)
    assert detector.model_.training.n_groups == 5


def test_tiles_leave_no_seams_and_a_large_image_hides_no_small_flaw(monkeypatch):
    detector, large = FlawDetector().fit([paper(seed, (96, 96)) for seed in range(20)]), paper(20, (841, 903))
    assert detector.predict([large]) == 1
    large[446:449, 446:449] = 20  # where four tiles meet
    monkeypatch.setattr(flaw_encoder, "STEP", 1024)
    [whole] = detector.heat_maps([large])
    monkeypatch.setattr(flaw_encoder, "STEP", 64)
    [tiled] = detector.heat_maps([large])
    assert np.abs(tiled - whole).max() < 1e-3
    assert np.abs(np.argwhere(tiled > detector.threshold_) - 447).max() < 12


def test_what_is_left_out_has_no_heat(bricks):
    flawed = bricks[1][0].copy()
    flawed[:10, 20:40] = 0
    detector = FlawDetector({"dataset": {"crop": {"top": 16}}}).fit(bricks[0])
    [heat] = detector.heat_maps([flawed])
    assert heat.shape == flawed.shape
    assert not heat[:16].any()
    opacity = np.full(flawed.shape, 255, np.uint8)
    flawed[50:60, 50:60] = opacity[44:66, 44:66] = 0
    [heat] = detector.heat_maps([np.dstack([flawed] * 3 + [opacity])])
    assert not heat[46:64, 46:64].any()
    assert heat.max() < detector.threshold_


def test_a_band_or_a_glint_is_a_flaw_unless_good_images_have_it_too():
    good = [paper(seed, (96, 96)) for seed in range(9)]
    banded, deep = (
        [np.pad(image, ((0, 20), (0, 0))) for image in good],
        [image * np.uint16(16) for image in good],
    )
    assert FlawDetector().fit(good[1:]).predict([good[0], banded[0]]).tolist() == [1, -1]
    assert not FlawDetector().fit(banded[1:]).heat_maps(banded[:1])[0][96:].any()
    deep[0][30:50, 30:50] = 65535
    assert FlawDetector().fit(deep[1:]).predict(deep[:1]) == -1


def test_flat_and_tiny_images_give_finite_heat():
    flat = np.full((16, 19), 90, np.uint8)
    marked = flat.copy()
    marked[6:10, 6:10] = 140
    assert FlawDetector().fit([flat]).predict([flat, marked]).tolist() == [1, -1]


def test_neither_threads_nor_order_nor_a_file_change_the_result(detector, bricks, tmp_path):
    good, tests, _ = bricks
    detector.save(tmp_path / "model")
    loaded = FlawDetector.load(tmp_path / "model")
    for other in loaded, clone(loaded).set_params(n_jobs=1).fit(good[::-1]):
        assert np.array_equal(other.decision_function(tests[-4:]), detector.decision_function(tests[-4:]))
    with pytest.raises(InputError, match="task `flaws`"):
        TextureSegmenter.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"false_alarm_rate": 5}, "false_alarm_rate"), ({"config": {"features": "invariant"}}, "kind: octaves")],
)
def test_wrong_settings_are_named(bricks, settings, message):
    with pytest.raises(InputError, match=message):
        FlawDetector(**settings).fit(bricks[0])


def test_a_network_runs_once_on_an_image_and_its_weights_are_checked(cli, tmp_path, monkeypatch):
    transformers = pytest.importorskip("transformers")
    pytest.importorskip("torch").manual_seed(0)
    sizes = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}
    transformers.AutoModel.from_config(transformers.ViTConfig(**sizes)).save_pretrained(tmp_path / "net")
    write_flawed_set(tmp_path / "bricks")
    options = (
        "bricks",
        "--task",
        "flaws",
        "--config",
        "pretrained",
        "--set",
        f"features.network={tmp_path}/net",
    )
    cli("evaluate", *options)
    with monkeypatch.context() as patched:
        patched.delattr("gmmtex.features.octaves.token_planes")
        cli("train", *options, "--out", "model")
    tests = [tmp_path / "bricks/test" / name for name in ("good/0.png", "spot/4.png")]
    assert FlawDetector.load(tmp_path / "model").predict(tests).tolist() == [1, -1]
    transformers.AutoModel.from_config(transformers.ViTConfig(**sizes)).save_pretrained(tmp_path / "net")
    find_weights.cache_clear()
    assert "weights have changed" in cli("predict", "model", *tests, status=1).err
