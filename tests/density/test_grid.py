import pickle
import re
import tracemalloc
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

from gmmtex import GridMixture, InputError, ipe

NORMAL = stats.norm()
BELL = NORMAL.rvs(2000, random_state=0)
EVERYWHERE = (-np.inf, np.inf)


def cloud(dimension, count=300):
    return np.random.default_rng(dimension).normal(size=(count, dimension)) * [1, 10, 0.1][:dimension] + 5


def dense_units(points, data, n_units, width):
    """φᵢ(x) for every point and unit, straight from the definition."""
    low, spacing = data.min(axis=0), np.ptp(data, axis=0) / n_units
    axes = [
        stats.norm.pdf(x[:, None], a + (np.arange(n_units) + 0.5) * r, width * r)
        for x, a, r in zip(points.T, low, spacing, strict=True)
    ]
    return reduce(lambda a, b: (a[:, :, None] * b[:, None]).reshape(len(points), -1), axes)


@pytest.mark.parametrize(("dimension", "n_units"), [(1, 200), (1, 1), (2, 30), (3, 17)])
@pytest.mark.parametrize("width", [0.2, 0.5, 3])
@pytest.mark.parametrize("update", ["em", "pooled"])
def test_weights_and_density_follow_the_formulas(dimension, n_units, width, update):
    points = cloud(dimension)
    model = GridMixture(n_units, width=width, update=update).fit(points)
    units = dense_units(points, points, n_units, width)
    gifts = units / units.sum(axis=1, keepdims=True) if update == "em" else units
    weights = gifts.sum(axis=0) / gifts.sum()
    np.testing.assert_allclose(model.weights_.ravel(), weights, atol=1e-10)
    np.testing.assert_allclose(model.score_samples(points), np.log(units @ weights), atol=1e-6)


@pytest.mark.parametrize("dimension", [1, 2])
def test_further_passes_are_em_steps_and_raise_the_likelihood(dimension):
    points = cloud(dimension)
    units, weights, scores = dense_units(points, points, 25, 2), np.ones(25**dimension), []
    for n_iter in range(1, 5):
        weights = weights * (units / (units @ weights)[:, None]).mean(axis=0)
        model = GridMixture(25, width=2, n_iter=n_iter).fit(points)
        np.testing.assert_allclose(model.weights_.ravel(), weights, atol=1e-9)
        scores.append(model.score(points))
    assert np.all(np.diff(scores) > 0)


def test_mid_side_feeds_the_two_nearest_units():
    model = GridMixture(5, width=1, bounds=(0, 5), update="mid-side").fit([0.1, 2.2, 2.9])
    mid, side = NORMAL.cdf(0.5) - NORMAL.cdf(-0.5), NORMAL.cdf(1) - NORMAL.cdf(0.5)
    expected = np.array([mid, side, 2 * mid, side, 0])
    np.testing.assert_allclose(model.weights_, expected / expected.sum())


def test_a_spike_at_the_end_of_the_grid_keeps_its_mass():
    model = GridMixture().fit(np.r_[np.zeros(2000), 1 + np.abs(BELL)])
    assert model.interval_probability(-0.5, 0.5) == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_batches_give_the_result_of_one_fit(dimension):
    points = cloud(dimension)
    whole, stream = (GridMixture(15, width=1.5, bounds=(3, 8)) for _ in range(2))
    for batch in np.array_split(points[np.argsort(points[:, 0])], 7):
        stream = pickle.loads(pickle.dumps(stream.partial_fit(batch)))
    np.testing.assert_allclose(stream.score_samples(points), whole.fit(points).score_samples(points))
    assert stream.n_samples_seen_ == 300
    assert stream.outside_weight_ == pytest.approx(np.mean(np.any((points < 3) | (points > 8), axis=1)))


def test_a_tiny_first_batch_does_not_fix_the_width():
    stream = GridMixture(bounds=(-4, 4)).partial_fit(BELL[:5]).partial_fit(BELL[5:])
    assert stream.width_ == GridMixture(bounds=(-4, 4)).fit(BELL).width_


@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_density_probabilities_and_samples_agree(dimension):
    points = np.random.default_rng(0).normal(size=(500, dimension)) * [1, 2, 0.5][:dimension]
    model = GridMixture(10, width=1, bounds=(-2, 3)).fit(points)
    low, high = np.full(dimension, -2.6), np.array([0.5, 1.5, 0.1])[:dimension]
    steps = low[:, None] + (np.arange(40) + 0.5) / 40 * (high - low)[:, None]
    mesh = np.stack(np.meshgrid(*steps), axis=-1).reshape(-1, dimension)
    probability = model.interval_probability(low, high)
    assert probability == pytest.approx(np.exp(model.score_samples(mesh)).mean() * np.prod(high - low), 2e-3)
    assert model.cell_probabilities(np.c_[low, high]).item() == pytest.approx(probability)
    draws = model.sample(100_000, random_state=0)
    assert ipe(model, draws, bounds=[(-3, 3)] * dimension, n_intervals=3) < 0.03
    assert np.array_equal(draws, model.sample(100_000, random_state=0))


