import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from gmmtex.mixtures.kmeans import k_means
from tests.mixtures.points import clustered_points


@given(
    seed=st.integers(0, 2**32 - 1), count=st.integers(1, 200), size=st.integers(1, 9), k=st.integers(1, 11)
)
def test_labels_and_inertia_belong_to_the_nearest_centres(seed, count, size, k):
    (points,) = clustered_points(seed, 1, count, size, 3)
    centres, labels, inertia = k_means(points, k, seed)
    squares = cdist(points, centres, "sqeuclidean")
    np.testing.assert_array_equal(labels, squares.argmin(axis=1))
    np.testing.assert_allclose(inertia, squares.min(axis=1).sum())


def test_lloyds_iterations_are_scikit_learns():
    for seed, points in enumerate(clustered_points(0, 5, 700, 6, 4, gap=0.5)):
        theirs = KMeans(7, init=k_means(points, 7, seed, max_iterations=0).centres).fit(points)
        np.testing.assert_allclose(k_means(points, 7, seed).centres, theirs.cluster_centers_, atol=1e-10)


def test_the_start_finds_small_distant_clusters():
    points = np.random.default_rng(0).normal(size=(1003, 2))
    points[[5, 500, 1002]] += [[1e4, 0], [0, 1e4], [-1e4, 0]]
    for seed in range(20):
        assert sorted(np.bincount(k_means(points, 4, seed).labels)) == [1, 1, 1, 1000]


def test_the_first_centre_is_drawn_evenly():
    points = np.arange(20.0)[:, None]
    firsts = [int(k_means(points, 1, seed, max_iterations=0).centres[0, 0]) for seed in range(2000)]
    np.testing.assert_allclose(np.bincount(firsts), 100, atol=40)


def test_spare_centres_get_no_points():
    points = np.random.default_rng(0).normal(size=(9, 3))[np.arange(17) % 9]
    _, labels, inertia = k_means(points, 10, 0)
    assert inertia == 0
    assert set(labels) == set(range(9))
