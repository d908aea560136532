import numpy as np
import pytest
from scipy.special import logsumexp

from gmmtex import pairwise
from tests.measures import exact
from tests.measures.quadrature import densities
from tests.samples import random_mixtures


@pytest.mark.parametrize("dimension", [1, 2])
def test_it_agrees_with_quadrature(dimension):
    p, q = random_mixtures(0, 1, 3, dimension), random_mixtures(1, 1, 2, dimension)
    first, second = np.exp(densities(p, q)[:2])
    cosine = first @ second / np.linalg.norm(first) / np.linalg.norm(second)
    assert pairwise(p, q, measure="cauchy-schwarz").item() == pytest.approx(-np.log(cosine), rel=1e-9)


def test_real_pairs(reference_pairs):
    def log_overlap(p, q):
        return logsumexp(exact.table(exact.log_overlap, p, q), b=p.weights.T * q.weights)

    p, q = exact.worst_pair(reference_pairs)
    expected = (log_overlap(p, p) + log_overlap(q, q)) / 2 - log_overlap(p, q)
    assert pairwise(p, q, measure="cauchy-schwarz").item() == pytest.approx(expected, rel=1e-6)
