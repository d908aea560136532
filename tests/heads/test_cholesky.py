import numpy as np
import pytest

from gmmtex.heads.cholesky import factor, inverse_root


@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 1e-4), (np.float64, 1e-12)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("size", [1, 70])
def test_factors_agree_with_numpy_and_read_only_the_upper_triangle(dtype, error, order, size):
    rows = np.random.default_rng(0).normal(size=(size, 5))
    given, whole = np.triu(rows @ rows.T), rows @ rows.T + 2 * np.eye(size)
    upper, root = (of(given.astype(dtype, order), 2) for of in (factor, inverse_root))
    np.testing.assert_allclose(upper, np.linalg.cholesky(whole, upper=True), atol=error)
    np.testing.assert_allclose(root @ root.T, np.linalg.inv(whole), atol=error)


def test_an_indefinite_matrix_is_refused():
    with pytest.raises(np.linalg.LinAlgError):
        factor(np.array([[1.0, 3], [3, 1]]), 0.5)
