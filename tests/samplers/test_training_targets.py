import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from paretune.samplers.training_targets import margins


@given(arrays(np.float64, st.tuples(st.just(9), st.integers(1, 4)), elements=st.integers(0, 4)))
def test_a_margin_is_what_all_objectives_must_gain_to_reach_the_front(points):
    def is_covered(rows):
        return (front[None] <= rows[:, None]).all(axis=2).any(axis=1)

    front, rows = points[:4], points[4:]
    shifted = rows - margins(rows, front)[:, None]
    assert is_covered(shifted).all() and not is_covered(shifted - 0.5).any()
