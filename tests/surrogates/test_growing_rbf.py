import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from paretune.surrogates.growing_rbf import GrowingRBF


@pytest.mark.slow
def test_its_sizes_rebuild_it_to_the_last_bit():
    x, queries = np.random.default_rng(0).random((2, 140, 3))
    grown = GrowingRBF([])
    for size in (10, 11, 11, 60, 139):
        grown.fitted(x[:size], x[:size, :2] ** size)
    rebuilt = GrowingRBF(list(grown.sizes))
    values = np.sin(x[:, :2])
    assert_allclose(grown.fitted(x, values).predict(x), values, atol=1e-10)
    assert_array_equal(*(rbf.fitted(x, values).predict(queries) for rbf in (grown, rebuilt)))
