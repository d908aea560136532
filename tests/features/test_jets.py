import cv2
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from gmmtex.features.jets import Pyramid, halve
from gmmtex.features.maps import Grid

ORDERS = (0, 0), (0, 1), (1, 0), (0, 2), (1, 1), (2, 0)


def places(grid):
    return tuple(np.meshgrid(grid.rows, grid.columns))


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (5, 4), (37, 64)])
def test_halving_agrees_with_opencv(shape):
    image = np.random.default_rng(0).random(shape, np.float32)
    np.testing.assert_allclose(halve(image), cv2.pyrDown(image), atol=1e-6)


@pytest.mark.parametrize("scale", [1.3, 1.8, 2.5, 3.6, 7.2])
def test_jets_are_gaussian_derivatives(scale):
    image, grid = (
        np.random.default_rng(0).standard_normal((161, 193)).astype(np.float32),
        Grid.jittered((161, 193), (17, 23)),
    )
    for found, order in zip(Pyramid(image).jets(scale, grid), ORDERS, strict=True):
        dense = scale ** sum(order) * gaussian_filter(image, scale, order, mode="mirror", truncate=6)
        expected = dense[places(grid)]
        assert np.linalg.norm(found - expected) < 0.15 * np.linalg.norm(expected)


@pytest.mark.parametrize("scale", [0.3, 0.45, 0.9, 2.5, 5.0])
def test_derivatives_of_a_quadratic_are_exact(scale):
    y, x = (np.indices((128, 128)) - 64) / 16
    grid = Grid.even((128, 128), (19, 21))
    jets = Pyramid((x * x + 3 * x * y - 2 * y * y).astype(np.float32)).jets(scale, grid)
    y, x = (np.array(places(grid)) - 64) / 16
    inner, unit = np.maximum(abs(x), abs(y)) < 2, scale / 16
    np.testing.assert_allclose(jets[1, inner] / unit, (2 * x + 3 * y)[inner], atol=0.02)
    np.testing.assert_allclose(
        jets[3:, inner] / unit**2, np.outer([2, 3, -4], np.ones(inner.sum())), atol=0.02
    )
