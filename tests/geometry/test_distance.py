import numpy as np
import pytest

from gmmtex.geometry.distance import _squared_distances, squared_distances
from gmmtex.geometry.factors import triangular_factor

COUNT = 400
SPECTRA = {
    "one far from the rest": lambda ramp, noise: 7 * ramp * (np.arange(noise.shape[1]) == 0) + 0.01 * noise,
    "one tiny": lambda ramp, noise: -7 * ramp * (np.arange(noise.shape[1]) == 0) + 0.01 * noise,
    "half far": lambda ramp, noise: 7 * ramp * (np.arange(noise.shape[1]) % 2) + 1e-3 * noise,
    "mostly equal": lambda ramp, noise: 3 * ramp * noise * (np.arange(noise.shape[1]) < 2),
    "nearly equal": lambda ramp, noise: 10 ** (-6 * ramp) * noise,
}
"""log₁₀ of the singular values of A⁻¹B. As `ramp` goes up to 1, they leave the first path's reach."""


def known_pairs(spectrum, size):
    """Packed blocks, the two sides' rows among them, and their squared distances."""
    rng = np.random.default_rng(size)
    logs = np.log(10) * spectrum(np.linspace(0.01, 1, COUNT)[:, None], rng.uniform(-1, 1, (COUNT, size)))
    turns = np.linalg.qr(rng.normal(size=(COUNT, size, size)))[0]
    a = np.tril(rng.normal(size=turns.shape), -1) / size + np.eye(size)
    factors = np.concatenate([a, a @ triangular_factor(turns * np.exp(logs)[:, None])])
    factors[:, 1:, 0] /= factors[:, :1, 0]
    blocks = np.ascontiguousarray(factors[:, np.tri(size, dtype=bool)])
    return blocks, np.arange(COUNT), COUNT + np.arange(COUNT), 4 * (logs**2).sum(axis=1)


@pytest.mark.parametrize("size", [2, 3, 5, 16, 23])
@pytest.mark.parametrize("case", SPECTRA)
def test_accuracy_and_symmetry_hold_on_both_sides_of_the_first_paths_guard(case, size):
    blocks, first, second, expected = known_pairs(SPECTRA[case], size)
    squares = squared_distances(blocks, first, second)
    np.testing.assert_allclose(np.sqrt(squares), np.sqrt(expected), rtol=2e-7)
    shuffled = np.random.default_rng(0).permutation(COUNT)
    np.testing.assert_array_equal(
        squared_distances(blocks, second[shuffled], first[shuffled]), squares[shuffled]
    )


def test_the_first_path_keeps_ordinary_pairs_and_passes_on_the_hard_ones():
    for case in "one far from the rest", "nearly equal":
        passed_on = np.isnan(_squared_distances(*known_pairs(SPECTRA[case], 16)[:3], True))
        assert not passed_on[: COUNT // 4].any()
        assert passed_on[-COUNT // 10 :].all()
