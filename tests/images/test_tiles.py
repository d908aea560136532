import numpy as np
import pytest
from scipy.ndimage import uniform_filter

from gmmtex.images.tiles import tiles_of


@pytest.mark.parametrize("shape", [(1, 1), (28, 29), (44, 45), (7, 131)])
def test_a_filter_within_the_margin_gives_the_same_in_tiles(shape):
    image = np.random.default_rng(0).random(shape)
    stitched = np.zeros(shape)
    for tile in tiles_of(shape, 16, 6):
        assert all(span.start % 16 == 0 and span.stop - span.start <= 28 for span in tile.outer)
        stitched[tile.inner] += uniform_filter(image[tile.outer], 13)[tile.within]
    np.testing.assert_allclose(stitched, uniform_filter(image, 13))
