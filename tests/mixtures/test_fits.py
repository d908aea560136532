import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from skimage import data
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from gmmtex import InputError, Mixtures, fit_mixtures, pairwise
from gmmtex.features.sobel import SobelCovariance
from gmmtex.mixtures.em import Em
from gmmtex.mixtures.fits import FITS
from gmmtex.mixtures.kmeans import k_means
from tests.mixtures.points import clustered_points

STARTS = [{}, {"start": "ordered"}, {"method": "one-iteration"}]
ABSOLUTE = {"regularisation": 1e-6}
SEPARATE = ["em", "one-iteration"]


def plain_m_step(points, responsibilities, shrinkage=0.0):
    def covariance(weights):
        return np.atleast_2d(np.cov(points.T, aweights=weights, ddof=0))

    means = np.array([np.average(points, axis=0, weights=share) for share in responsibilities])
    blends = np.array(
        [(1 - shrinkage) * covariance(share) + shrinkage * covariance(None) for share in responsibilities]
    )
    return responsibilities.mean(axis=1), means, blends + 1e-6 * np.eye(points.shape[1])


def assert_parameters(mixtures, expected, tolerance):
    for found, wanted in zip(mixtures.arrays().values(), expected, strict=True):
        np.testing.assert_allclose(found[0], wanted, atol=tolerance * np.abs(wanted).max(), rtol=0)


def scikit_from_our_start(points, components, seed):
    weights, means, covariances = plain_m_step(
        points, np.eye(components)[:, k_means(points, components, seed).labels]
    )
    precisions = np.linalg.inv(covariances)
    start = {
        "weights_init": weights,
        "means_init": means,
        "precisions_init": (precisions + precisions.mT) / 2,
    }
    model = GaussianMixture(components, init_params="random", **start).fit(points)
    return model.weights_, model.means_, model.covariances_


@pytest.mark.parametrize("gap", [0.3, 3])
@pytest.mark.parametrize(
    ("count", "size", "components"),
    [(50, 1, 2), (333, 2, 3), (169, 15, 5), (100, 7, 1), (2500, 6, 32), (900, 64, 3)],
)
def test_em_agrees_with_scikit_learn_from_the_same_start(count, size, components, gap):
    (points,) = clustered_points(0, 1, count, size, components, gap=gap)
    mixtures, _ = Em(components=components, regularisation=1e-6).fit([points], [7], {})
    assert_parameters(mixtures, scikit_from_our_start(points, components, 7), 1e-8)


@pytest.mark.parametrize("texture", [data.brick, data.grass, data.gravel])
def test_em_agrees_with_scikit_learn_on_real_descriptors(texture):
    points = SobelCovariance().descriptors(texture()[:100, :100])
    assert_parameters(
        Em(regularisation=1e-6).fit([points], [0], {})[0], scikit_from_our_start(points, 5, 0), 1e-6
    )


def test_the_ordered_start_is_k_means_from_equal_groups():
    (points,) = clustered_points(0, 1, 200, 4, 3, gap=0.5)
    groups = points[points[:, 0].argsort()].reshape(5, 40, 4)
    labels = KMeans(5, init=groups.mean(axis=1)).fit_predict(points)
    for seed in 0, 1:
        mixtures = fit_mixtures(
            points[None], **ABSOLUTE, start="ordered", max_iterations=0, random_state=seed
        )
        assert_parameters(mixtures, plain_m_step(points, np.eye(5)[:, labels]), 1e-12)


def test_each_step_of_em_raises_the_likelihood():
    sets = clustered_points(0, 1, 500, 3, 4, gap=0.5)
    fits = (fit_mixtures(sets, 4, tolerance=0, max_iterations=steps) for steps in range(12))
    assert (np.diff([fit.to_sklearn()[0].score(sets[0]) for fit in fits]) > 0).all()


def test_em_with_shrinkage_ends_at_its_fixed_point():
    sets = clustered_points(0, 1, 300, 3, 3)
    mixtures = fit_mixtures(sets, 3, **ABSOLUTE, shrinkage=0.3, tolerance=1e-13, max_iterations=2000)
    responsibilities = mixtures.to_sklearn()[0].predict_proba(sets[0]).T
    assert_parameters(mixtures, plain_m_step(sets[0], responsibilities, 0.3), 1e-8)


@given(count=st.integers(50, 700), size=st.integers(1, 18), k=st.integers(1, 32), shrinkage=st.floats(0, 1))
def test_one_iteration_is_one_m_step_from_the_grid(count, size, k, shrinkage):
    points = np.random.default_rng(count).uniform(-3, 5, (count, size))
    spacing = np.ptp(points[:, 0]) / k
    centres = points[:, 0].min() + (np.arange(k) + 0.5) * spacing
    responsibilities = softmax(-0.5 * np.square((points[:, 0] - centres[:, None]) / spacing), axis=0)
    mixtures = fit_mixtures(points[None], k, **ABSOLUTE, method="one-iteration", shrinkage=shrinkage)
    assert_parameters(mixtures, plain_m_step(points, responsibilities, shrinkage), 1e-11)
    assert (np.diff(mixtures.means[0, :, 0]) > 0).all()


