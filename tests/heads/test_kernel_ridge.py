import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge as ScikitRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.class_weight import compute_sample_weight

from gmmtex.heads.evidence import kernel_weights
from gmmtex.heads.gallery import Plan, bounded_plan
from gmmtex.heads.kernel_ridge import KernelRidge
from gmmtex.heads.ridge import fit_ridge

REGIONS = 2


def views_of(labels, gaps, seed):
    """Points (views, images · regions, 4). In each view the classes lie its gap apart."""
    noise = np.random.default_rng(seed).normal(size=(len(gaps), len(labels) * REGIONS, 4))
    return noise + np.multiply.outer(gaps, np.eye(4)[labels.repeat(REGIONS)])


class Fitted:
    def __init__(self, points, labels, groups=None, metric=None, **settings):
        self.points, self.metric, self.head = points, metric, KernelRidge(**settings)
        self.gallery = np.arange(len(labels))
        plan = self.head.plan(labels, self.gallery if groups is None else groups, REGIONS)
        self.fitted = self.head.fit(self.views(points), labels, groups).fitted_
        self.gallery = plan.gallery

    def views(self, points):
        if not self.metric:
            return {str(v): own.reshape(-1, REGIONS, 4) for v, own in enumerate(points)}
        distances = cdist(points[0], self.points[0], self.metric)
        return {
            "0": distances.reshape(-1, REGIONS, distances.shape[1] // REGIONS, REGIONS)[:, :, self.gallery]
        }

    def judge(self, points):
        return self.head.scores(self.fitted.state, self.views(points))

    def accuracy(self, labels, gaps):
        return np.mean(self.judge(views_of(labels, gaps, 99)).decision.argmax(axis=1) == labels)


LABELS = np.arange(60) % 3


def test_fit_and_held_out_values_agree_with_refitting_in_scikit_learn():
    labels, groups, everything = np.arange(30) % 5 % 3, np.arange(30) % 8, np.arange(30)
    x, y = np.random.default_rng(0).normal(size=(60, 3)), np.eye(3)[labels.repeat(2)] - 1 / 3
    plan, weights = (
        Plan(everything, everything, everything),
        compute_sample_weight("balanced", labels).repeat(2),
    )
    model = fit_ridge(rbf_kernel(x, gamma=0.1), None, labels, groups, plan, 0.1)
    peer = ScikitRidge(alpha=0.1, kernel="rbf", gamma=0.1)
    np.testing.assert_allclose(model.coefficients, peer.fit(x, y, weights).dual_coef_, atol=1e-9)
    for group in np.unique(groups):
        out = groups.repeat(2) == group
        expected = peer.fit(x[~out], y[~out], weights[~out]).predict(x[out]).reshape(-1, 2, 3).mean(axis=1)
        np.testing.assert_allclose(model.held_values[groups == group], expected, atol=1e-9)


def test_low_rank_solves_its_normal_equations_alike_on_any_threads(monkeypatch):
    monkeypatch.setattr("gmmtex.heads.ridge.STRIP", 5)
    labels, plan = np.arange(2500) % 2, Plan(np.arange(2500), np.arange(12), np.arange(2000, 2500))
    x, y = np.random.default_rng(0).normal(size=(2500, 8)), np.eye(2)[labels] - 0.5
    kernel = rbf_kernel(x, x[plan.gallery], gamma=0.06)
    model, shared = (
        fit_ridge(kernel[plan.gallery], kernel.__getitem__, labels, plan.rows, plan, 0.5, jobs)
        for jobs in (1, 3)
    )
    np.testing.assert_equal(model, shared)
    without, final = (
        np.linalg.solve(k.T @ k + 0.005 * np.eye(12), k.T @ y[: len(k)]) for k in (kernel[:2000], kernel)
    )
    np.testing.assert_allclose(model.coefficients, final, atol=1e-7)
    np.testing.assert_allclose(model.held_values, kernel[plan.held] @ without, atol=1e-7)


def test_the_weights_of_kernels_are_those_that_drew_the_targets():
    rng = np.random.default_rng(0)
    kernels = np.stack([rbf_kernel(rng.normal(size=(60, 3))) for _ in range(3)])
    covariance = 0.7 * kernels[0] + 0.3 * kernels[2] + 0.1 * np.eye(60)
    targets = rng.multivariate_normal(np.zeros(60), covariance, 300).T
    weights, noise = kernel_weights(kernels, targets, 1e-3)
    np.testing.assert_allclose([*weights, noise], [0.7, 0, 0.3, 0.1], atol=0.03)


def test_a_view_that_only_tells_specimens_apart_is_dropped():
    groups = np.arange(60) % 15
    points = views_of(LABELS, [0, 0, 3], 0)
    points[1] = views_of(LABELS[:15], [0], 1)[0, groups.repeat(REGIONS)] + 0.01 * points[1]
    assert list(Fitted(points, LABELS, groups).head.view_weights_) == ["0", "2"]


def test_many_images_keep_a_bounded_gallery_and_their_accuracy():
    labels, gaps = np.arange(3000) % 3, [0, 4]
    fitted = Fitted(views_of(labels, gaps, 0), labels, gallery=100)
    assert len(fitted.gallery) * REGIONS == 100
    assert fitted.accuracy(LABELS, gaps) == 1


def test_held_groups_stay_out_of_a_bounded_gallery_and_rare_classes_stay_in():
    labels, groups = np.repeat([0, 1, 2], [400, 40, 1]), np.arange(441) // 5
    gallery, held = bounded_plan(labels, groups, 21)[1:]
    assert np.bincount(labels[gallery]).tolist() == [10, 10, 1]
    assert len(held) >= 80
    assert np.array_equal(held, np.flatnonzero(np.isin(groups, groups[held])))
    assert not np.isin(gallery, held).any()


def test_every_class_is_held_out_when_groups_are_few():
    labels, groups = np.repeat([0, 1], 300), np.arange(600) // 150
    assert np.bincount(labels[bounded_plan(labels, groups, 585).held]).tolist() == [150, 150]


@pytest.mark.parametrize(("gaps", "kept"), [([5, 0, 0], [0]), ([0, 0, 5], [0, 2]), ([9, 9, 0], [0])])
def test_only_views_that_earn_something_are_kept(gaps, kept):
    fitted = Fitted(views_of(LABELS, gaps, 0), LABELS)
    assert list(map(int, fitted.head.view_weights_)) == kept
    assert fitted.accuracy(LABELS, gaps) == 1


def test_a_view_far_out_of_its_range_falls_silent():
    gaps = [2, 5]
    fitted, test = Fitted(views_of(LABELS, gaps, 0), LABELS), views_of(LABELS, gaps, 1)
    far, unreachable = (fitted.judge(test + np.array([[[0] * 4], [[shift, 0, 0, 0]]])) for shift in (16, 1e6))
    assert list(map(int, fitted.head.view_weights_)) == [0, 1]
    np.testing.assert_allclose(far.decision, unreachable.decision, atol=1e-12)
    assert np.mean(far.decision.argmax(axis=1) == LABELS) > 0.8


@pytest.mark.parametrize("gallery", [40, 4096])
def test_renaming_classes_changes_nothing(gallery):
    points, names = views_of(LABELS, [1, 2], 0), np.array([2, 0, 1])
    before, after = (Fitted(points, y, gallery=gallery).judge(points + 0.3) for y in (LABELS, names[LABELS]))
    np.testing.assert_allclose(after.decision[:, names], before.decision, atol=1e-4)


def test_copies_in_one_group_do_not_flatter_the_held_out_accuracy():
    points = np.tile(views_of(LABELS, [0], 0), (1, 2, 1))
    held_out = Fitted(points, np.tile(LABELS, 2), np.tile(np.arange(60), 2)).fitted
    assert np.mean(held_out.held_predictions == np.tile(LABELS, 2)) < 0.55


def test_one_image_per_class():
    fitted = Fitted(views_of(LABELS[:3], [9, 9], 0), LABELS[:3])
    assert not len(fitted.fitted.held)
    assert fitted.accuracy(LABELS, [9, 9]) == 1


def test_a_small_class_is_not_swamped():
    labels = np.repeat([0, 1, 2], [100, 100, 2])
    assert Fitted(views_of(labels, [4], 0), labels).accuracy(np.full(50, 2), [4]) > 0.9


@pytest.mark.parametrize("gallery", [60, 4096])
@pytest.mark.parametrize("metric", ["cityblock", "chebyshev", "sqeuclidean"])
def test_distances_that_are_not_euclidean(metric, gallery):
    assert (
        Fitted(views_of(LABELS, [5], 0), LABELS, metric=metric, gallery=gallery).accuracy(LABELS, [5]) > 0.95
    )


@pytest.mark.parametrize("gallery", [40, 4096])
def test_a_divergence_with_huge_values(gallery):
    def divergence(a, b):
        return np.expm1(np.where(a > b, 2 * (a - b), b - a)).sum()

    assert (
        Fitted(views_of(LABELS, [5], 0), LABELS, metric=divergence, gallery=gallery).accuracy(LABELS, [5])
        > 0.9
    )


@pytest.mark.parametrize("gallery", [40, 4096])
def test_identical_images_give_even_scores(gallery):
    points = np.zeros((2, 120, 4))
    assert np.ptp(Fitted(points, LABELS, gallery=gallery).judge(points).decision) < 0.05


def test_a_new_class_is_stranger():
    fitted = Fitted(views_of(LABELS, [7], 0), LABELS)
    known, new = (fitted.judge(views_of(y, [7], 1)).novelty for y in (LABELS, np.full(20, 3)))
    assert np.median(new) > known.max()