def test_interval_ends_broadcast():
    ends = np.linspace(-2, 2, 600).reshape(2, 300)
    cdf = GridMixture().fit(BELL).interval_probability(-np.inf, ends)
    np.testing.assert_allclose(cdf, NORMAL.cdf(ends), atol=0.03)


def test_the_width_suits_each_axis_and_shrinks_with_more_samples():
    rng = np.random.default_rng(0)
    comb = rng.integers(6, size=2000) + rng.normal(0, 0.05, 2000)
    smooth, sharp = GridMixture().fit(np.c_[BELL, comb]).width_
    assert smooth > 4 * sharp
    for count in (500, 100_000):
        sigmas = [GridMixture().fit(rng.normal(size=count)).sigma_[0] for _ in range(9)]
        # For normal data the best kernel bandwidth is 1.06·m^(−1/5), and the fit smooths twice.
        assert np.median(sigmas) == pytest.approx(1.06 * count**-0.2 / np.sqrt(2), rel=0.25)


@pytest.mark.parametrize(
    ("data", "share"),
    [
        (np.r_[BELL, 1e9], 1),
        (np.r_[BELL, 1.7e308, -1.7e308, 1e30], 1),
        (np.r_[BELL, np.full(2000, -9999)], 0.5),
        (np.round(BELL * 2) / 2, 1),
        (np.repeat(BELL, 5), 1),
        (BELL.astype(np.float16), 1),
        (BELL.tolist(), 1),
    ],
    ids=["outlier", "largest floats", "missing code", "rounded", "copied", "float16", "list"],
)
def test_awkward_data_leaves_the_bulk_right(data, share):
    x = np.linspace(-3, 3, 601)
    density = np.exp(GridMixture().fit(data).score_samples(x)) / share
    assert np.trapezoid(np.abs(density - NORMAL.pdf(x)), x) < 0.08


def test_timestamps_give_the_same_density_as_small_numbers():
    stamps = 1_700_000_000 * 10**9 + (BELL * 1e9).astype(np.int64)
    scores = GridMixture().fit(stamps).score_samples(stamps) + np.log(1e9)
    np.testing.assert_allclose(scores, GridMixture().fit(BELL).score_samples(BELL), atol=1e-4)


@pytest.mark.parametrize("truth", [stats.cauchy(), stats.lognorm(2), stats.pareto(1.2)])
def test_heavy_tails_lose_little_likelihood(truth):
    fresh = truth.rvs(5000, random_state=1)
    assert GridMixture().fit(truth.rvs(5000, random_state=0)).score(fresh) > truth.logpdf(fresh).mean() - 0.15


@given(
    st.lists(st.floats(-1e300, 1e300, allow_subnormal=False), min_size=1, max_size=12),
    st.integers(1, 3),
    st.integers(1, 4),
    st.sampled_from(["em", "pooled", "mid-side"]),
)
def test_any_finite_data_gives_a_valid_density(values, dimension, copies, update):
    points = np.resize(values, (len(values) * copies, dimension))
    model = GridMixture(9, update=update, n_iter=2).fit(points)
    assert model.cell_probabilities([EVERYWHERE] * dimension).item() == pytest.approx(1)
    assert np.isfinite(model.score_samples(np.vstack([points, np.full(dimension, -1.7e308)]))).all()


@pytest.mark.parametrize("value", [0, 3.5, -1.7e9])
def test_constant_data_gives_a_spike(value):
    margin = 1e-5 * (abs(value) or 1)
    assert GridMixture().fit([value] * 9).interval_probability(value - margin, value + margin) > 0.999


def test_bounds_narrower_than_the_rounding_step_are_harmless():
    model = GridMixture(bounds=(0, 1e-12)).fit(np.round(BELL))
    assert model.interval_probability(*EVERYWHERE) == pytest.approx(1)


def test_scores_fall_with_distance_from_the_data():
    assert np.all(np.diff(GridMixture().fit(BELL).score_samples([0, 3, 10, 1e3, 1e9, 1e50])) < 0)


def test_a_grid_that_cannot_suit_the_data_draws_a_warning(caplog):
    GridMixture().fit(BELL)
    assert not caplog.text
    GridMixture().fit(np.r_[BELL, BELL + 1e4])
    assert "within one grid spacing" in caplog.text
    model = GridMixture(bounds=(10, 11), n_iter=2).fit(BELL)
    assert "100% of the samples lie beyond" in caplog.text
    assert model.interval_probability(*EVERYWHERE) == pytest.approx(1)