def degenerate_sets():
    rng = np.random.default_rng(0)
    cloud = rng.normal(size=(169, 15))
    stripes = np.tile(np.uint8([0, 0, 255, 255]), (100, 25))
    return {
        "zeros": np.zeros((169, 15)),
        "flat": np.full((169, 15), 0.1),
        "one point": cloud[:1],
        "fewer points than components": cloud[:3],
        "two points, repeated": np.repeat(cloud[:2], 500, axis=0),
        "two huge points, often repeated": np.repeat(1e9 * cloud[:2], 20_000, axis=0),
        "a line": np.outer(cloud[:, 0], cloud[0]),
        "a huge plane": 1e12 * cloud[:, :2] @ cloud[:2],
        "fewer points than dimensions, at the limit": 1e49 * cloud[:30],
        "tiny": 1e-200 * cloud,
        "far from the origin": 1e15 + cloud,
        "mixed scales": cloud[:40] * np.logspace(-12, 12, 15),
        "an outlier": np.vstack([cloud, np.full(15, 1e30)]),
        "flat first coordinate": cloud * (np.arange(15) > 0),
        "stripes": SobelCovariance().descriptors(stripes),
    }


@pytest.mark.parametrize("components", [1, 5, 32])
@pytest.mark.parametrize("options", [*STARTS, ABSOLUTE], ids=str)
@pytest.mark.parametrize("name", degenerate_sets())
def test_degenerate_points_give_valid_mixtures(name, options, components):
    points = degenerate_sets()[name]
    mixtures = Mixtures(**fit_mixtures(points[None], components, **options).arrays())
    slack = 1e-11 * np.abs(points).max(axis=0)
    assert mixtures.n_components == components
    assert (points.min(axis=0) - slack <= mixtures.means).all(), "no mean is made up"
    assert (mixtures.means <= points.max(axis=0) + slack).all(), "no mean is made up"


@given(seed=st.integers(0, 1000), rank=st.integers(1, 8), size=st.integers(2, 40), power=st.integers(3, 40))
def test_singular_fits_at_huge_scales_pass_lapack(seed, rank, size, power):
    rng = np.random.default_rng(seed)
    sets = 10.0**power * rng.normal(size=(40, 60, rank)) @ rng.normal(size=(40, rank, size))
    for method in SEPARATE:
        assert np.isfinite(
            np.linalg.cholesky(fit_mixtures(sets, method=method, **ABSOLUTE).covariances)
        ).all()


@pytest.mark.parametrize("method", SEPARATE)
def test_flat_and_striped_regions_have_finite_distances(method):
    sets = [degenerate_sets()[name] for name in ("zeros", "stripes", "a line")]
    assert np.isfinite(pairwise(fit_mixtures(sets, method=method))).all()


def test_empty_components_leave_the_density_as_it_is():
    points = np.repeat([[1.0, 2.0], [5.0, 3.0]], [300, 700], axis=0)
    few, many = (fit_mixtures(points[None], k, **ABSOLUTE).to_sklearn()[0] for k in (2, 5))
    np.testing.assert_allclose(sorted(few.weights_), [0.3, 0.7])
    np.testing.assert_allclose(many.score_samples(points + 1e-3), few.score_samples(points + 1e-3))


@pytest.mark.parametrize("method", SEPARATE)
def test_repairs_are_counted(method, caplog):
    sets = clustered_points(0, 4, 200, 3, 2)
    fit_mixtures(sets, 2, method=method, **ABSOLUTE)
    assert not caplog.records
    sets[1], sets[3] = 0.1, 1e12 * sets[3, :, :1]
    fit_mixtures(sets, 2, method=method, **ABSOLUTE)
    assert "2 of 4 fits" in caplog.text


@pytest.mark.parametrize("method", SEPARATE)
def test_a_mixture_does_not_depend_on_its_batch(method):
    sets = [clustered_points(count, 1, count, 5, 3)[0] for count in (400, 17, 2, 169)]
    fit = FITS[method](shrinkage=0.1)
    alone = Mixtures.concatenate([fit.fit([points], [seed], {})[0] for seed, points in enumerate(sets)])
    np.testing.assert_equal(fit.fit(sets, range(4), {})[0].arrays(), alone.arrays())


@pytest.mark.parametrize("method", FITS)
def test_jobs_change_nothing(method):
    sets = clustered_points(0, 250, 169, 15, 3)
    one, two = (fit_mixtures(sets, 3, method=method, n_jobs=jobs) for jobs in (1, 2))
    assert one.weights.shape == (250, 3)
    np.testing.assert_equal(one.arrays(), two.arrays())


