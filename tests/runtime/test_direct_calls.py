import numpy as np
import pytest
from numba import njit

from gmmtex.runtime.direct_calls import DirectCompiler


def allocations(like, count):
    flat = np.zeros(count, like.dtype)
    return np.zeros(like.shape), flat, np.empty((2, count, 3), np.int64), np.zeros(count, dtype=np.uint8)


def choices(a, b):
    return min(a, b), max(a, b), max(0, 1, b), int(b)


def test_arrays_are_those_that_numpy_makes():
    compiled, like = njit(allocations, pipeline_class=DirectCompiler), np.ones((3, 5), np.float32)
    for count in 7, 7, 0:
        made, expected = compiled(like, count), allocations(like, count)
        assert [(a.shape, a.dtype) for a in made] == [(a.shape, a.dtype) for a in expected]
        assert not any(made[place].any() for place in (0, 1, 3))
        for array in made:
            array.fill(9)  # the next call is likely to get this memory


@pytest.mark.parametrize("pair", [(-3, 2), (2.5, -1.5), (1, 1.5), (np.nan, 1.0)])
def test_choices_are_those_that_python_makes(pair):
    np.testing.assert_equal(njit(choices, pipeline_class=DirectCompiler)(*pair), choices(*pair))
