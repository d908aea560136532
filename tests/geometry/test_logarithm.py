import mpmath as mp
import numpy as np
import pytest

from gmmtex.geometry.factors import block_factors
from gmmtex.geometry.logarithm import log_of_factors
from tests.samples import random_mixtures


def exact_logarithm(factor, digits):
    with mp.workdps(digits):
        values, vectors = mp.eigsy(mp.matrix(factor.tolist()) * mp.matrix(factor.T.tolist()))
        return np.array((vectors * mp.diag(values.apply(mp.log)) * vectors.T).tolist(), float)


@pytest.mark.parametrize("size", [1, 2, 3, 5, 16, 32, 65])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 2e-6)])
def test_agrees_with_the_eigendecomposition(size, dtype, tolerance):
    mixtures = random_mixtures(size, 7, 3, size)
    values, vectors = np.linalg.eigh(mixtures.covariances)
    logarithms = log_of_factors(mixtures.cholesky.astype(dtype))
    assert logarithms.dtype == dtype
    np.testing.assert_allclose(
        logarithms, (vectors * np.log(values)[..., None, :]) @ vectors.mT, atol=tolerance, rtol=0
    )


def test_takes_any_factor_and_repeated_eigenvalues():
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(4, 4)))[0]
    for scales in [1, 1, 1, 1], [2, 2, 5, 5], [1e-150] * 4, [1e150] * 4:
        np.testing.assert_allclose(
            log_of_factors(np.diag(scales) @ turn), np.diag(2 * np.log(scales)), atol=1e-12
        )


def test_the_worst_conditioned_real_block(reference_pairs):
    factors = np.concatenate(block_factors(reference_pairs[0]))
    worst = factors[np.linalg.cond(factors).argmax()]
    np.testing.assert_allclose(log_of_factors(worst), exact_logarithm(worst, 50), atol=1e-7, rtol=0)


@pytest.mark.parametrize("seed", range(5))
def test_rows_and_means_of_wild_scales(seed):
    rng, factor = np.random.default_rng(seed), block_factors(random_mixtures(seed, 1, 1, 5))[0, 0]
    factor *= 10 ** rng.uniform(-40, 40, (6, 1))
    factor[1:, 0] *= 10 ** rng.uniform(-20, 20, 5)
    np.testing.assert_allclose(log_of_factors(factor), exact_logarithm(factor, 400), atol=1e-9, rtol=0)


def test_a_logarithm_does_not_depend_on_its_batch():
    factors = (
        random_mixtures(0, 40, 1, 6).cholesky[:, 0]
        * np.geomspace(1, np.geomspace(1, 1e14, 40), 6).T[..., None]
    )
    factors[3], factors[20] = np.nan, 0
    np.testing.assert_array_equal(log_of_factors(factors), [log_of_factors(factor) for factor in factors])
    assert np.isfinite(np.delete(log_of_factors(factors), [3, 20], axis=0)).all()
