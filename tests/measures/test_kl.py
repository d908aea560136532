import numpy as np
import pytest
from scipy.special import logsumexp

from gmmtex import Mixtures, pairwise
from tests.measures import exact
from tests.measures.quadrature import densities
from tests.samples import random_mixtures


def true_kl(p, q):
    first, second, cell = densities(p, q)
    return np.exp(first) @ (first - second) * cell


def definitions(p, q):
    (alpha,), (beta,), table = p.weights, q.weights, exact.table(exact.kl, p, q)
    own = logsumexp(-exact.table(exact.kl, p, p), b=alpha, axis=1)
    return {
        "kl-wa": alpha @ table @ beta,
        "kl-mb": alpha @ (table + np.log(alpha[:, None] / beta)).min(axis=1),
        "kl-variational": alpha @ (own - logsumexp(-table, b=beta, axis=1)),
    }


@pytest.mark.parametrize("dimension", [1, 3, 4, 9])
def test_the_approximations_follow_their_definitions(dimension):
    p, q = random_mixtures(0, 1, 3, dimension), random_mixtures(1, 1, 2, dimension)
    for measure, expected in definitions(p, q).items():
        assert pairwise(p, q, measure=measure).item() == pytest.approx(expected, rel=1e-12)


def test_the_approximations_on_real_pairs(reference_pairs):
    p, q = exact.worst_pair(reference_pairs)
    # Changing the last bit of a covariance moves KL by this share, through its smallest eigenvalue.
    tolerance = np.linalg.cond(q.cholesky).max() ** 2 * np.finfo(float).eps
    for measure, expected in definitions(p, q).items():
        assert pairwise(p, q, measure=measure).item() == pytest.approx(expected, rel=min(tolerance, 1e-4))


@pytest.mark.parametrize("dimension", [1, 2])
@pytest.mark.parametrize("measure", ["kl-wa", "kl-mb", "kl-variational"])
def test_each_is_exact_for_single_gaussians(measure, dimension):
    p, q = random_mixtures(0, 1, 1, dimension), random_mixtures(1, 1, 1, dimension)
    assert pairwise(p, q, measure=measure).item() == pytest.approx(true_kl(p, q), rel=1e-9)


@pytest.mark.parametrize("dimension", [1, 2])
def test_monte_carlo_tends_to_the_integral_which_the_weighted_average_bounds(dimension):
    p, q = random_mixtures(0, 1, 3, dimension), random_mixtures(1, 1, 2, dimension)
    expected = true_kl(p, q)
    estimates = [pairwise(p, q, measure="kl-mc", seed=seed).item() for seed in range(400)]
    assert np.mean(estimates) == pytest.approx(expected, abs=4 * np.std(estimates) / 20)
    assert pairwise(p, q, measure="kl-mc", samples=10**6).item() == pytest.approx(expected, rel=0.01)
    assert pairwise(p, q, measure="kl-wa").item() > expected


def test_monte_carlo_on_ill_conditioned_gaussians(reference_pairs):
    p, q = (Mixtures(np.ones((len(m), 1)), m.means[:, :1], m.covariances[:, :1]) for m in reference_pairs[:2])
    estimates = pairwise(p, q, measure="kl-mc", samples=20_000)
    np.testing.assert_allclose(estimates, pairwise(p, q, measure="kl-wa"), rtol=0.05)


@pytest.mark.parametrize("measure", ["kl-mc", "kl-wa", "kl-mb", "kl-variational"])
def test_symmetric_is_the_mean_of_both_directions(measure):
    a = random_mixtures(0, 4, 3, 2)
    directed = pairwise(a, measure=measure)
    assert not np.allclose(directed, directed.T)
    np.testing.assert_array_equal(pairwise(a, measure=measure, symmetric=True), (directed + directed.T) / 2)


def test_matching_can_be_negative_for_equal_mixtures():
    p = Mixtures([[0.1, 0.9]], [[[0.0], [0.1]]], np.ones((1, 2, 1, 1)))
    assert pairwise(p, measure="kl-mb").item() == pytest.approx(0.1 * (0.005 + np.log(1 / 9)))