@pytest.mark.parametrize("options", STARTS, ids=str)
@given(seed=st.integers(0, 1000), count=st.integers(40, 150), shrinkage=st.sampled_from([0, 0.2]))
def test_whole_weights_are_copies_and_zero_is_absence(options, seed, count, shrinkage):
    (points,) = clustered_points(seed, 1, count, 3, 3)
    copies = np.random.default_rng(seed).integers(0, 5, count)
    points[copies == 0] = 1e9
    weighted = fit_mixtures([points], 3, weights=[copies], shrinkage=shrinkage, **options)
    repeated = fit_mixtures([points.repeat(copies, axis=0)], 3, shrinkage=shrinkage, **options)
    assert_parameters(weighted, [array[0] for array in repeated.arrays().values()], 1e-7)


@pytest.mark.parametrize("options", STARTS, ids=str)
def test_only_the_ratios_of_weights_matter(options):
    sets, weights = clustered_points(0, 1, 200, 3, 3), np.random.default_rng(0).random((1, 200))
    large, small = (fit_mixtures(sets, 3, weights=unit * weights, **options) for unit in (7, 1e-30))
    assert_parameters(small, [array[0] for array in large.arrays().values()], 1e-9)
    mean = np.average(sets[0], axis=0, weights=weights[0])
    np.testing.assert_allclose(small.weights[0] @ small.means[0], mean)


def test_sets_may_differ_in_length_and_in_having_weights():
    long, short = (clustered_points(count, 1, count, 2, 2)[0] for count in (300, 41))
    mixed = fit_mixtures([long, short.tolist()], 2, weights=[np.arange(300) < 41, None])
    np.testing.assert_equal(mixed.arrays(), fit_mixtures(np.stack([long[:41], short]), 2).arrays())


@pytest.mark.parametrize("options", STARTS, ids=str)
@pytest.mark.parametrize("unit", [1e-40, 1e-6, 1e9])
@pytest.mark.parametrize("flat", [0, 1, 3])
def test_the_default_fit_does_not_depend_on_units(options, unit, flat):
    sets = clustered_points(0, 1, 300, 3, 2, gap=4)
    sets[..., 3 - flat :] = 0.5
    plain, scaled = (fit_mixtures(factor * sets, 2, **options) for factor in (1, unit))
    assert_parameters(scaled, (plain.weights[0], unit * plain.means[0], unit**2 * plain.covariances[0]), 1e-7)


def test_the_default_regularisation_leaves_narrow_coordinates_and_far_clusters_their_variance():
    points = np.random.default_rng(0).normal(size=(2000, 2)) * [1, 1e-7]
    points[:1000, 0] += 1e4
    variances = fit_mixtures([points], 2, start="ordered").covariances[0].diagonal(axis1=1, axis2=2)
    np.testing.assert_allclose(variances, [points[1000:].var(axis=0), points[:1000].var(axis=0)], rtol=1e-3)


def test_a_seed_of_ems_own_replaces_the_runs():
    sets = clustered_points(0, 3, 100, 2, 1)
    own = fit_mixtures(sets, seed=4, random_state=1)
    np.testing.assert_equal(own.arrays(), fit_mixtures(sets, random_state=4).arrays())


def test_the_seed_chooses_the_start():
    sets = clustered_points(0, 3, 100, 2, 1)
    first, other = (fit_mixtures(sets, random_state=seed) for seed in (0, 1))
    assert not np.allclose(first.means, other.means)
    np.testing.assert_equal(fit_mixtures(sets[:2]).arrays(), first[:2].arrays())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"points": np.ones((9, 2))}, r"points\[None\]"),
        ({"points": np.ones((2, 0, 2))}, "no empty axis"),
        ({"points": [[[1.0], [np.nan]]]}, r"points\[0\]\[1, 0\] is nan"),
        ({"points": [[[1.0], [-1e200]]]}, r"points\[0\]\[1, 0\] is -1e\+200"),
        ({"points": [np.ones((3, 2)), np.ones((4, 3))]}, r"points\[1\] has 3 coordinates"),
        ({"points": [[1.0, 2.0], [3.0, 4.0]]}, r"give \[points\]"),
        ({"points": []}, "no set"),
        ({"weights": np.ones(9)}, "one array for each set: 1, not 9"),
        ({"weights": [np.ones(8)]}, r"one weight per point, \(9,\)"),
        ({"weights": [np.arange(9) - 1]}, r"weights\[0\]\[0\] is -1"),
        ({"weights": [np.zeros(9)]}, "nothing to fit"),
        ({"n_components": 0}, "components"),
        ({"components": 3}, "n_components"),
        ({"method": "one_iteration"}, "Did you mean 'one-iteration'"),
        ({"shrinkge": 0.1}, "Did you mean 'shrinkage'"),
        ({"shrinkage": 2}, "shrinkage"),
        ({"random_state": -1}, "random_state is -1"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        fit_mixtures(**{"points": np.ones((1, 9, 2))} | arguments)
