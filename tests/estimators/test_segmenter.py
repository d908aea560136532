import pickle
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from skimage import data
from sklearn.base import clone

from gmmtex import InputError, TextureClassifier, TextureSegmenter
from gmmtex.datasets.mosaics import TEXTURES, mosaic
from gmmtex.estimators import streaming
from gmmtex.estimators.model_file import FORMAT
from gmmtex.estimators.segment import model as segmentation
from tests.images.helpers import with_bar

FIRST, SECOND, UNSEEN = mosaic(0), mosaic(1), mosaic(3)


@pytest.fixture(scope="module")
def segmenter():
    return TextureSegmenter().fit([FIRST.image, SECOND.image], [FIRST.strokes, SECOND.strokes])


def test_strokes_give_whole_regions_with_their_borders(segmenter):
    own, unseen = segmenter.predict([FIRST.image, UNSEEN.image])
    assert np.mean(own == FIRST.truth) > 0.96
    assert np.mean(unseen == UNSEEN.truth) > 0.93
    assert segmenter.score([UNSEEN.image], [UNSEEN.truth]) == pytest.approx(np.mean(unseen == UNSEEN.truth))
    assert sum(cv2.connectedComponents(np.uint8(unseen == label))[0] - 1 for label in (1, 2, 3)) <= 5


def test_labels_probabilities_and_fractions_agree(segmenter):
    image = UNSEEN.image[:201, :133]
    [labels], [odds] = segmenter.predict([image]), segmenter.predict_proba([image])
    np.testing.assert_allclose(odds.sum(axis=2), np.ones(image.shape), atol=1e-4)
    np.testing.assert_array_equal(segmenter.classes_[odds.argmax(axis=2)], labels)
    np.testing.assert_allclose(segmenter.area_fractions([image]), [[np.mean(labels == c) for c in (1, 2, 3)]])


