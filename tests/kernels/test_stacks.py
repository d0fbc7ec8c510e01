"""A stack of sets gives what each set gives alone."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import paretune as pt
from tests.reference import hypervolume as slow_volumes
from tests.reference import pareto as slow_fronts
from tests.strategies import point_sets

PER_ROW = [pt.pareto_rank, pt.is_nondominated, pt.crowding_distance]
VOLUMES = [pt.hypervolume, pt.hypervolume_contributions, pt.hypervolume_history]


@st.composite
def stacks(draw, most_rows):
    rows, columns = st.just(draw(st.integers(1, most_rows))), st.just(draw(st.integers(1, 6)))
    return np.stack(draw(st.lists(point_sets(rows, columns), min_size=1, max_size=4)))


@pytest.mark.slow
@given(stacks(40), st.booleans())
def test_fronts_match_the_reference(stack, weak):
    sets = stack.tolist()
    assert pt.pareto_rank(stack).tolist() == [slow_fronts.pareto_rank(points) for points in sets]
    expected = [slow_fronts.is_nondominated(points, weak) for points in sets]
    assert pt.is_nondominated(stack, weak=weak).tolist() == expected
    assert_allclose(pt.crowding_distance(stack), [slow_fronts.crowding_distance(points) for points in sets])


@settings(max_examples=50)
@given(st.integers(1, 22), st.integers(8, 21), st.integers(1, 6), st.booleans(), st.data())
def test_small_sets_side_by_side_match_the_reference(n, k, m, weak, data):
    stack = data.draw(point_sets(st.just(k * n), st.just(m))).reshape(k, n, m)
    assert pt.pareto_rank(stack).tolist() == list(map(slow_fronts.pareto_rank, stack.tolist()))
    expected = [slow_fronts.is_nondominated(points, weak) for points in stack.tolist()]
    assert pt.is_nondominated(stack, weak=weak).tolist() == expected


@pytest.mark.slow
@pytest.mark.parametrize("kernel", VOLUMES)
@settings(max_examples=30)
@given(stack=stacks(11), is_shared=st.booleans())
def test_volumes_match_the_reference(kernel, stack, is_shared):
    references = np.where(np.isfinite(stack), stack, 0).max(axis=1) + 0.125
    if is_shared:
        references[:] = references[0]
    slow = getattr(slow_volumes, kernel.__name__)
    expected = list(map(slow, stack.tolist(), references.tolist()))
    assert_allclose(kernel(stack, references[0] if is_shared else references), expected, rtol=1e-12)


@pytest.mark.parametrize("shape", [(6000, 7, 3), (9, 1500, 4)])
def test_a_large_stack_on_threads_gives_the_same_bits_as_its_sets(shape):
    stack, before = np.random.default_rng(0).random(shape), pt.get_num_threads()
    pt.set_num_threads(3)
    try:
        assert_array_equal(pt.pareto_rank(stack), [pt.pareto_rank(points) for points in stack])
        assert_array_equal(pt.hypervolume(stack, 1.0), [pt.hypervolume(points, 1.0) for points in stack])
    finally:
        pt.set_num_threads(before)


def test_lists_other_layouts_and_maximised_columns():
    stack = np.random.default_rng(0).integers(0, 9, (5, 4, 2))
    references, signs = np.tile([9, 10], (5, 1)), [1, -1]
    for given_as in (np.ndarray.tolist, np.asfortranarray):
        flipped = given_as(stack * signs)
        assert_array_equal(pt.pareto_rank(flipped, maximize=[False, True]), pt.pareto_rank(stack))
        volumes = pt.hypervolume(flipped, given_as(references * signs), maximize=[False, True])
        assert_array_equal(volumes, pt.hypervolume(stack, [9, 10]))


@pytest.mark.parametrize("shape", [(0, 4, 2), (3, 0, 2), (0, 0, 2), (1, 4, 2)])
def test_a_result_keeps_the_stack_s_axes(shape):
    for kernel in PER_ROW:
        assert kernel(np.ones(shape)).shape == shape[:2]
    assert pt.hypervolume_contributions(np.ones(shape), 2).shape == shape[:2]
    assert pt.hypervolume(np.ones(shape), 2).tolist() == [min(shape[1], 1)] * shape[0]


def test_nan_is_refused_with_its_set_and_row():
    stack = np.ones((4000, 3, 2))
    stack[2500, 1, 0] = np.nan
    for kernel in PER_ROW:
        with pytest.raises(ValueError, match="in set 2500 of the stack, points has NaN in row 1"):
            kernel(stack)
    for kernel in VOLUMES:
        with pytest.raises(ValueError, match="in set 2500 of the stack, points has NaN in row 1"):
            kernel(stack, 2)
        with pytest.raises(ValueError, match="in set 1 of the stack, reference has NaN in column 0"):
            kernel(np.ones((2, 3, 2)), [[2, 2], [np.nan, 2]])


@pytest.mark.parametrize("shape", [(4,), (3, 2), (4, 3), (4, 1, 2)])
def test_a_reference_of_another_shape_is_refused(shape):
    with pytest.raises(ValueError, match=r"shape \(2,\) for all the sets or shape \(4, 2\) for each"):
        pt.hypervolume(np.ones((4, 3, 2)), np.ones(shape))


def test_kernels_of_one_set_refuse_a_stack():
    with pytest.raises(ValueError, match="one row per point"):
        pt.hypervolume_estimate(np.ones((4, 3, 2)), 2)
    with pytest.raises(ValueError, match="one row per point"):
        pt.select_subset(np.ones((4, 3, 2)), 1, 2)
