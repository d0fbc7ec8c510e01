import numpy as np
import pytest

from paretune import report


@pytest.mark.slow
@pytest.mark.parametrize("width", [15, 20])
def test_a_late_trial_that_empties_a_large_front_gets_an_estimate(tmp_path, width):
    losses = np.vstack([np.random.default_rng(0).random((300, width)) + 1, np.zeros(width)])
    table = {f"f{index}": column for index, column in enumerate(losses.T)}
    results = report.from_table(table | {"x": np.arange(301)}, minimize=list(table))
    assert "The hypervolume is estimated" in report.write(results, tmp_path / "r.html").read_text()
