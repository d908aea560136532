"""`dplm` and `npe`, against dense and naive versions of their definitions."""

import numpy as np
import ot
import pytest
from scipy.linalg import eigh, subspace_angles

from gmmtex import InputError, Mixtures, pairwise
from gmmtex.geometry.mean import riemannian_mean
from gmmtex.measures.dplm import Dplm
from gmmtex.measures.npe import Npe
from tests.measures import exact
from tests.samples import random_mixtures


def unit_matrices(mixtures):
    """Every component's P, with the constant coordinate first."""
    components = (exact.gaussian(mixtures[i], k) for i, k in np.ndindex(mixtures.weights.shape))
    return np.roll(np.array([exact.unit_matrix(c).tolist() for c in components], float), 1, axis=(1, 2))


def log_det_divergence(p, q):
    return np.log(np.linalg.det((p + q) / 2) / np.sqrt(np.linalg.det(p) * np.linalg.det(q)))


def vectors(matrices):
    rows, columns = np.tril_indices(matrices.shape[-1])
    return matrices[:, rows, columns] * np.where(rows == columns, 1, np.sqrt(2))


def dplm_costs(w, p, q):
    return np.sqrt(log_det_divergence((w.T @ p @ w)[:, None], w.T @ q @ w))


def npe_costs(a, p, q):
    return ot.dist(vectors(p) @ a, vectors(q) @ a, metric="euclidean")


@pytest.mark.parametrize(("measure", "costs"), [(Dplm(), dplm_costs), (Npe(), npe_costs)])
def test_it_is_transport_between_components_reduced_by_the_training_side(measure, costs):
    p, training = random_mixtures(0, 1, 2, 4), random_mixtures(1, 8, 3, 4)
    projection = measure.learn(training)["projection"]
    for row, value in enumerate(pairwise(p, training, measure=measure)[0]):
        table = costs(projection, unit_matrices(p), unit_matrices(training[row]))
        assert value == pytest.approx(
            ot.emd2(p.weights[0].copy(), training.weights[row].copy(), table), rel=1e-9
        )


def test_dplm_preserves_distances_to_local_means_better_than_any_of_many_projections():
    training = random_mixtures(0, 15, 2, 3)
    matrices = unit_matrices(training)
    members = matrices[log_det_divergence(matrices[:, None], matrices).argsort(axis=1)[:, 1:6]]
    means = riemannian_mean(members)[:, None]

    def loss(w):
        reduced = log_det_divergence(w.T @ members @ w, w.T @ means @ w)
        return np.abs(log_det_divergence(members, means) - reduced).sum()

    w = Dplm().learn(training)["projection"]
    np.testing.assert_allclose(w.T @ w, np.eye(2), atol=1e-12)
    shifts = np.random.default_rng(0).normal(size=(100, 4, 2))
    assert loss(w) < min(map(loss, [*shifts, *(w + 0.05 * shifts)]))


def test_npe_solves_the_generalised_eigenproblem():
    training = random_mixtures(0, 30, 1, 2)
    x, table = vectors(unit_matrices(training)), pairwise(training, measure="kl-wa", symmetric=True)
    errors = np.eye(30)
    for i, near in enumerate(table.argsort(axis=1)[:, 1:6]):
        gram = (x[near] - x[i]) @ (x[near] - x[i]).T
        weights = np.linalg.solve(gram + 1e-3 * np.trace(gram) * np.eye(5), np.ones(5))
        errors[i, near] = -weights / weights.sum()
    expected = eigh(x.T @ errors.T @ errors @ x, x.T @ x)[1][:, :3]
    assert subspace_angles(Npe().learn(training)["projection"], expected).max() < 1e-8


@pytest.mark.parametrize("measure", ["dplm", "npe"])
def test_impossible_requests_are_refused(measure):
    with pytest.raises(InputError, match=r"dimension: 7 .* Give [36] or less"):
        pairwise(random_mixtures(0, 4, 2, 2), measure=measure, dimension=7)
    with pytest.raises(InputError, match="2 or more training components"):
        pairwise(random_mixtures(0, 1, 1, 2), measure=measure)


@pytest.mark.parametrize("measure", ["dplm", "npe"])
def test_identical_training_components_still_give_a_measure(measure):
    training = Mixtures(np.full((4, 2), 0.5), np.zeros((4, 2, 3)), np.broadcast_to(np.eye(3), (4, 2, 3, 3)))
    assert (pairwise(random_mixtures(0, 3, 2, 3), training, measure=measure) > 0).all()


@pytest.mark.parametrize("measure", ["dplm", "npe"])
def test_an_empty_batch_has_no_rows_and_cannot_be_learned_from(measure):
    some = Mixtures(np.ones((3, 1)), np.arange(6.0).reshape(3, 1, 2), np.tile(np.eye(2), (3, 1, 1, 1)))
    assert pairwise(some[:0], some, measure=measure).shape == (0, 3)
    with pytest.raises(InputError, match="components, not 0"):
        pairwise(some, some[:0], measure=measure)
