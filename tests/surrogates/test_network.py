import numpy as np
import pytest

from paretune.surrogates.network import Network


@pytest.mark.slow
def test_it_learns_each_output_from_the_rows_that_have_it():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (300, 2))
    truth = np.column_stack([x[:, 0] * x[:, 1], np.abs(x[:, 0])])
    y = truth.copy()
    y[::2, 1] = np.nan
    network = Network(2, 40, 2, rng)
    network.fit(x, y, 500, rng)
    assert np.abs(network.predict(x) - truth).mean(axis=0).max() < 0.03