def test_examples_of_each_texture_are_enough():
    examples = [getattr(data, name)()[top : top + 128, :300] for name in TEXTURES for top in (0, 128)]
    labels = [np.full(example.shape, 1 + i // 2) for i, example in enumerate(examples)]
    assert TextureSegmenter().fit(examples, labels).score([UNSEEN.image], [UNSEEN.truth]) > 0.93


def speckled(seed):
    """A mosaic with bright particles of a few pixels."""
    image, truth, _ = mosaic(seed)
    particles = (
        cv2.dilate(np.uint8(np.random.default_rng(seed).random(image.shape) < 0.004), np.ones((2, 2))) > 0
    )
    return np.where(particles, np.uint8(250), image // 2 + 40), np.where(particles, 4, truth)


@pytest.mark.parametrize("share", [1, 0.05], ids=["masks", "dabs"])
def test_a_fine_phase_survives(share):
    (image, labels), (unseen, truth) = speckled(0), speckled(3)
    labels = labels * (np.random.default_rng(0).random(labels.shape) < share)
    [found] = TextureSegmenter().fit([image], [labels]).predict([unseen])
    assert np.sum((found == 4) & (truth == 4)) > 0.7 * np.sum((found == 4) | (truth == 4))


def test_strokes_of_one_pixel_keep_their_own_numbers():
    image = np.hstack([data.brick()[:128, :64], data.gravel()[:128, :64]])
    strokes = np.zeros(image.shape, int)
    strokes[11:117, 31], strokes[11:117, 95] = 700, 5
    [found] = TextureSegmenter().fit([image], [strokes]).predict([image])
    assert np.mean(found == np.repeat([700, 5], 64)) > 0.9


def test_the_texture_may_lie_in_one_band_of_many():
    def banded(image, seed):
        bands = np.random.default_rng(seed).integers(90, 160, (*image.shape, 5), np.uint8)
        bands[..., 3] = image
        return bands

    found = TextureSegmenter().fit([banded(FIRST.image, 0)], [FIRST.truth])
    assert found.score([banded(UNSEEN.image, 1)], [UNSEEN.truth]) > 0.85


def test_tiles_leave_no_seams(segmenter, monkeypatch):
    image = np.hstack([mosaic(seed).image[60:200] for seed in range(5)])
    [whole] = segmenter.predict_proba([image])
    monkeypatch.setattr(segmentation, "STEP", 384)
    [tiled] = segmenter.predict_proba([image])
    assert np.abs(tiled - whole).max() < 0.02


def test_pieces_that_are_not_kept_still_teach(monkeypatch):
    monkeypatch.setattr(segmentation, "KEPT_PIXELS", 1)
    halves = [FIRST.truth * (FIRST.truth < 3), SECOND.truth * (SECOND.truth > 1)]
    found, alone = (TextureSegmenter(n_jobs=n).fit([FIRST.image, SECOND.image], halves) for n in (2, 1))
    assert found.score([UNSEEN.image], [UNSEEN.truth]) > 0.85
    np.testing.assert_array_equal(found.predict_proba([UNSEEN.image]), alone.predict_proba([UNSEEN.image]))


def test_images_of_every_size_class_are_answered_in_order(segmenter, monkeypatch):
    images = [UNSEEN.image[:side, :side] for side in (40, 60, 41, 42, 61, 62, 63, 90, 91, 64)]
    expected = [segmenter.predict_proba([image])[0] for image in images]
    monkeypatch.setattr(streaming, "SMALL_PIXELS", 50**2)
    monkeypatch.setattr(streaming, "LARGE_PIXELS", 80**2)
    monkeypatch.setattr(segmentation, "MOST_SCORES", 0)
    for found, own in zip(segmenter.predict_proba(images), expected, strict=True):
        np.testing.assert_array_equal(found, own)


def test_marks_on_an_information_bar_teach_nothing(caplog):
    barred = with_bar(FIRST.image, 32)
    labels = np.pad(FIRST.truth, [(0, len(barred) - len(FIRST.truth)), (0, 0)])
    labels[-8:] = 9
    assert TextureSegmenter().fit([barred], [labels]).classes_.tolist() == [1, 2, 3]
    assert "All marks of 9" in caplog.text


def test_an_information_bar_is_no_class(segmenter):
    barred = with_bar(UNSEEN.image, 32)
    [found] = segmenter.predict([barred])
    assert found.shape == barred.shape[:2]
    assert not found[-8:].any()
    assert np.mean(found[:200] == UNSEEN.truth[:200]) > 0.9


def test_scaled_images_get_labels_at_their_own_size():
    image, truth, strokes = (part.repeat(2, axis=0).repeat(2, axis=1) for part in FIRST)
    found = TextureSegmenter({"dataset": {"scale": 0.5}}).fit([image], [strokes])
    assert np.mean(found.predict([image])[0] == truth) > 0.95


def test_files_copies_order_and_threads_change_nothing(segmenter, tmp_path):
    segmenter.save(tmp_path / "model")
    loaded = TextureSegmenter.load(tmp_path / "model")
    again = (
        clone(loaded).set_params(n_jobs=1).fit([SECOND.image, FIRST.image], [SECOND.strokes, FIRST.strokes])
    )
    for other in loaded, again, pickle.loads(pickle.dumps(segmenter)):
        np.testing.assert_array_equal(
            other.predict_proba([UNSEEN.image]), segmenter.predict_proba([UNSEEN.image])
        )
    with pytest.raises(InputError, match="task `segment`"):
        TextureClassifier.load(tmp_path / "model")


@pytest.mark.parametrize("version", range(2, FORMAT + 1))
def test_a_stored_segmenter_of_each_format_gives_the_answers_it_gave(version):
    stored = Path(__file__).parents[1] / "data/formats"
    [odds] = TextureSegmenter.load(stored / f"model-{version}-segment.gmmtex").predict_proba([UNSEEN.image])
    np.testing.assert_allclose(
        odds[::16, ::16], np.load(stored / f"model-{version}-segment-answers.npy"), atol=0.01
    )


@pytest.mark.parametrize(("gain", "offset"), [(4, 0), (16, 20_000)])
def test_another_bit_depth_or_offset_gives_the_same_regions(segmenter, gain, offset):
    first, second, unseen = (made.image.astype(np.uint16) * gain + offset for made in (FIRST, SECOND, UNSEEN))
    assert segmenter.score([unseen], [UNSEEN.truth]) > 0.9
    deep = TextureSegmenter().fit([first, second], [FIRST.strokes, SECOND.strokes])
    assert deep.score([UNSEEN.image], [UNSEEN.truth]) > 0.9


def test_a_whole_mask_that_counts_from_0_is_questioned(caplog):
    TextureSegmenter().fit([FIRST.image], [FIRST.truth - 1])
    assert "If 0 is a class, add 1" in caplog.text


def test_flat_tiny_and_colour_images_get_finite_answers(segmenter):
    tinted = np.dstack([UNSEEN.image, UNSEEN.image, UNSEEN.image // 2 + 60])
    for odds in segmenter.predict_proba([np.full((40, 40), 9, np.uint8), FIRST.image[:16, :17], tinted]):
        np.testing.assert_allclose(odds.sum(axis=2), 1, atol=1e-4)
    assert segmenter.score([tinted], [UNSEEN.truth]) > 0.85


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([FIRST.strokes[:-1]], r"y\[0\] has 256×255 pixels, but X\[0\] 256×256"),
        ([FIRST.strokes == 1], "only the class 1"),
        ([0 * FIRST.strokes], "mark nothing"),
        ([FIRST.strokes] * 2, "X has 1 image, but y has 2"),
        (FIRST.strokes, "y is one image"),
    ],
)
def test_unusable_labels_are_explained(labels, message):
    with pytest.raises(InputError, match=message):
        TextureSegmenter().fit([FIRST.image], labels)


def test_a_stack_is_answered_only_on_its_own(segmenter, tmp_path):
    pages = np.stack([FIRST.image[:64, :64], SECOND.image[:64, :64]])
    tifffile.imwrite(stack := tmp_path / "stack.tif", pages, photometric="minisblack")
    np.testing.assert_array_equal(segmenter.predict([stack]), segmenter.predict(pages))
    with pytest.raises(InputError, match=r"stack\.tif has 2 pages"):
        segmenter.predict([stack, pages[0]])


def test_a_model_stored_with_a_section_that_is_now_refused_opens(segmenter, tmp_path):
    model = segmenter.model_
    replace(model, config=replace(model.config, regions="quadrants")).write(tmp_path / "model")
    loaded = TextureSegmenter.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict([UNSEEN.image]), segmenter.predict([UNSEEN.image]))
    assert loaded.to_config().regions == "whole"
