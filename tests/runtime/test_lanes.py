import numpy as np
import pytest
from numba import njit

from gmmtex.runtime import lanes
from gmmtex.runtime.gather import gather
from gmmtex.runtime.lanes import LANES, load, store


@njit
def operations(x, y):
    out = lanes.scratch(10)
    a, b = load(x, 0), load(y, 0)
    total = lanes.splat(1)
    total += 2 * a - b / 4.0
    store(out, 0, total)
    store(out, 1, lanes.sqrt(abs(-a)))
    store(out, 2, lanes.select(a < b, a, 7.0))
    store(out, 3, lanes.minimum(a, b))
    store(out, 4, lanes.maximum(a, 0))
    store(out, 5, lanes.copysign(a, b))
    store(out, 6, lanes.splat(lanes.lane_sum(a)))
    store(out, 7, lanes.splat(lanes.any_lane(a == x[3])))
    store(out, 8, lanes.splat(lanes.any_lane(a >= 1e9)))
    store(out, 9, lanes.power_of_two(lanes.exponent(abs(a))))
    return out


@njit
def exp_and_log(x):
    exponentials, logarithms = np.empty_like(x), np.empty_like(x)
    for i in range(len(x) // LANES):
        store(exponentials, i, lanes.exp(load(x, i)))
        store(logarithms, i, lanes.log(load(x, i)))
    return exponentials, logarithms


@njit
def gathered(table, rows):
    tile = lanes.scratch(table.shape[1])
    gather(table, rows, tile)
    return tile


def test_operations_agree_with_numpy():
    a, b = np.random.default_rng(0).normal(size=(2, LANES))
    expected = [1 + 2 * a - b / 4, np.sqrt(abs(a)), np.where(a < b, a, 7), np.minimum(a, b), np.maximum(a, 0)]
    expected += [np.copysign(a, b), a.sum(), 1, 0, 2 ** np.floor(np.log2(abs(a)))]
    out = operations(a, b)
    assert out.ctypes.data % 64 == 0
    np.testing.assert_allclose(out.reshape(-1, LANES), np.broadcast_arrays(*expected), atol=1e-14)


def test_exp_is_accurate_and_saturates():
    x = np.linspace(-708, 709, 1000 * LANES)
    np.testing.assert_allclose(exp_and_log(x)[0], np.exp(x), rtol=1e-15)
    edges = np.resize([-np.inf, -800, 0, 800, np.inf, np.nan], LANES)
    np.testing.assert_array_equal(exp_and_log(edges)[0], np.resize([0, 0, 1, np.inf, np.inf, np.nan], LANES))


def test_log_is_accurate_also_near_one():
    x = np.concatenate([np.geomspace(1e-307, 1e307, 1000 * LANES), 1 + np.linspace(-1e-9, 1e-9, LANES)])
    np.testing.assert_allclose(exp_and_log(x)[1], np.log(x), rtol=1e-15)


@pytest.mark.parametrize("width", [1, 3, 4, 13, 136])
def test_gather_puts_one_row_in_each_lane(width):
    rng = np.random.default_rng(width)
    table, rows = rng.normal(size=(40, width)), rng.integers(40, size=LANES)
    np.testing.assert_array_equal(gathered(table, rows).reshape(width, LANES), table[rows].T)


def test_tiles_are_padded_with_the_last_row():
    rows = np.arange(6.0 * (LANES + 1)).reshape(-1, 2, 3)
    tiles = lanes.to_tiles(rows)
    np.testing.assert_array_equal(tiles[0, ..., 5], rows[5])
    np.testing.assert_array_equal(tiles[1, ..., 5], rows[-1])
