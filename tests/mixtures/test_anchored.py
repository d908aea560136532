import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax

from gmmtex.mixtures.anchored import Anchored
from gmmtex.mixtures.batch import Mixtures
from gmmtex.mixtures.fits import fit_mixtures


def cloud(seed, count, dimension):
    mixing = np.eye(dimension) + 0.3 * np.random.default_rng(0).random((dimension, dimension))
    return 40 + 7 * np.random.default_rng(seed).gamma(2, size=(count, dimension)) @ mixing


def slow_fit(points, learned, prior):
    white, anchors = (points - learned["centre"]) @ learned["whitening"].T, learned["anchors"]
    shares, each = (
        softmax(-cdist(white, anchors, "sqeuclidean") / 2, axis=1) / len(white),
        prior / len(anchors),
    )
    for anchor, share in zip(anchors, shares.T, strict=True):
        offsets, mass = white - anchor, share.sum() + each
        mean = share @ offsets / mass
        second = ((offsets.T * share) @ offsets + each * np.eye(len(anchor))) / mass
        yield mass / (1 + prior), mean, second - np.outer(mean, mean)


@pytest.mark.parametrize(
    ("count", "dimension", "components"), [(1, 1, 1), (50, 2, 5), (785, 6, 3), (3000, 19, 8)]
)
def test_agrees_with_the_formula(count, dimension, components):
    fit, points = Anchored(components=components), cloud(2, count, dimension)
    learned = fit.learn(cloud(1, 2000, dimension), 0)
    found = fit.for_pairing().fit([points], [0], learned)[0].arrays().values()
    for ours, expected in zip(found, zip(*slow_fit(points, learned, fit.prior), strict=True), strict=True):
        np.testing.assert_allclose(ours[0], expected, atol=2e-3)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1, 1e9), (1e-30, 0)])
def test_mixtures_are_densities_of_the_data(scale, offset):
    points = cloud(0, 4000, 3)
    mixtures = fit_mixtures(
        [scale * points + offset, scale * (points + 9) + offset], 4, method="anchored", prior=1e-4
    )
    weights, means = mixtures.weights[0], (mixtures.means[0] - offset) / scale
    np.testing.assert_allclose(weights @ means, points.mean(axis=0), rtol=1e-3)
    within = np.tensordot(weights, mixtures.covariances[0], 1) / scale**2
    np.testing.assert_allclose(
        within + np.cov(means.T, aweights=weights, ddof=0), np.cov(points.T), rtol=0.01
    )


def test_whole_weights_are_repeated_points():
    fit, points, weights = Anchored(), cloud(0, 900, 4), np.arange(900) % 3
    learned = fit.learn(points, 0)
    weighted = fit.fit([points], [0], learned, [weights])[0]
    repeated = fit.fit([points.repeat(weights, axis=0)], [0], learned)[0]
    np.testing.assert_allclose(weighted.covariances, repeated.covariances, rtol=1e-3, atol=1e-3)


def test_the_sample_comes_out_white():
    sample = cloud(1, 2000, 4) * [1e-3, 1, 1, 1e4]
    learned = Anchored().learn(sample, 0)
    white = (sample - learned["centre"]) @ learned["whitening"].T
    np.testing.assert_allclose(white.T @ white / len(white), np.eye(4), atol=0.01)


def test_a_mixture_does_not_depend_on_its_batch():
    fit, sets = Anchored(), [cloud(seed, 100 * seed, 5) for seed in (1, 9, 20)]
    learned = fit.learn(sets[2], 0)
    together, alone = fit.fit(sets, [0] * 3, learned)[0], fit.fit(sets[1:2], [0], learned)[0]
    np.testing.assert_array_equal(together.covariances[1], alone.covariances[0])


SETS = {
    "constant": np.full((500, 3), 0.1),
    "zero": np.zeros((500, 3)),
    "line": np.linspace(0, 1, 500)[:, None] * [1, 2, 3],
    "two points": np.eye(3)[:2],
    "far away": cloud(0, 5000, 3) + 1e5,
    "ordinary": cloud(0, 500, 3),
}


@pytest.mark.parametrize("sample", SETS)
def test_degenerate_and_far_points_give_valid_mixtures(sample):
    fit = Anchored()
    mixtures, _ = fit.fit(list(SETS.values()), [0] * len(SETS), fit.learn(SETS[sample], 0))
    assert np.isfinite(Mixtures(**mixtures.arrays()).cholesky).all()
