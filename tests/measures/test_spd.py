from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyriemann.geometry.distance import pairwise_distance
from scipy.linalg import eigvalsh
from scipy.optimize import linear_sum_assignment

from gmmtex import InputError, Mixtures, pairwise
from gmmtex.geometry import embed
from gmmtex.measures.matching import least_totals
from tests.measures.exact_spd import exact_distance
from tests.samples import random_mixtures

ORDERS = ["sorted", "given", "matched"]
batches = st.builds(random_mixtures, st.integers(0, 999), st.just(7), st.integers(1, 4), st.integers(1, 9))


def scaled(mixtures, scales, shift=0):
    """The mixtures after x → scales·x + shift."""
    scales = np.broadcast_to(scales, mixtures.n_features)
    covariances = mixtures.covariances * scales[:, None] * scales
    return Mixtures(mixtures.weights, mixtures.means * scales + shift, covariances)


def relabelled(mixtures, labels):
    rows = np.arange(len(mixtures))[:, None]
    return Mixtures(*(array[rows, labels] for array in mixtures.arrays().values()))


def squeezed(mixtures, condition, rng):
    """The mixtures with covariances of the given condition number, turned at random."""
    turns = np.linalg.qr(rng.normal(size=mixtures.covariances.shape))[0]
    spectrum = np.geomspace(1, 1 / condition, mixtures.n_features)
    return Mixtures(mixtures.weights, mixtures.means, (turns * spectrum) @ turns.mT)


def test_reference_distances_in_both_directions(reference_pairs):
    a, b, distances = reference_pairs
    for first, second in (a, b), (b, a):
        np.testing.assert_allclose(pairwise(first, second, order="sorted").diagonal(), distances, rtol=1e-6)


@pytest.mark.parametrize("order", ORDERS)
def test_equal_mixtures_are_at_exactly_zero(reference_pairs, order):
    a = reference_pairs[0]
    assert not pairwise(a, Mixtures(**a.arrays()), order=order).diagonal().any()


@pytest.mark.parametrize(
    ("components", "dimension"), [(1, 1), (32, 2), (3, 3), (5, 15), (2, 33), (1, 64), (1, 130)]
)
def test_agrees_with_the_dense_formula_and_with_pyriemann(components, dimension):
    a, b = (random_mixtures(seed, 3, components, dimension) for seed in (0, 1))
    distances = pairwise(a, b, order="given")
    dense = [[np.linalg.norm(np.log(eigvalsh(q, p))) for q in embed(b)] for p in embed(a)]
    np.testing.assert_allclose(distances, dense, rtol=1e-8)
    np.testing.assert_allclose(distances, pairwise_distance(embed(a), embed(b), metric="riemann"), rtol=1e-8)


def wild(rng, digits):
    return 10 ** rng.uniform(-digits, digits, 4)


