import numpy as np
import pytest
from scipy.special import softmax

from gmmtex.heads.calibration import FALSE_ALARMS, Calibration, Scores

probabilities, unfamiliar = Calibration.probabilities, Calibration.unfamiliar


def calibrated(decision, labels, novelty=None):
    scores = Scores(decision, np.zeros(len(decision)) if novelty is None else novelty)
    return Calibration.fit(scores, labels[: len(decision)]), scores


def test_recovers_the_probabilities_that_drew_the_labels():
    rng = np.random.default_rng(0)
    scores = rng.random((5000, 4))
    true = softmax(7 * scores, axis=1)
    calibration, held_out = calibrated(scores, rng.multinomial(1, true).argmax(axis=1))
    np.testing.assert_allclose(probabilities(calibration, held_out), true, atol=0.03)


def test_faultless_scores_leave_doubt_about_a_close_call():
    labels = np.arange(40) % 2
    calibration, held_out = calibrated(np.eye(2)[labels], labels)
    assert probabilities(calibration, held_out).max(axis=1).min() > 0.99
    assert probabilities(calibration, Scores(np.array([[0.55, 0.45]]), np.zeros(1))).max() < 0.8


def test_useless_scores_give_even_probabilities_in_their_own_order():
    labels = np.arange(40) % 2
    chances = probabilities(*calibrated(np.eye(2)[1 - labels], labels))
    np.testing.assert_allclose(chances, 0.5, atol=0.01)
    np.testing.assert_array_equal(chances.argmax(axis=1), 1 - labels)


def test_nothing_held_out():
    calibration, _ = calibrated(np.empty((0, 2)), np.arange(2))
    held_out = Scores(np.array([[0.1, 0.9]]), np.array([1e9]))
    assert 0.5 < probabilities(calibration, held_out)[0, 1] < 1
    assert not unfamiliar(calibration, held_out).any()


@pytest.mark.parametrize(("held", "least"), [(10, 0.005), (100, 0.04)])
def test_false_alarms_are_as_rare_as_promised(held, least):
    rng, labels = np.random.default_rng(0), np.arange(held) % 2
    new = Scores(np.zeros((1000, 2)), rng.normal(size=1000))
    trials = (calibrated(np.eye(2)[labels], labels, rng.normal(size=held))[0] for _ in range(100))
    assert least < np.mean([unfamiliar(calibration, new) for calibration in trials]) < 1.2 * FALSE_ALARMS


def test_a_rare_class_whose_images_lie_further_apart_has_its_own_threshold():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], [150, 5])
    new = Scores(np.tile([0, 1], (1000, 1)), rng.normal(4, 2, 1000))
    trials = (
        calibrated(np.eye(2)[labels], labels, rng.normal(4 * labels, 1 + labels))[0] for _ in range(100)
    )
    assert np.mean([unfamiliar(calibration, new) for calibration in trials]) < 0.15
