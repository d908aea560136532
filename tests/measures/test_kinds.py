"""Laws that hold across the table of measures."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gmmtex import Mixtures, pairwise
from gmmtex.arrays import join
from gmmtex.measures.kinds import MEASURES
from gmmtex.measures.sr_emd import SparseEmd
from tests.measures.textures import texture_mixtures
from tests.samples import needs_data, random_mixtures

ALL = {name: kind() for name, kind in MEASURES.items()} | {"sr-emd-product": SparseEmd(ground="product")}
FREE_K = [name for name, measure in ALL.items() if not measure.same_components]
ZERO_ON_ITSELF = [name for name in FREE_K if name not in ("kl-wa", "kl-mb")]
EXACT_AND_FIXED = [name for name in FREE_K if name != "kl-mc" and not ALL[name].learns]
sizes = {"seed": st.integers(0, 99), "components": st.integers(1, 18), "dimension": st.integers(1, 9)}


@pytest.fixture(
    scope="module",
    params=[
        pytest.param("kth", marks=needs_data("kth-tips")),
        pytest.param("uiuc", marks=needs_data("uiuc")),
    ],
)
def textures(request):
    """The paper's mixtures with the worst covariances, and some from every class."""
    mixtures = texture_mixtures(request.param)
    diagonals = np.diagonal(mixtures.cholesky, axis1=2, axis2=3)
    worst = (diagonals.max(axis=2) / diagonals.min(axis=2)).max(axis=1).argsort()[-50:]
    return mixtures[np.union1d(worst, np.linspace(0, len(mixtures) - 1, 70, dtype=int))]


@pytest.mark.parametrize("name", ALL)
def test_every_measure_is_finite_on_real_textures(textures, name):
    values = pairwise(textures, measure=ALL[name])
    assert np.isfinite(values).all()
    assert np.median(values) > 0
    assert name not in ZERO_ON_ITSELF or not values.diagonal().any()


@pytest.mark.parametrize("name", ZERO_ON_ITSELF)
def test_a_real_mixture_is_at_exactly_zero_from_itself(reference_pairs, name):
    a = reference_pairs[0]
    assert not pairwise(a, a, measure=ALL[name]).diagonal().any()


@pytest.mark.parametrize("name", ZERO_ON_ITSELF)
def test_so_is_a_mixture_of_equal_components(name):
    a = random_mixtures(0, 5, 1, 3)
    a = Mixtures(random_mixtures(0, 5, 4, 1).weights, a.means.repeat(4, 1), a.covariances.repeat(4, 1))
    assert not pairwise(a, a, measure=ALL[name]).diagonal().any()


@pytest.mark.parametrize("name", FREE_K)
@given(**sizes)
def test_a_value_does_not_depend_on_its_batch(name, seed, components, dimension):
    measure, a, b = (
        ALL[name],
        random_mixtures(seed, 3, components, dimension),
        random_mixtures(100, 3, 9, dimension),
    )
    learned = measure.learn(b[:1])
    alone = [[measure.embed(side[row], learned) for row in range(3)] for side in (a, b)]
    together = measure.between(measure.embed(a, learned), measure.embed(b, learned))
    np.testing.assert_array_equal(measure.between(*map(join, alone)), together)
    np.testing.assert_array_equal(
        [[measure.between(p, q).item() for q in alone[1]] for p in alone[0]], together
    )


@pytest.mark.parametrize("name", FREE_K)
def test_nor_on_its_tile_or_the_number_of_jobs(name):
    a, b = random_mixtures(0, 300, 3, 2), random_mixtures(1, 4, 2, 2)
    whole = pairwise(a, b, measure=ALL[name], n_jobs=2)
    np.testing.assert_array_equal(pairwise(a[200:], b, measure=ALL[name], n_jobs=1), whole[200:])


@pytest.mark.parametrize("name", EXACT_AND_FIXED)
@given(**sizes)
def test_labels_of_components_do_not_matter_nor_sides_where_promised(name, seed, components, dimension):
    measure, a, b = (
        ALL[name],
        random_mixtures(seed, 2, components, dimension),
        random_mixtures(100, 3, 2, dimension),
    )
    values, relabelled = pairwise(a, b, measure=measure), Mixtures(*(x[:, ::-1] for x in a.arrays().values()))
    np.testing.assert_allclose(pairwise(relabelled, b, measure=measure), values, rtol=1e-9, atol=1e-12)
    if measure.is_symmetric:
        np.testing.assert_allclose(pairwise(b, a, measure=measure).T, values, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("unit", [1e-60, 1e60])
@pytest.mark.parametrize(
    ("name", "power"), [("kl-mc", 0), ("kl-variational", 0), ("cauchy-schwarz", 0), ("wasserstein", 1)]
)
def test_units_change_a_value_only_as_its_definition_says(name, power, unit):
    a = random_mixtures(0, 3, 2, 20)
    scaled = Mixtures(a.weights, a.means * unit, a.covariances * unit**2)
    np.testing.assert_allclose(
        pairwise(scaled, measure=name), pairwise(a, measure=name) * unit**power, rtol=1e-9
    )
