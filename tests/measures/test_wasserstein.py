import numpy as np
import ot
import pytest

from gmmtex import Mixtures, pairwise
from gmmtex.measures.wasserstein import NODE_WEIGHTS, NODES
from tests.measures import exact
from tests.samples import random_mixtures


@pytest.mark.parametrize("dimension", [1, 2, 5, 8, 15, 20])
def test_it_agrees_with_pot(dimension):
    a, b = random_mixtures(0, 2, 3, dimension), random_mixtures(1, 2, 4, dimension)
    for (i, j), value in np.ndenumerate(pairwise(a, b, measure="wasserstein")):
        sides = a.means[i], b.means[j], a.covariances[i], b.covariances[j], a.weights[i], b.weights[j]
        assert value**2 == pytest.approx(ot.gmm.gmm_ot_loss(*map(np.array, sides)), rel=1e-10)


def test_real_pairs(reference_pairs):
    p, q = exact.worst_pair(reference_pairs)
    costs = exact.table(exact.squared_wasserstein, p, q)
    expected = np.sqrt(ot.emd2(p.weights[0].copy(), q.weights[0].copy(), costs))
    assert pairwise(p, q, measure="wasserstein").item() == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("dimension", [3, 64])
@pytest.mark.parametrize("stretch", [1e-8, 1e-4, 1e-2, 1e6])
def test_a_stretched_copy_keeps_its_digits(stretch, dimension):
    p = random_mixtures(0, 1, 1, dimension)
    q = Mixtures(p.weights, p.means, p.covariances * (1 + stretch) ** 2)
    expected = stretch * np.sqrt(np.trace(p.covariances[0, 0]))
    assert pairwise(p, q, measure="wasserstein").item() == pytest.approx(expected, rel=1e-6)


def test_the_triangle_inequality_on_real_mixtures(reference_pairs):
    d = pairwise(reference_pairs[0], measure="wasserstein")
    assert (d <= (d[:, :, None] + d).min(axis=1) * (1 + 1e-9)).all()


def test_the_rule_for_square_roots_holds_over_its_whole_range():
    roots = np.logspace(-18, 0, 2000)
    terms = np.outer(roots**2, NODES)
    np.testing.assert_allclose(terms / (1 + terms) @ NODE_WEIGHTS, roots, rtol=0, atol=2e-13)
