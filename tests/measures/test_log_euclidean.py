import mpmath
import numpy as np
import pytest
from scipy.linalg import logm

from gmmtex.measures.log_euclidean import LogEuclidean
from gmmtex.measures.pairwise import pairwise
from gmmtex.mixtures.batch import Mixtures
from gmmtex.mixtures.order import sort_components
from tests.samples import random_mixtures


def blocks(mixture, number=float):
    """The embedding's blocks, in the arithmetic of `number`."""
    convert = np.vectorize(number, otypes=[object if number is mpmath.mpf else float])
    for weight, mean, covariance in zip(*(convert(a[0]) for a in mixture.arrays().values()), strict=True):
        lifted = np.append(mean, 1)
        yield np.pad(covariance, (0, 1)) + np.outer(lifted, lifted) * weight


def exact_log(block):
    values, vectors = mpmath.eigsy(mpmath.matrix(block.tolist()))
    return np.array((vectors * mpmath.diag(values.apply(mpmath.log)) * vectors.T).tolist(), float)


def test_agrees_with_scipys_logarithm():
    a, b = random_mixtures(0, 3, 4, 5), random_mixtures(1, 2, 4, 5)
    left, right = (np.array([[logm(s) for s in blocks(m[i])] for i in range(len(m))]) for m in (a, b))
    expected = np.sqrt(np.square(left[:, None] - right).sum(axis=(2, 3, 4)))
    np.testing.assert_allclose(pairwise(a, b, measure="log-euclidean", order="given"), expected, rtol=1e-10)


def test_is_exact_on_the_worst_conditioned_reference_pair(reference_pairs):
    a, b = map(sort_components, reference_pairs[:2])
    worst = int(np.linalg.cond(a.covariances).max(axis=1).argmax())
    with mpmath.workdps(40):
        left, right = (np.array([exact_log(s) for s in blocks(m[worst], mpmath.mpf)]) for m in (a, b))
    found = pairwise(a[worst], b[worst], measure="log-euclidean")[0, 0]
    assert found == pytest.approx(np.linalg.norm(left - right), rel=1e-6)


def test_is_positive_and_below_spd_on_the_reference_pairs(reference_pairs):
    a, b, spd = reference_pairs
    found = pairwise(a, b, measure="log-euclidean").diagonal()
    assert (found > 0).all()
    assert (found <= spd).all()


@pytest.mark.parametrize("precision", ["double", "single"])
def test_self_distance_is_zero(reference_pairs, precision):
    a = reference_pairs[0]
    assert not pairwise(a, a, measure="log-euclidean", precision=precision).diagonal().any()


def test_tiny_differences_survive():
    a = random_mixtures(0, 1, 2, 3)
    nudged = (Mixtures(a.weights, a.means + step, a.covariances) for step in (1e-4, 1e-8))
    larger, smaller = (pairwise(a, b, measure="log-euclidean")[0, 0] for b in nudged)
    assert larger / smaller == pytest.approx(1e4, rel=1e-3)


def test_only_sorted_order_ignores_the_labels():
    a = random_mixtures(0, 1, 3, 2)
    relabelled = Mixtures(*(array[:, ::-1] for array in a.arrays().values()))
    assert pairwise(a, relabelled, measure="log-euclidean")[0, 0] < 1e-12
    assert pairwise(a, relabelled, measure="log-euclidean", order="given")[0, 0] > 0.1


@pytest.mark.parametrize("rows", [1, 3, 7, 8, 20])
def test_single_precision_is_close(rows):
    a, b = random_mixtures(0, rows, 4, 9), random_mixtures(1, 11, 4, 9)
    single, double = (
        m.between(m.embed(a, {}), m.embed(b, {})) for m in (LogEuclidean(precision="single"), LogEuclidean())
    )
    np.testing.assert_allclose(single, double, rtol=1e-4)
