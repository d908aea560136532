import numpy as np
import ot
import pytest
from scipy.optimize import lsq_linear

from gmmtex.measures.transport import transport_costs

SHAPES = [(1, 1), (1, 4), (4, 1), (2, 3), (5, 5), (9, 6), (16, 20)]


def problems(rows, columns, tied):
    """Costs and weights; tied ones make most pivots degenerate."""
    rng = np.random.default_rng([rows, columns])
    count = 3 if rows > 10 else 12
    costs = rng.exponential(size=(count, rows, count, columns))
    if tied:
        return np.floor(2 * costs), np.full((count, rows), 1 / rows), np.full((count, columns), 1 / columns)
    return costs, rng.dirichlet(np.ones(rows), count), rng.dirichlet(np.ones(columns), count)


def relaxed_cost(cost, supply, demand, penalty):
    """The same minimum by scipy: the residual is the point nearest to the weights with Aᵀr ≤ λc.

    That is a least-distance problem, which one non-negative least squares solves (Lawson and Hanson).
    """
    rows, columns = cost.shape
    marginals = np.vstack([np.kron(np.eye(rows), np.ones(columns)), np.kron(np.ones(rows), np.eye(columns))])
    excess = np.concatenate([supply, demand]) @ marginals - penalty * cost.ravel()
    system, goal = np.vstack([marginals, excess]), np.eye(rows + columns + 1)[-1]
    solution = lsq_linear(system, goal, (0, np.inf), method="bvls", tol=1e-14).x
    return cost.ravel() @ solution / (1 - excess @ solution)


def each_pair(solve, costs, supplies, demands, *more):
    return [
        [solve(np.array(costs[i, :, j]), supply, demand, *more) for j, demand in enumerate(demands)]
        for i, supply in enumerate(supplies)
    ]


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_exact_transport_agrees_with_pot(shape, tied):
    problem = problems(*shape, tied)
    expected = each_pair(lambda cost, supply, demand: ot.emd2(supply, demand, cost), *problem)
    np.testing.assert_allclose(transport_costs(*problem, 0.0), expected, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("penalty", [1e-3, 0.05, 1.0])
@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_relaxed_transport_agrees_with_least_squares(shape, tied, penalty):
    problem = problems(*shape, tied)
    expected = each_pair(relaxed_cost, *problem, penalty)
    np.testing.assert_allclose(transport_costs(*problem, penalty), expected, rtol=1e-8, atol=1e-10)


def test_relaxed_transport_tends_to_the_exact_one_and_to_nothing():
    costs, supplies, demands = problems(5, 4, tied=False)
    exact = transport_costs(costs, supplies, demands, 0.0)
    np.testing.assert_allclose(transport_costs(costs, supplies, demands, 1e-8), exact, rtol=1e-5)
    assert not transport_costs(costs + 2, supplies, demands, 1.0).any()


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_cost_that_is_not_finite_spoils_only_its_pair(bad):
    costs, supplies, demands = problems(3, 3, tied=False)
    costs[1, :, 2] = bad
    assert np.argwhere(np.isnan(transport_costs(costs, supplies, demands, 0.0))).tolist() == [[1, 2]]


@pytest.mark.parametrize("penalty", [0.0, 0.01])
def test_the_rule_against_cycling_finds_the_same_minimum(penalty):
    problem = (*problems(9, 6, tied=True), penalty)
    np.testing.assert_allclose(transport_costs(*problem, 0), transport_costs(*problem), atol=1e-12)


def test_huge_costs_that_carry_nothing_take_no_digits():
    costs, supplies, demands = problems(16, 20, tied=False)
    costs = np.where(costs > 1.5, 1e10, 1e-5 * costs)
    # POT's tolerance follows the largest cost, so it gets the same problem with those lowered.
    expected = each_pair(
        lambda cost, *weights: ot.emd2(*weights, np.minimum(cost, 0.01)), costs, supplies, demands
    )
    np.testing.assert_allclose(transport_costs(costs, supplies, demands, 0.0), expected, rtol=1e-9)
