import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import paretune as pt
from benches.shapes import SHAPES
from paretune.errors import TooLargeError
from tests.kernels.ctrl_c import seconds_until_interrupted
from tests.reference import indicators as reference
from tests.strategies import layouts, point_sets

INF = math.inf
ratio = partial(pt.epsilon_indicator, multiplicative=True)
ALL = [pt.igd, pt.igd_plus, pt.epsilon_indicator, ratio]


@st.composite
def pairs_of_sets(draw):
    columns = st.just(draw(st.integers(1, 6)))
    points = draw(point_sets(st.integers(0, 40), columns))
    targets = draw(point_sets(st.integers(1, 20), columns, infinities=False))
    return points, targets, draw(st.lists(st.booleans(), min_size=points.shape[1], max_size=points.shape[1]))


@pytest.mark.slow
@settings(max_examples=100)
@given(pairs_of_sets(), layouts)
def test_indicators_match_the_reference(sets, layout):
    points, targets, maximize = sets
    flipped = [(rows * np.where(maximize, -1, 1)).tolist() for rows in (points, targets)]
    for function, plain in [
        (pt.igd, reference.igd),
        (pt.igd_plus, reference.igd_plus),
        (pt.epsilon_indicator, reference.epsilon_additive),
    ]:
        result = function(layout(points), layout(targets), maximize=maximize)
        assert result == pytest.approx(plain(*flipped), rel=1e-12, abs=0)
    points, targets = abs(points) + 0.1, abs(targets) + 0.1
    expected = reference.epsilon_multiplicative(points.tolist(), targets.tolist(), maximize)
    assert ratio(layout(points), layout(targets), maximize=maximize) == expected


@pytest.mark.slow
@settings(max_examples=20)
@given(point_sets(st.sampled_from([400, 1025, 4097]), st.integers(1, 5)), st.sampled_from(list(SHAPES)))
def test_large_sets_match_all_pairs(points, shape):
    targets = SHAPES[shape](np.random.default_rng(0), 160, points.shape[1])
    gaps = points.T[:, None] - targets.T[:, :, None]
    assert pt.igd(points, targets) == pytest.approx(np.sqrt((gaps**2).sum(0).min(1)).mean(), rel=1e-12)
    shortfalls = (gaps.clip(0) ** 2).sum(0)
    assert pt.igd_plus(points, targets) == pytest.approx(np.sqrt(shortfalls.min(1)).mean(), rel=1e-12)
    assert pt.epsilon_indicator(points, targets) == gaps.max(0).min(1).max()


@pytest.mark.slow
@pytest.mark.parametrize("maximize", [False, True])
@pytest.mark.parametrize("m", [2, 3])
def test_epsilon_of_close_fronts_matches_all_pairs(m, maximize):
    points, targets = np.split(SHAPES["sphere"](np.random.default_rng(m), 2500, m) + 1, [1000])
    a, r = points.T[:, None], targets.T[:, :, None]
    assert (
        pt.epsilon_indicator(points, targets, maximize=maximize)
        == (r - a if maximize else a - r).max(0).min(1).max()
    )
    assert ratio(points, targets, maximize=maximize) == (r / a if maximize else a / r).max(0).min(1).max()


def test_a_set_stands_in_for_itself_perfectly():
    front = SHAPES["simplex"](np.random.default_rng(0), 3000, 3)
    assert [function(front, front) for function in ALL] == [0, 0, 0, 1]


@pytest.mark.parametrize("scale", [1e-300, 1e-170, 1e170, 1e300])
@pytest.mark.parametrize("function", [pt.igd, pt.igd_plus])
def test_distances_survive_squares_that_floats_cannot_hold(function, scale):
    assert function([[4 * scale, 5 * scale]], [[scale, scale]]) == pytest.approx(5 * scale, rel=1e-12, abs=0)
    assert function([[1e300, 1e300], [4, 5]], [[1, 1]]) == 5


@pytest.mark.parametrize("function", ALL)
def test_threads_change_nothing(function):
    points, targets = np.split(SHAPES["sphere"](np.random.default_rng(0), 12_000, 3), [2000])
    before, results = pt.get_num_threads(), set()
    try:
        for threads in (1, 3):
            pt.set_num_threads(threads)
            results.add(function(points, targets))
    finally:
        pt.set_num_threads(before)
    assert len(results) == 1


@pytest.mark.parametrize("function", ALL)
@pytest.mark.parametrize(
    ("points", "targets", "message"),
    [
        ([[1, 1], [1, None]], [[1, 1]], "points has NaN in row 1"),
        ([[1, 1]], [[1, 1], [1, INF]], "reference has NaN or an infinity in row 1"),
        ([[1, 1]], [[1, 1, 1]], "reference has 3 columns, but points has 2"),
        ([[1, 1]], [1, 1], "reference must be a set of points"),
        ([[1, 1]], np.empty((0, 2)), "reference has no rows"),
        ([1, 1], [[1, 1]], "points must have one row per point"),
    ],
)
def test_bad_sets_are_refused_by_name(function, points, targets, message):
    with pytest.raises(ValueError, match=message):
        function(points, targets, maximize=True)


def test_ratios_need_positive_values():
    with pytest.raises(ValueError, match="points has a value of 0 or less in row 1"):
        ratio([[1, 1], [1, 0]], [[1, 1]])
    with pytest.raises(ValueError, match="reference has a value of 0 or less in row 0"):
        ratio([[1, 1]], [[-1, 1]], maximize=True)


@pytest.mark.slow
def test_long_calls_are_interrupted_and_endless_ones_refused():
    points = np.random.default_rng(0).random((400_000, 30))
    assert seconds_until_interrupted(lambda: pt.igd(points[:20_000], points[20_000:]), 0.2) < 2
    with pytest.raises(TooLargeError, match="use a sample"):
        pt.igd(points, np.random.default_rng(1).random(points.shape))
