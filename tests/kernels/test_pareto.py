"""The Pareto kernels against their definitions and against known results."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import paretune as pt
from tests import moocore_suite
from tests.reference import pareto as reference
from tests.strategies import layouts, point_sets

inf, nan = np.inf, np.nan
KERNELS = [pt.pareto_rank, pt.is_nondominated, pt.crowding_distance]
small_sets = point_sets(st.integers(0, 140), st.integers(1, 12))
#: Any floats at all, where shrinking finds the smallest failure.
raw_sets = st.integers(1, 5).flatmap(
    lambda m: st.lists(st.lists(st.floats(allow_nan=False), min_size=m, max_size=m), max_size=30)
)


@pytest.mark.slow
@settings(max_examples=300)
@given(small_sets, layouts)
def test_ranks_match_the_reference(points, layout):
    assert pt.pareto_rank(layout(points)).tolist() == reference.pareto_rank(points.tolist())


@pytest.mark.slow
@settings(max_examples=300)
@given(small_sets, layouts, st.booleans())
def test_the_filter_matches_the_reference(points, layout, weak):
    expected = reference.is_nondominated(points.tolist(), weak)
    assert pt.is_nondominated(layout(points), weak=weak).tolist() == expected


@pytest.mark.slow
@settings(max_examples=200)
@given(small_sets, layouts)
def test_crowding_matches_the_reference(points, layout):
    expected = reference.crowding_distance(points.tolist())
    np.testing.assert_allclose(pt.crowding_distance(layout(points)), expected, rtol=1e-12)


@pytest.mark.slow
@settings(max_examples=60)
@given(point_sets(st.integers(2, 70), st.integers(13, 100)), st.booleans())
def test_many_objectives_match_the_reference(points, weak):
    # Copies that are a little worse, or worse in all but the middle column, outlast most of the columns.
    behind = points[::5] + 1
    behind[::2, points.shape[1] // 2] -= 2
    rows = np.vstack([points, behind]).tolist()
    assert pt.pareto_rank(rows).tolist() == reference.pareto_rank(rows)
    assert pt.is_nondominated(rows, weak=weak).tolist() == reference.is_nondominated(rows, weak)


@given(raw_sets)
def test_any_floats_are_ordinary_values(rows):
    assert pt.pareto_rank(rows).tolist() == reference.pareto_rank(rows)
    for weak in (False, True):
        assert pt.is_nondominated(rows, weak=weak).tolist() == reference.is_nondominated(rows, weak)
    assert (pt.crowding_distance(rows) >= 0).all()


@pytest.mark.slow
@settings(max_examples=8)
@given(point_sets(st.integers(600, 1100), st.integers(3, 6)))
def test_ranks_across_cells_match_the_reference(points):
    assert pt.pareto_rank(points).tolist() == reference.pareto_rank(points.tolist())


@pytest.mark.parametrize(
    ("points", "ranks"),
    [
        ([(2, 7), (2, inf), (inf, 3), (inf, inf), (-inf, 9)], [0, 1, 0, 2, 0]),
        ([(inf, 1, 1), (1, 2, 2), (inf, 0, 3)], [0, 0, 0]),
        ([(7,), (3,), (7,), (9,), (3,)], [1, 0, 1, 2, 0]),
        ([(0.0, 1), (-0.0, 1)], [0, 0]),
        ([(0.0, 1), (-0.0, 1), (1, 0), (-0.0, 2)], [0, 0, 0, 1]),
    ],
)
def test_known_ranks(points, ranks):
    assert pt.pareto_rank(points).tolist() == ranks
    assert pt.is_nondominated(points).tolist() == [rank == 0 for rank in ranks]


@pytest.mark.parametrize("copies", [1, 4, 5, 22, 86, 200, 3000, 20_000])
def test_equal_rows_share_a_front_at_any_size(copies):
    points = np.tile(3 * [(1, 2, 3, 4, 5)] + [(5, 4, 3, 2, 1)] + 2 * [(2, 3, 4, 5, 6)], (copies, 1))
    ranks = np.tile([0, 0, 0, 0, 1, 1], copies)
    np.testing.assert_array_equal(pt.pareto_rank(points), ranks)
    np.testing.assert_array_equal(pt.is_nondominated(points), ranks == 0)


@pytest.mark.parametrize("m", [2, 3, 4, 7])
def test_a_long_chain_and_a_wide_front(m):
    steps = np.arange(50_000)
    chain = np.tile(steps[:, None], m)
    np.testing.assert_array_equal(pt.pareto_rank(chain), steps)
    front = chain * (-1) ** np.arange(m)
    assert not pt.pareto_rank(front).any()
    assert pt.is_nondominated(front).all()


def test_weak_keeps_rows_that_tie_in_a_column():
    points = [(1, 1), (1, 2), (2, 1), (2, 2)]
    assert pt.is_nondominated(points).tolist() == [True, False, False, False]
    assert pt.is_nondominated(points, weak=True).tolist() == [True, True, True, False]


def test_known_crowding():
    assert pt.crowding_distance([(0, 8, 5), (1, 4, 5), (3, 2, 5), (4, 0, 5)]).tolist() == [
        inf,
        1.5,
        1.25,
        inf,
    ]
    assert pt.crowding_distance([[-1.5e308], [0], [1.5e308]]).tolist() == [inf, 1, inf]
    assert pt.crowding_distance([[0], [1], [4], [inf]]).tolist() == [inf, 1, inf, inf]


@pytest.mark.parametrize("kernel", KERNELS)
class TestInputs:
    @pytest.mark.parametrize("n", [3, 100, 40_000])
    @pytest.mark.parametrize("m", [1, 2, 3, 5, 12])
    def test_nan_is_refused_by_row(self, kernel, n, m):
        points = np.random.default_rng(0).random((n, m))
        points[n - 2 :, m - 1] = nan
        with pytest.raises(ValueError, match=f"NaN in row {n - 2};"):
            kernel(points)

    @pytest.mark.parametrize("points", [[], np.empty((0, 1)), np.empty((0, 5))])
    def test_no_rows_give_an_empty_result(self, kernel, points):
        assert kernel(points).shape == (0,)

    @pytest.mark.parametrize(
        ("points", "message"),
        [
            (np.empty((3, 0)), "no columns"),
            ([1, 2, 3], "reshape"),
            (np.zeros((2, 2, 2, 2)), "one set of shape"),
            ([[1, 2], [3]], "rectangular"),
            ([["1", "2"]], "real numbers"),
            ([[1j, 2]], "real numbers"),
            ([[1, 2], [None, 2]], "NaN in row 1"),
        ],
    )
    def test_bad_points_are_refused(self, kernel, points, message):
        with pytest.raises(ValueError, match=message):
            kernel(points)

    @pytest.mark.parametrize(
        "convert",
        [
            *(lambda a, dtype=dtype: a.astype(dtype) for dtype in ("f2", "f4", ">f8", "i1", "u8", "O")),
            pd.DataFrame,
            lambda a: pd.DataFrame(a).astype({0: "Int64", 1: "float32"}),
            lambda a: pl.DataFrame(a, orient="row"),
            lambda a: np.frombuffer(b"\0" + a.tobytes(), offset=1).reshape(a.shape),
        ],
    )
    def test_any_real_matrix_is_accepted(self, kernel, convert):
        points = np.random.default_rng(0).integers(0, 9, (40, 3)).astype(float)
        np.testing.assert_array_equal(kernel(convert(points)), kernel(points))

    @pytest.mark.parametrize("maximize", [True, [True, False, True], np.array([False, True, False])])
    def test_maximize_flips_columns_and_leaves_the_input(self, kernel, maximize):
        points = np.random.default_rng(0).random((40, 3))
        original = points.copy()
        flipped = np.where(maximize, -points, points)
        np.testing.assert_array_equal(kernel(points, maximize=maximize), kernel(flipped))
        np.testing.assert_array_equal(points, original)

    @pytest.mark.parametrize("maximize", [[True], [0, 1], "accuracy", None])
    def test_a_bad_maximize_is_refused(self, kernel, maximize):
        with pytest.raises((TypeError, ValueError), match="maximize must be one bool"):
            kernel([[1, 2], [2, 1]], maximize=maximize)


def test_the_public_rank_cases(public_data):
    cases = moocore_suite.cases(public_data("moocore_testsuite"), "rank")
    assert len(cases) == 3
    for case in cases:
        np.testing.assert_array_equal(pt.pareto_rank(case["sets"][0]), np.ravel(case["expected"]))


def test_the_public_filter_cases(public_data):
    cases = moocore_suite.cases(public_data("moocore_testsuite"), "filter")
    assert len(cases) == 4
    for case in cases:
        for points, expected in zip(case["sets"], case["expected"], strict=True):
            # The suite lists equal rows once.
            kept = np.unique(points[pt.is_nondominated(points)], axis=0)
            np.testing.assert_allclose(kept, np.unique(expected, axis=0), rtol=1e-12)
