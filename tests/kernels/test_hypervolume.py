"""The exact hypervolume kernels against their references, on sets small enough for exact arithmetic."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import paretune as pt
from paretune.kernels.hypervolume import undominated_boxes
from tests import moocore_suite
from tests.reference import hypervolume as slow
from tests.strategies import layouts, point_sets

inf = np.inf

#: The most rows for each range of columns. Together they reach every width that the kernels compile for.
SIZES = {(1, 1): 40, (2, 2): 70, (3, 3): 70, (4, 5): 40, (6, 10): 14, (11, 20): 8, (30, 65): 4}
each_size = pytest.mark.parametrize("columns", SIZES, ids=str)


def draw_problem(data, columns, infinities=True):
    """Draw points, and a reference that lies beyond them, cuts through them or is infinite."""
    rows = st.integers(0, SIZES[columns])
    points = data.draw(point_sets(rows | st.just(SIZES[columns]), st.integers(*columns), infinities))
    highest = np.where(np.isfinite(points), points, 0).max(axis=0, initial=0)
    reference = highest + data.draw(st.sampled_from([1, 0.125, 0]))
    column = data.draw(st.integers(0, len(reference) - 1))
    odd = [highest[column] * 0.75, *([inf] if infinities else [])]
    reference[column] = data.draw(st.sampled_from([reference[column]] * 3 + odd))
    return points, reference


@pytest.mark.slow
@each_size
@pytest.mark.parametrize("name", ["hypervolume", "hypervolume_contributions", "hypervolume_history"])
@settings(max_examples=50)
@given(data=st.data(), layout=layouts)
def test_kernels_match_the_reference(name, columns, data, layout):
    points, reference = draw_problem(data, columns)
    expected = getattr(slow, name)(points.tolist(), reference.tolist())
    assert_allclose(getattr(pt, name)(layout(points), reference), expected, rtol=1e-11)


@pytest.mark.slow
@each_size
@settings(max_examples=25)
@given(data=st.data(), k=st.integers(0, 6))
def test_each_chosen_row_adds_the_most(columns, data, k):
    points, reference = draw_problem(data, columns)
    chosen = pt.select_subset(points, k, reference).tolist()
    assert len(set(chosen)) == len(chosen) == min(k, len(points))
    for step, row in enumerate(chosen):
        gains = slow.gains(points.tolist(), chosen[:step], reference.tolist())
        assert gains[row] >= max(gains) * (1 - 1e-12)


@pytest.mark.parametrize("m", [1, 2, 3, 4, 6])
def test_a_tie_in_a_subset_goes_to_the_earlier_row(m):
    points = np.random.default_rng(m).integers(0, 4, (30, m))
    assert pt.select_subset(points, 40, 4).tolist() == slow.select_subset(points.tolist(), 40, [4] * m)


@pytest.mark.slow
@pytest.mark.parametrize("columns", list(SIZES)[:5], ids=str)
@settings(max_examples=30)
@given(data=st.data())
def test_boxes_give_the_gain_of_any_new_point(columns, data):
    points, reference = draw_problem(data, columns, infinities=False)
    lower, upper = undominated_boxes(points[3:], reference)
    assert (lower < upper).all()
    probes = np.vstack([points[:3], points.min(axis=0, initial=0) - 1])
    for probe in probes:
        expected = slow.hypervolume_contributions([probe.tolist(), *points[3:].tolist()], reference)[0]
        assert (upper - np.maximum(lower, probe)).clip(0).prod(1).sum() == pytest.approx(expected, 1e-11, 0)


def test_boxes_without_points_and_with_infinities():
    assert_array_equal(undominated_boxes([], [1, 2]), [[[-inf, -inf]], [[1, 2]]])
    assert_array_equal(undominated_boxes([[-inf, 1], [inf, 0]], [inf, 2]), [[[-inf, -inf]], [[inf, 1]]])
    assert undominated_boxes([[-inf, -inf]], [1, 2])[0].shape == (0, 2)


@pytest.mark.parametrize(
    ("points", "reference", "expected"),
    [
        ([(0.5, 2.5, 1.5), (1.5, 0.5, 2.5), (2.5, 1.5, 0.5)], (3, 3, 3), 4.625),
        ([(1, 2, 3), (1, 3, 2), (2, 2, 2), (2, 2, 2), (3, 1, 3)], (4, 4, 4), 12),
        ([(1, 3), (3, 1), (0, 6), (4, 0), (2, inf)], (4, 4), 5),
        ([(-inf, 3, 1), (-inf, 1, 3)], (4, 4, 4), inf),
        ([(-inf, 4), (1, 1)], (4, 4), 9),
        ([(0.0, 1), (-0.0, 1)], 2, 2),
        ([(1, 1)], (-inf, inf), 0),
        ([], (4, 4, 4), 0),
    ],
)
def test_worked_volumes_in_any_order(points, reference, expected):
    for order in itertools.permutations(points):
        assert pt.hypervolume(order, reference) == expected


def test_worked_contributions():
    assert pt.hypervolume_contributions([(1, 4), (2, 2), (3, 3), (4, 1)], (5, 5)).tolist() == [1, 3, 0, 1]
    assert pt.hypervolume_contributions([(1, 4), (2, 2), (2, 2), (4, 1)], (5, 5)).tolist() == [1, 0, 0, 1]
    assert pt.hypervolume_contributions([(1, 4), (2, 2), (4, 1)], inf).tolist() == [inf, 4, inf]


@pytest.mark.parametrize("m", [2, 3, 4, 7, 9])
def test_a_tiny_contribution_keeps_its_precision(m):
    points = np.vstack([np.eye(m) * 1e-30, np.zeros(m)])
    assert pt.hypervolume_contributions(points, 1e6)[-1] == pytest.approx(1e-30**m, 1e-12, 0)


@pytest.mark.parametrize("m", [2, 3, 4, 5])
def test_heavy_tails_keep_their_precision(m):
    points = np.random.default_rng(m).lognormal(0, 4, (150, m))
    reference = 1.1 * points.max(axis=0)
    expected = slow.hypervolume_contributions(points.tolist(), reference.tolist())
    assert_allclose(pt.hypervolume_contributions(points, reference), expected, rtol=1e-12)


@pytest.mark.slow
def test_hundreds_of_columns():
    points = np.random.default_rng(0).random((11, 200)) / 20
    rows, reference = points.tolist(), [1] * 200
    assert pt.hypervolume(points, 1) == pytest.approx(slow.hypervolume(rows, reference), 1e-12, 0)
    assert_allclose(
        pt.hypervolume_history(points[:6], 1), slow.hypervolume_history(rows[:6], reference), 1e-12
    )


KERNELS = {
    "hypervolume": pt.hypervolume,
    "contributions": pt.hypervolume_contributions,
    "history": pt.hypervolume_history,
    "estimate": lambda points, reference, **options: pt.hypervolume_estimate(
        points, reference, samples=1, seed=0, **options
    ),
    "subset": lambda points, reference, **options: pt.select_subset(points, 3, reference, **options),
}
each_kernel = pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)


@each_kernel
@pytest.mark.parametrize("maximize", [True, [True, False, True], np.array([False, True, False])])
def test_maximizing_is_minimizing_the_negatives(kernel, maximize):
    points, reference = np.random.default_rng(0).random((20, 3)), np.array([1, 2, 3.0])
    signs = np.where(maximize, -1, 1)
    flipped = [points * signs, reference * signs]
    for array in flipped:
        array.flags.writeable = False
    assert_array_equal(kernel(*flipped, maximize=maximize), kernel(points, reference))
    assert_array_equal(kernel([], reference, maximize=maximize), kernel(points[:0], reference))


@each_kernel
@pytest.mark.parametrize(
    ("points", "reference", "message"),
    [
        ([(2, 6), (np.nan, 1), (4, 3)], (9, 9), "points has NaN in row 1"),
        ([(2, 6)], (9, np.nan), "reference has NaN in column 1"),
        ([(2, 6)], (9, 9, 9), "reference has 3 values, but points has 2 columns"),
        (np.empty((0, 2)), (9, 9, 9), "reference has 3 values, but points has 2 columns"),
        ([(2, 6)], (), "reference has 0 values"),
        ([(2, 6)], [(9, 9)], "reference must have one value per column"),
        ([(2, 6)], "nine", "reference must be"),
        ([(2, 6)], None, "reference"),
        ([2, 6], (9, 9), "one row per point"),
    ],
)
def test_bad_input_is_refused_by_name(kernel, points, reference, message):
    with pytest.raises(ValueError, match=message):
        kernel(points, reference)


@pytest.mark.parametrize("k", [-1, 1.5, "3", True])
def test_a_bad_k_is_refused(k):
    with pytest.raises((TypeError, ValueError), match="k must be"):
        pt.select_subset([(1, 1)], k, 2)


@pytest.mark.slow
def test_the_public_volumes(public_data):
    cases = moocore_suite.cases(public_data("moocore_testsuite"), "hypervolume")
    assert len(cases) == 23
    for case in cases:
        volumes = [pt.hypervolume(points, case["reference"]) for points in case["sets"]]
        assert_allclose(volumes, case["expected"], rtol=1e-10, err_msg=case["name"])


def test_the_public_contributions(public_data):
    cases = moocore_suite.cases(public_data("moocore_testsuite"), "contributions")
    assert len(cases) == 4
    for case in cases:
        found = []
        for points in case["sets"]:
            # The suite leaves dominated rows out.
            front, volumes = pt.is_nondominated(points), np.zeros(len(points))
            volumes[front] = pt.hypervolume_contributions(points[front], case["reference"])
            found.extend(volumes)
        expected = np.concatenate([np.ravel(part) for part in case["expected"]])
        assert_allclose(found, expected, rtol=1e-9, atol=1e-13, err_msg=case["name"])
