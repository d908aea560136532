"""The segmenter's array code, against slow and plain versions."""

import numpy as np
from scipy.ndimage import map_coordinates
from scipy.optimize import approx_fprime
from scipy.special import softmax
from scipy.stats import multivariate_normal

from gmmtex.heads.segment.perceptron import (
    BATCH,
    DECAY,
    HIDDEN,
    RATE,
    Perceptron,
    Sample,
    _descend,
    features_at,
)
from gmmtex.heads.segment.smoothing import _log_likelihoods, smoothed
from gmmtex.mixtures.anchored import Anchored
from gmmtex.mixtures.windows import window_mixtures
from gmmtex.planes import enlarged, highest

RNG = np.random.default_rng(0)


def noise(*shape):
    return RNG.standard_normal(shape, np.float32)


def test_enlarging_is_linear_interpolation_from_the_first_point():
    planes = noise(3, 5, 4)
    expected = [map_coordinates(plane, np.indices((19, 16)) / 4, order=1, mode="nearest") for plane in planes]
    np.testing.assert_allclose(enlarged(planes, (19, 16), 4), expected, atol=1e-5)
    np.testing.assert_array_equal(highest(planes), planes.argmax(axis=0))


def test_a_window_holds_the_anchored_moments_under_its_weights():
    planes, fit = noise(3, 33, 33), Anchored(components=4)
    points = planes.reshape(3, -1).T
    learned = fit.learn(points, 0)
    binomial = np.array([1, 4, 6, 4, 1]) / 16
    window = np.pad(np.convolve(binomial, np.kron(binomial, [1, 0])[:-1]), 10)
    sparse = np.pad(np.kron(binomial, [1, 0])[:-1], 12)
    mixture = window_mixtures(planes, learned)[2][:, 4, 4]
    np.testing.assert_allclose(mixture[:3], np.outer(window, window).ravel() @ points, atol=1e-5)
    np.testing.assert_allclose(
        mixture[3:] ** 2,
        fit.moments([points], learned, [np.outer(sparse, sparse).ravel()])[0, :, 0, 0],
        atol=1e-3,
    )


def test_a_map_of_scores_is_the_network_at_each_point():
    levels, shapes = (
        [noise(2, 13, 10), noise(130, 7, 5), noise(3, 4, 3)],
        [(8, 135), (8,), (4, 8), (4,), (4, 1)],
    )
    net = Perceptron(*(noise(*shape) for shape in shapes))
    X = features_at(levels, *2 * np.indices((13, 10)).reshape(2, -1))
    expected = np.maximum(X @ net.hidden.T + net.hidden_bias, 0) @ net.output.T + net.output_bias
    np.testing.assert_allclose(
        net.scores(levels)[:, :, :9], expected.T.reshape(4, 13, 10)[:, :, :9], atol=1e-3
    )


def test_features_are_interpolated_up_to_the_last_pixel():
    levels, pixels = [noise(2, 13, 10), noise(3, 7, 5)], np.indices((26, 20)).reshape(2, -1)
    expected = [
        map_coordinates(plane, pixels / stride, order=1, mode="nearest")
        for planes, stride in zip(levels, (2, 4), strict=True)
        for plane in planes
    ]
    np.testing.assert_allclose(features_at(levels, *pixels).T, expected, atol=1e-5)


def test_a_first_step_moves_each_weight_against_its_slope():
    X, detail, y = noise(BATCH, 3), noise(BATCH, 1), RNG.integers(4, size=BATCH).astype(np.uint8)
    W, V = np.zeros((3, HIDDEN, 4), np.float32), np.zeros((3, 4, HIDDEN + 2), np.float32)
    W[0], V[0] = 0.2 * noise(*W.shape[1:]), 0.2 * noise(*V.shape[1:])
    start, ones = np.append(W[0], V[0]).astype(float), np.ones(BATCH)

    def loss(weights):
        units = np.maximum(np.c_[2 * (X - 1), ones] @ weights[: W[0].size].reshape(HIDDEN, -1).T, 0)
        logits = np.c_[units, detail, ones] @ weights[W[0].size :].reshape(4, -1).T
        return -np.log(softmax(logits, axis=1)[np.arange(BATCH), y]).sum()

    slopes = approx_fprime(start, loss)
    _descend(W, V, X, np.float32([1] * 3), np.float32([2] * 3), detail, y, np.arange(BATCH)[None])
    np.testing.assert_allclose(10 * np.append(W[1], V[1]), slopes, atol=1e-3)
    expected = start * (1 - RATE * DECAY) - RATE * np.sign(slopes)
    np.testing.assert_allclose(np.append(W[0], V[0]), expected, atol=1e-4)


def test_the_perceptron_learns_what_no_line_separates():
    X = noise(2000, 2)
    y = (X[:, 0] * X[:, 1] > 0).astype(int)
    X = X * np.float32([1e3, 0.1]) + 5
    net = Perceptron.fit(Sample(X, noise(2000, 1), y), 2, 200, RNG)
    assert np.mean(net.scores([X.T[:, None]])[:, 0].argmax(axis=0) == y) > 0.95


def test_class_likelihoods_are_those_of_weighted_gaussians():
    fine, beliefs = noise(2, 60, 50), softmax(noise(2, 60, 50), axis=0)
    fine *= 1 + beliefs
    points, expected = fine.reshape(2, -1).T, []
    for weights in beliefs.reshape(2, -1) + 20 / len(points):
        covariance = np.cov(points.T, aweights=weights, bias=True)
        expected.append(multivariate_normal(np.average(points, 0, weights), covariance).logpdf(points))
    found = _log_likelihoods(fine, beliefs)
    np.testing.assert_allclose((found[0] - found[1]).ravel(), expected[0] - expected[1], atol=1e-3)


def test_a_border_moves_to_where_the_image_has_it():
    columns = np.broadcast_to(np.arange(96), (64, 96))
    fine = noise(3, 64, 96) * np.where(columns < 48, 1, 3).astype(np.float32)
    scores = 3 * np.stack([columns < 56, columns >= 56]).astype(np.float32)
    beliefs, stride = smoothed(scores, 2, fine, 3)
    assert np.mean(highest(enlarged(beliefs, columns.shape, stride // 2)) == (columns >= 48)) > 0.98