@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_large_input_is_not_copied(dtype):
    data = np.resize((100 * BELL).astype(dtype), 4_000_000)
    GridMixture().fit(data[:100])
    tracemalloc.start()
    GridMixture().fit(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3e6


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({"n_components": 100_000}, cloud(3), r"1,000,000,000,000,000 units.* GB. Give at most 368"),
        ({"n_components": 0}, BELL, "n_components is 0"),
        ({"n_iter": 1.5}, BELL, "n_iter is 1.5"),
        ({"width": "scott"}, BELL, "width is 'scott'"),
        ({"width": np.nan}, BELL, "width is nan"),
        ({"update": "midside"}, BELL, "Did you mean 'mid-side'"),
        ({"bounds": (1, 1)}, BELL, "low < high"),
        ({"bounds": [(0, 1)] * 3}, cloud(2), "for each axis"),
        ({}, np.ones((9, 4)), "4 columns"),
        ({}, np.r_[np.zeros(40_000), np.nan], r"X\[40000\]"),
        ({}, [], "0 sample"),
        ({}, [[1, 2], [3]], "one row per sample"),
        ({}, ["a", "b"], "numbers"),
        ({}, np.array(["2020-01-01"], "datetime64[s]"), "to seconds"),
        ({}, np.ma.masked_less(BELL, 0), "masked"),
        ({}, [-1.7e308, 1.7e308], "rescale"),
    ],
)
def test_bad_input_is_refused_with_its_cause(settings, data, message):
    with pytest.raises(InputError, match=message):
        GridMixture(**settings).fit(data)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.score_samples([1.0, 2.0]), "expecting 2 features"),
        (lambda model: model.sample(-1), "n_samples is -1"),
        (lambda model: model.interval_probability([1, 1], [0, 2]), "above"),
        (lambda model: model.interval_probability([0, 0, 0], 1), "2 dimensions"),
        (lambda model: model.cell_probabilities([[0, 1], [1, 0]]), "ascending"),
        (lambda model: model.set_params(n_iter=2).partial_fit(cloud(2)), "Use fit"),
    ],
)
def test_bad_questions_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call(GridMixture(10).fit(cloud(2)))


def test_grid_search_prefers_a_sensible_width():
    assert GridSearchCV(GridMixture(), {"width": [0.2, 4, 60]}).fit(BELL[:, None]).best_params_ == {
        "width": 4
    }


class FirstThreeColumns(GridMixture):
    """Lets the checks that insist on wide data run."""

    def _read(self, X, *, reset=False):
        points, extremes = super()._read(X, reset=reset)
        return points[:, :3], extremes[:3]


def failed_checks(model):
    results = check_estimator(model, on_fail=None, on_skip=None)
    return {result["check_name"] for result in results if result["status"] == "failed"}


def test_the_docs_name_each_estimator_check_that_fails():
    manual = (Path(__file__).parents[2] / "docs" / "density.md").read_text(encoding="utf-8")
    assert failed_checks(GridMixture(8)) <= set(re.findall(r"`(check_\w+)`", manual))
    assert failed_checks(FirstThreeColumns(8)) == {"check_fit1d"}


@pytest.mark.parametrize("scale", [1, 10, 1000])
@pytest.mark.parametrize("rest", ["exponential", "negative", "around", "counts", "one value"])
def test_a_value_that_fills_the_data_keeps_its_mass(rest, scale):
    rng = np.random.default_rng(0)
    waits = 1 + rng.exponential(scale, 1000)
    others = {
        "exponential": waits,
        "negative": -waits,
        "around": waits * rng.choice([-1, 1], 1000),
        "counts": waits.round(),
        "one value": np.full(1000, scale),
    }[rest]
    x = np.append(np.zeros(4000), others)
    streamed = GridMixture().partial_fit(x).partial_fit(x)
    for model in GridMixture().fit(x), GridMixture(n_iter=3).fit(x), streamed:
        assert model.interval_probability(-0.1, 0.1) == pytest.approx(0.8, abs=0.01)
        assert model.interval_probability(-np.inf, np.inf) == pytest.approx(1)
        assert np.mean(abs(model.sample(5000, random_state=0)) < 0.1) == pytest.approx(0.8, abs=0.03)


def test_a_spike_on_one_axis_leaves_the_other_smooth():
    rng = np.random.default_rng(0)
    points = np.column_stack([rng.exponential(10, 5000) * (np.arange(5000) < 1000), rng.normal(size=5000)])
    model = GridMixture().fit(points)
    assert model.spike_weight_ == pytest.approx(0.8, abs=0.01)
    assert model.interval_probability([-0.1, -1], [0.1, 1]) == pytest.approx(0.8 * 0.683, abs=0.03)
    assert np.ptp(model.score_samples([[0, y] for y in np.linspace(-0.3, 0.3, 50)])) < 0.2


def test_a_count_for_edges_and_a_negative_seed_are_named():
    model = GridMixture().fit(BELL)
    with pytest.raises(InputError, match="edges must be a list"):
        model.cell_probabilities(5)
    with pytest.raises(InputError, match="random_state is -1"):
        model.sample(random_state=-1)
