import numpy as np
import pytest

from gmmtex import Mixtures
from gmmtex.measures.kl import MatchingKl, VariationalKl, WeightedAverageKl
from gmmtex.measures.log_euclidean import LogEuclidean
from gmmtex.measures.search import nearest_distances
from gmmtex.measures.spd import Spd
from gmmtex.measures.tiles import distance_matrix
from tests.measures.textures import texture_mixtures
from tests.samples import needs_data, random_mixtures

MEASURES = pytest.mark.parametrize(
    "measure",
    [
        Spd(order="sorted"),
        Spd(order="matched"),
        MatchingKl(),
        WeightedAverageKl(),
        VariationalKl(symmetric=True),
    ],
    ids=repr,
)


def assert_holds_the_nearest(found, full, k):
    radii = np.sort(full, axis=1)[:, :k].max(axis=1, keepdims=True)
    assert ((found == full) | ((found == np.inf) & (full > radii))).all()


def awkward_batches():
    plain, rng = random_mixtures(0, 120, 2, 3), np.random.default_rng(0)
    weights, means, covariances = plain.arrays().values()
    copies, scales = plain[np.arange(120) % 6], 10 ** rng.uniform(-30, 30, (40, 2, 3))
    return {
        "plain": plain,
        "copies": copies,
        "near copies": Mixtures(copies.weights, copies.means + 1e-9 * means, copies.covariances),
        # The bound is exact for commuting blocks, so only its allowance for rounding keeps it below.
        "commuting": Mixtures(
            0 * weights + 0.5, 0 * means, 2.0 ** rng.integers(4, size=(120, 2, 1, 3)) * np.eye(3)
        ),
        "a large offset": Mixtures(weights, means + 1e15, covariances),
        "distant clusters": Mixtures(
            weights, means + 10.0 ** (np.arange(120) % 4 * 3)[:, None, None], covariances
        ),
        "wild scales": Mixtures(
            weights[:40], means[:40], covariances[:40] * scales[..., None] * scales[:, :, None]
        ),
        "huge": Mixtures(weights, means * 1e150, covariances * 1e300),
    }


@MEASURES
@pytest.mark.parametrize("case", awkward_batches())
def test_finds_what_the_full_matrix_finds(case, measure):
    a = measure.embed(awkward_batches()[case], {})
    full, bound = distance_matrix(measure, a, n_jobs=1), measure.lower_bound(a)
    assert (bound.between(bound.sketch(a), bound.sketch(a)) <= full).all()
    assert_holds_the_nearest(nearest_distances(measure, a, k=3, n_jobs=1), full, 3)


@MEASURES
def test_skips_pairs_of_real_mixtures(reference_pairs, measure):
    a, b = (measure.embed(side, {}) for side in reference_pairs[:2])
    found, bound = nearest_distances(measure, a, b, k=1, n_jobs=2), measure.lower_bound(b)
    assert (bound.between(bound.sketch(a), bound.sketch(b)) <= measure.between(a, b)).all()
    assert_holds_the_nearest(found, distance_matrix(measure, a, b, n_jobs=1), 1)
    assert np.isinf(found).mean() > 0.5


def test_the_guarantee_holds_within_each_split_for_any_number_of_jobs():
    measure, rng = Spd(order="sorted"), np.random.default_rng(0)
    a = measure.embed(random_mixtures(0, 700, 3, 6), {})
    splits = [np.split(rng.permutation(700), [140]) for _ in range(5)] + [(np.array([3]), np.array([8, 9]))]
    found = nearest_distances(measure, a, k=5, splits=splits, n_jobs=1)
    np.testing.assert_array_equal(found, nearest_distances(measure, a, k=5, splits=splits, n_jobs=2))
    full = distance_matrix(measure, a, n_jobs=1)
    for split in splits:
        assert_holds_the_nearest(found[np.ix_(*split)], full[np.ix_(*split)], 5)
    assert np.isinf(found).mean() > 0.5


def test_a_measure_without_a_bound_gives_the_full_matrix():
    measure = LogEuclidean()
    a = measure.embed(random_mixtures(0, 50, 2, 2), {})
    np.testing.assert_array_equal(
        nearest_distances(measure, a, k=1, n_jobs=1), distance_matrix(measure, a, n_jobs=1)
    )


@pytest.mark.parametrize(
    "config",
    [pytest.param("kth", marks=needs_data("kth-tips")), pytest.param("uiuc", marks=needs_data("uiuc"))],
)
def test_all_pairs_of_the_papers_textures_are_finite_and_the_search_finds_the_nearest(config):
    measure = Spd(order="sorted")
    a = measure.embed(texture_mixtures(config), {})
    full = distance_matrix(measure, a, n_jobs=-1)
    assert np.isfinite(full).all()
    assert_holds_the_nearest(nearest_distances(measure, a, k=9, n_jobs=-1), full, 9)
