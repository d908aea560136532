from functools import partial

import ot
import pytest

from gmmtex import pairwise
from tests.measures import exact
from tests.samples import random_mixtures

GROUNDS = {"lie-group": exact.lie_group, "product": exact.product}


def by_pot(formula, p, q, penalty):
    costs, weights = exact.table(formula, p, q), (p.weights[0].copy(), q.weights[0].copy())
    flows = ot.unbalanced.mm_unbalanced(*weights, costs, 1 / penalty, div="l2", numItermax=50_000)
    return (costs * flows).sum()


@pytest.mark.parametrize("dimension", [1, 4])
@pytest.mark.parametrize(
    ("options", "formula"),
    [({}, exact.lie_group), ({"ground": "product", "theta": 0.7}, partial(exact.product, theta=0.7))],
)
def test_it_agrees_with_unbalanced_transport(options, formula, dimension):
    p, q = random_mixtures(0, 1, 3, dimension), random_mixtures(1, 1, 2, dimension)
    value = pairwise(p, q, measure="sr-emd", penalty=0.05, **options).item()
    assert value == pytest.approx(by_pot(formula, p, q, 0.05), rel=1e-9)


@pytest.mark.parametrize("ground", GROUNDS)
def test_real_pairs(reference_pairs, ground):
    p, q = exact.worst_pair(reference_pairs)
    value = pairwise(p, q, measure="sr-emd", ground=ground).item()
    assert value > 0
    assert value == pytest.approx(by_pot(GROUNDS[ground], p, q, 1e-3), rel=1e-5)


def test_a_zero_between_distant_mixtures_draws_one_warning(caplog):
    a, b = random_mixtures(0, 3, 2, 2), random_mixtures(1, 300, 2, 2)
    pairwise(b, measure="sr-emd")
    assert "penalty" not in caplog.text
    assert not pairwise(a, b, measure="sr-emd", penalty=123.0, n_jobs=1).any()
    assert caplog.text.count("Lower measure.penalty") == 1
