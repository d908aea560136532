import numpy as np
import pytest

from gmmtex.features.maps import FeatureMap, Grid, cells_of


def test_a_grid_has_between_one_point_and_one_for_each_pixel():
    assert cells_of((16, 100_000), 40) == (1, 2500)
    assert cells_of((32, 20), 0.3) == (32, 20)


@pytest.mark.parametrize("kind", [Grid.even, Grid.jittered])
def test_each_cell_has_one_point(kind):
    grid = kind((90, 7), (30, 7))
    assert (grid.rows // 3).tolist() == list(range(30))
    assert grid.columns.tolist() == list(range(7))


@pytest.mark.parametrize("order", "CF")
def test_a_points_weight_is_the_areas_value_at_its_place(order):
    area, grid = np.random.default_rng(0).random((40, 60), np.float32), Grid.jittered((40, 60), (5, 9))
    places = np.array(np.stack(np.meshgrid(grid.rows, grid.columns, indexing="ij"), -1), order=order)
    feature_map = FeatureMap(places, grid)
    np.testing.assert_array_equal(feature_map.weights(area), area[*feature_map.points.T])
    assert np.shares_memory(feature_map.points, places)
