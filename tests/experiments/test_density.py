import numpy as np
import pytest
from scipy import stats
from sklearn.mixture import GaussianMixture

from gmmtex import ipe
from gmmtex.experiments.density.methods import PlaneGaussians
from gmmtex.experiments.density.targets import NoisyCardioid, Target


@pytest.mark.parametrize("dimension", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_targets_agree_with_their_samples(dimension, seed):
    rng = np.random.default_rng(seed)
    target = Target.random(dimension, rng)
    assert len(target.normals.weights) + len(target.blocks.weights) >= 6
    assert ipe(target, target.sample(200_000, rng), bounds=[(-12, 12)] * dimension, n_intervals=12) < 0.02


def test_correlated_cell_probabilities_agree_with_scipy():
    points = np.random.default_rng(0).normal(size=(200, 2)) @ [[1, -0.9], [0, 0.3]]
    mixture = GaussianMixture(2, random_state=0).fit(points)
    edges = [[-np.inf, -1, mixture.means_[0, 0], 3, np.inf], [-np.inf, -2, mixture.means_[0, 1], 2, np.inf]]
    edges = np.sort(edges)
    cells = PlaneGaussians(mixture).cell_probabilities(edges)
    normals = map(stats.multivariate_normal, mixture.means_, mixture.covariances_)
    expected = mixture.weights_ @ [normal.cdf(edges[:, 2], lower_limit=edges[:, 1]) for normal in normals]
    assert cells[1, 1] == pytest.approx(expected, abs=1e-4)
    assert cells.sum() == pytest.approx(1)


def test_the_cardioids_conditional_density_agrees_with_its_samples():
    curve = NoisyCardioid(0.2, 0.1)
    points = curve.sample(500_000, np.random.default_rng(0))
    y = np.linspace(-5, 5, 1000)
    cdf = np.cumsum(curve.conditional_density(np.full_like(y, -2), y)) * (y[1] - y[0])
    assert cdf[-1] == pytest.approx(1, abs=0.01)
    slab = points[np.abs(points[:, 0] + 2) < 0.05, 1]
    assert ipe(slab, lambda v: np.interp(v, y, cdf / cdf[-1]), bounds=(-4, 4), n_intervals=20) < 0.06