EXTREMES = {
    "both huge": lambda a, b, rng: (scaled(a, 1e100), scaled(b, 1e100)),
    "both tiny": lambda a, b, rng: (scaled(a, 1e-100), scaled(b, 1e-100)),
    "opposite scales": lambda a, b, rng: (scaled(a, 1e-50), scaled(b, 1e50)),
    "features in other units": lambda a, b, rng: (scaled(a, wild(rng, 6)), scaled(b, wild(rng, 6))),
    "features in wild units": lambda a, b, rng: (scaled(a, wild(rng, 50)), scaled(b, wild(rng, 50))),
    "just inside the fast path": lambda a, b, rng: (a, scaled(b, [1, 1, 1, 1e10])),
    "far means": lambda a, b, rng: (a, scaled(b, 1, 1e30)),
    "wild units and means": lambda a, b, rng: (
        scaled(a, wild(rng, 20)),
        scaled(b, wild(rng, 20), wild(rng, 40)),
    ),
    "a shared offset": lambda a, b, rng: (scaled(a, 1, 1e14), scaled(b, 1, 1e14)),
    "a vanishing weight": lambda a, b, rng: (a, Mixtures([[1e-300, 1]], b.means, b.covariances)),
    "point masses": lambda a, b, rng: [Mixtures(m.weights, m.means, m.covariances * 1e-100) for m in (a, b)],
    "condition 1e10": lambda a, b, rng: (squeezed(a, 1e10, rng), squeezed(b, 1e10, rng)),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("case", EXTREMES)
def test_extreme_inputs_against_mpmath(case, seed):
    a, b = (random_mixtures(2 * seed + side, 1, 2, 4) for side in (0, 1))
    p, q = EXTREMES[case](a, b, np.random.default_rng(seed))
    distance = pairwise(p, q, order="given")
    assert distance.item() == pytest.approx(exact_distance(p, q, digits=500), rel=1e-7)
    assert distance == pairwise(q, p, order="given")


@pytest.mark.parametrize("scale", [1e4, 1e9, 1e100])
def test_dimension_80_does_not_overflow(scale):
    a = random_mixtures(0, 1, 1, 80)
    a = Mixtures(a.weights, 0 * a.means, a.covariances)
    assert pairwise(a, scaled(a, scale)).item() == pytest.approx(np.sqrt(80) * 2 * np.log(scale), rel=1e-7)


@pytest.mark.parametrize("gap", [1e-2, 1e-3, 1e-5, 1e-9, 1e-13])
def test_nearly_equal_mixtures_keep_their_digits(gap):
    a, b = (random_mixtures(seed, 1, 2, 4) for seed in (0, 1))
    near = Mixtures(a.weights, a.means + gap * b.means, a.covariances + gap * b.covariances)
    assert pairwise(a, near).item() == pytest.approx(exact_distance(a, near, digits=60), rel=1e-9, abs=1e-14)


@pytest.mark.parametrize("order", ORDERS)
def test_a_distance_that_float64_cannot_reach_is_refused(order):
    narrow, far = (Mixtures([[1]], [[[mean]]], [[[[1e-300]]]]) for mean in (0, 1e300))
    with pytest.raises(InputError, match="between mixtures 0 and 1"):
        pairwise(Mixtures.concatenate([narrow, far]), order=order)


@pytest.mark.parametrize("epsilon", [1e-9, 1e-3, 10])
def test_epsilon_is_added_to_the_embedding(epsilon):
    rng = np.random.default_rng(0)
    p, q = (squeezed(scaled(random_mixtures(seed, 1, 2, 4), 1, 100), 1e8, rng) for seed in (0, 1))
    expected = exact_distance(p, q, digits=60, epsilon=epsilon)
    assert pairwise(p, q, order="given", epsilon=epsilon).item() == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("order", ORDERS)
@given(batches)
def test_is_a_metric(order, mixtures):
    distances = pairwise(mixtures, mixtures[:], order=order)
    np.testing.assert_array_equal(distances, distances.T)
    np.testing.assert_array_equal(distances, pairwise(mixtures, order=order))
    np.testing.assert_array_equal(distances == 0, np.eye(len(mixtures)))
    assert (distances[:, None] <= (distances[:, :, None] + distances) * (1 + 1e-9)).all()


@pytest.mark.parametrize("order", ["given", "matched"])
@given(batches)
def test_a_shared_affine_map_changes_nothing(order, mixtures):
    rng, n = np.random.default_rng(0), mixtures.n_features
    matrix, shift = rng.normal(size=(n, n)) + 3 * np.eye(n), 100 * rng.normal(size=n)
    moved = Mixtures(
        mixtures.weights, mixtures.means @ matrix.T + shift, matrix @ mixtures.covariances @ matrix.T
    )
    np.testing.assert_allclose(pairwise(moved, order=order), pairwise(mixtures, order=order), rtol=1e-9)


@pytest.mark.parametrize("order", ["sorted", "matched"])
@given(batches)
def test_relabelling_changes_nothing(order, mixtures):
    shuffled = relabelled(mixtures, np.random.default_rng(0).random(mixtures.weights.shape).argsort(axis=1))
    np.testing.assert_array_equal(pairwise(shuffled, mixtures, order=order), pairwise(mixtures, order=order))


@given(batches)
def test_matched_is_the_least_over_all_pairings(mixtures):
    pairings = permutations(range(mixtures.n_components))
    each = [pairwise(mixtures, relabelled(mixtures, list(labels)), order="given") for labels in pairings]
    np.testing.assert_allclose(pairwise(mixtures), np.min(each, axis=0), rtol=1e-14)


@pytest.mark.parametrize("size", [1, 2, 5, 32])
def test_assignments_agree_with_scipy_also_with_ties(size):
    rng = np.random.default_rng(size)
    costs = np.concatenate([rng.lognormal(0, 3, (50, size, size)), rng.integers(3, size=(50, size, size))])
    expected = [cost[linear_sum_assignment(cost)].sum() for cost in costs]
    np.testing.assert_allclose(least_totals(costs), expected, rtol=1e-13)


@pytest.mark.parametrize("order", ORDERS)
def test_a_value_does_not_depend_on_the_other_pairs(order):
    plain = random_mixtures(0, 4, 9, 3)
    mixtures = Mixtures.concatenate([plain, scaled(plain[:2], 1e6), scaled(plain[0], 1e100)])
    alone = [[pairwise(mixtures[i], mixtures[j], order=order).item() for j in range(7)] for i in range(7)]
    np.testing.assert_array_equal(pairwise(mixtures, order=order), alone)
