import numpy as np
import pytest

from gmmtex import InputError, pairwise
from gmmtex.measures.custom import Custom
from gmmtex.measures.kinds import MEASURES
from tests.samples import random_mixtures


def test_the_function_gets_single_mixtures_in_order():
    a, b = random_mixtures(0, 3, 2, 1), random_mixtures(1, 4, 3, 1)
    values = pairwise(a, b, measure=lambda p, q: p.weights[:, 0] - q.weights[:, 2])
    np.testing.assert_array_equal(values, a.weights[:, :1] - b.weights[:, 2])


@pytest.mark.parametrize("result", [None, "1", 1j, [1.0, 2.0], [[1], [2, 3]], np.nan])
def test_a_result_that_is_no_finite_number_is_refused(result):
    with pytest.raises(InputError, match=r"one real number|is nan between"):
        pairwise(random_mixtures(0, 2, 1, 1), measure=lambda p, q: result)


def test_no_config_can_name_a_function():
    assert not any(issubclass(kind, Custom) for kind in MEASURES.values())
