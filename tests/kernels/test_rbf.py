import copy
import os
import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import CubicSpline, RBFInterpolator
from scipy.spatial.distance import cdist

import paretune as pt
from paretune.errors import TooLargeError
from tests.reference.rbf import cubic_rbf, precise_predictions

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def smooth(x):
    return np.sin(3 * x).sum(axis=1)


def sample(n, d, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.random((n, d))
    return x, smooth(x), rng.random((50, d))


def grown(x, y, first=1, step=1, **options):
    model = pt.CubicRBF(x[:first], y[:first], **options)
    for start in range(first, len(x), step):
        model.add(x[start : start + step], y[start : start + step])
    return model


@st.composite
def lattice_data(draw):
    """Few distinct values, so that repeats, constant axes and collinear points are common."""
    n, d = draw(st.integers(1, 14)), draw(st.integers(1, 4))
    x = draw(arrays(np.int64, (n, d), elements=st.integers(-3, 3)))
    y = draw(arrays(np.float64, n, elements=st.floats(-10, 10)))
    return x, y, draw(arrays(np.float64, (5, d), elements=st.floats(-4, 4)))


@pytest.mark.slow
@given(lattice_data(), st.integers(1, 14), st.integers(1, 4))
def test_it_equals_the_reference_however_the_points_arrive(data, first, step):
    x, y, queries = data
    expected = list(map(cubic_rbf(x.tolist(), y.tolist()), queries.tolist()))
    assert_allclose(grown(np.asfortranarray(x), y, first, step).predict(queries), expected, atol=1e-7)


@given(st.integers(0, 250), st.integers(2, 40), st.integers(1, 3), st.integers(1, 300), st.integers(0, 99))
def test_it_equals_scipy(extra, d, outputs, first, seed):
    x, _, queries = sample(d + 2 + extra, d, seed)
    y = np.column_stack([smooth(x * (output + 1)) for output in range(outputs)])
    expected = RBFInterpolator(x, y, kernel="cubic", degree=1)(queries)
    assert_allclose(grown(x, y, first, step=1 + seed).predict(queries), expected, atol=1e-6)


@pytest.mark.parametrize("third", [1, 1 + 1e-9])
@pytest.mark.parametrize("first", [1, 2, 4])
def test_repeats_are_averaged(third, first):
    model = grown([0, 1, third, 2], [0, 1, 3, 0], first)
    assert_allclose(model.predict([1, 0.5]), [2, 1.375], rtol=1e-8)


def test_degenerate_points_fit_and_the_tail_is_flat_across_them():
    on_axis = pt.CubicRBF([(0, 7), (1, 7), (2, 7)], [0, 2, 0])
    assert_allclose(on_axis.predict([(0.5, 7)]), [1.375])
    assert_allclose(*on_axis.predict([(0.5, 6), (0.5, 8)]))
    assert_allclose(pt.CubicRBF([(0, 0), (0.1, 0.3), (0.2, 0.6)], [0, 2, 0]).predict([0.05, 0.15]), [1.375])
    assert_allclose(pt.CubicRBF([(1, 2, 3)], [5]).predict([(9, 9, 9)]), [5])
    assert_allclose(pt.CubicRBF([(0, 0, 0), (2, 0, 0)], [0, 4]).predict([(1, 5, 5)]), [2])


def test_an_axis_that_varies_by_rounding_alone_is_constant():
    x = np.column_stack([np.arange(3), 1e6 + np.spacing(1e6) * np.array([0, 1, 0])])
    assert_allclose(pt.CubicRBF(x, [0, 2, 0]).predict([0.5, 1e6]), [1.375])


def test_a_narrow_axis_keeps_its_slope():
    x, _, queries = sample(40, 2)
    widths, slopes = np.array([1e3, 1e-5]), np.array([1.0, 2.0])
    assert_allclose(
        pt.CubicRBF(x * widths, x @ slopes).predict(queries * widths), queries @ slopes, atol=1e-6
    )


@pytest.mark.parametrize("d", [1, 2, 6, 19])
@pytest.mark.parametrize("shrink", [0.97, 0.95, 0.8])
def test_ever_closer_points_added_one_at_a_time_equal_a_fresh_fit(d, shrink):
    x, _, queries = sample(300, d)
    x = 0.3 + (x - 0.5) * shrink ** np.arange(300)[:, None]
    y, queries = smooth(x), np.vstack([queries - 0.2, x])
    model = grown(x, y)
    assert_allclose(model.predict(queries), pt.CubicRBF(x, y).predict(queries), atol=1e-6)
    assert_allclose(model.predict(x), y, atol=1e-6)


def test_a_noisy_cluster_is_smoothed_and_leaves_the_other_points_interpolated():
    x, y, _ = sample(300, 2)
    rng = np.random.default_rng(1)
    x[50:] = 0.5 + 1e-5 * x[50:]
    y[50:] = smooth(x[50:]) + 1e-3 * rng.standard_normal(250)
    for model in (grown(x, y, smooth=True), pt.CubicRBF(x, y, smooth=True)):
        assert_allclose(model.predict(x[:50]), y[:50], atol=1e-4)
        assert_allclose(model.predict(x[50:]), smooth(x[50:]), atol=5e-3)


@pytest.mark.parametrize("d", [1, 3])
@pytest.mark.parametrize("far", [1e2, 1e4, 1e6])
@pytest.mark.parametrize("row", [0, 59])
def test_a_distant_point_costs_the_others_no_accuracy(d, far, row):
    x, y, queries = sample(60, d)
    x[row] = far * (1 + x[row])
    expected = precise_predictions(x.tolist(), y.tolist(), queries.tolist())
    for model in (pt.CubicRBF(x, y), grown(x, y)):
        assert_allclose(model.predict(queries), expected, atol=1e-13 * far + 1e-9)
        assert_allclose(np.delete(model.predict(x) - y, row), 0, atol=1e-9)
        assert_allclose(model.predict(x[[row]]), y[row], atol=1e-11 * far)
        assert_allclose(model.predict_with_distance(x + 0.01)[1], cdist(x + 0.01, x).min(axis=1), rtol=1e-4)


@pytest.mark.parametrize("x", [[0, 1, 2, 3, 50, 1e5, 1e10, 4], [0, *(1.7e9 + np.arange(20.0) ** 2)]])
def test_points_at_several_distances_give_the_natural_spline(x):
    y, ordered = np.cos(np.arange(len(x))), np.argsort(x)
    queries = np.median(x) + np.linspace(-2, 2, 9)
    expected = CubicSpline(np.array(x)[ordered], y[ordered], bc_type="natural")(queries)
    assert_allclose(pt.CubicRBF(x, y).predict(queries), expected, atol=1e-6)


def test_a_distant_point_may_be_the_only_one_off_the_flat():
    x, y, queries = sample(40, 2)
    x[:, 1] = queries[:, 1] = 7
    x[9] = 1e7
    expected = pt.CubicRBF(np.delete(x, 9, axis=0), np.delete(y, 9)).predict(queries)
    assert_allclose(grown(x, y).predict(queries), expected, atol=1e-9)


def test_extrapolation_keeps_its_digits():
    assert_allclose(pt.CubicRBF([0, 1, 2], [0, 2, 0]).predict([1e9, -1e12]), [6 - 3e9, -3e12], rtol=1e-12)


@pytest.mark.parametrize(("middle", "step"), [(1, 1e-10), (0, 1e-17)])
def test_repeats_that_differ_by_rounding_are_averaged_however_many_they_are(middle, step):
    model = pt.CubicRBF([middle - 1, middle + 1, *(middle + step * np.arange(20))], [0, 0, *[1, 3] * 10])
    assert_allclose(model.predict([middle, middle - 0.5]), [2, 1.375], rtol=1e-8)


def test_smoothing_that_is_not_slight_is_reported():
    x, y, _ = sample(40, 2)
    x[::2] += 1e5
    with pytest.warns(RuntimeWarning, match="too many scales.*smooth=True"):
        pt.CubicRBF(x, y).predict(x)
    assert np.isfinite(copy.copy(pt.CubicRBF(x, y, smooth=True)).predict(x)).all()


@pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (1e200, 0), (1, 1e6)])
def test_the_units_of_x_do_not_matter(scale, shift):
    x, y, queries = sample(60, 3)
    values, distances = grown(x * scale + shift, y, 30).predict_with_distance(queries * scale + shift)
    assert_allclose(values, pt.CubicRBF(x, y).predict(queries), atol=1e-7)
    assert_allclose(distances / scale, cdist(queries, x).min(axis=1), atol=1e-8)


def test_distances_are_accurate_however_small():
    x, y, queries = sample(101, 5)
    queries = np.vstack([queries, x[:15] + 10.0 ** -np.arange(15)[:, None], x[-1]])
    model = pt.CubicRBF(x, y)
    values, distances = model.predict_with_distance(queries)
    assert_array_equal(values, model.predict(queries))
    assert_allclose(distances, cdist(queries, x).min(axis=1), rtol=1e-7, atol=1e-15)


def test_new_values_equal_a_fresh_fit():
    x, y, queries = sample(120, 4)
    x[7] = x[3]
    model = pt.CubicRBF(x, y)
    for values in (x**2, x[:, 0] * y):
        model.predict(queries)
        model.set_y(values)
        assert_array_equal(model.predict(queries), pt.CubicRBF(x, values).predict(queries))
        assert_array_equal(model.y, values)


def test_shapes_follow_y_and_flat_x_is_one_point():
    x, y, queries = sample(10, 3)
    for values, tail in [(y, ()), (y[:, None], (1,)), (x[:, :2], (2,))]:
        model = pt.CubicRBF(pd.DataFrame(x[:9], dtype="float32"), values[:9].tolist())
        model.add(x[9], values[9])
        model.add([], [])
        assert len(model) == 10
        assert model.predict(queries).shape == (50, *tail)
        assert model.predict(np.empty((0, 3))).shape == (0, *tail)
        assert_allclose(model.predict(x[9]), values[9:])


def test_it_keeps_its_own_copy_of_the_data():
    x, y, queries = sample(10, 2)
    expected = pt.CubicRBF(x, y).predict(queries)
    model = pt.CubicRBF(x, y)
    x[:], y[:], model.y[:] = 0, 0, 0
    assert_array_equal(model.predict(queries), expected)


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_goes_on_exactly_like_the_original(clone):
    x, y, queries = sample(330, 4)
    x[300], original = x[150], pt.CubicRBF(x[:280], y[:280])
    for point, value in zip(x[280:-1], y[280:-1], strict=True):
        original.add(point, value)
        original.predict(queries)
    duplicate = clone(original)
    for model in (original, duplicate):
        model.add(x[-1], y[-1])
    assert len(duplicate) == 330
    assert_array_equal(duplicate.predict(queries), original.predict(queries))


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda model: pt.CubicRBF([], []), "x has no rows"),
        (lambda model: pt.CubicRBF(np.empty((2, 0)), [1, 2]), "x has no columns"),
        (lambda model: pt.CubicRBF(np.ones((2, 2, 2)), [1, 2]), "x must have one row per point"),
        (lambda model: pt.CubicRBF([0, np.nan], [1, 2]), "x has NaN.* row 1"),
        (lambda model: pt.CubicRBF([0, 1], [1, np.inf]), "y has NaN or an infinity in row 1"),
        (lambda model: pt.CubicRBF([0, 1], [1, 2, 3]), "y has 3 rows, but x has 2"),
        (lambda model: model.predict([[1, 2, 3]]), "x has 3 columns"),
        (lambda model: model.predict([[0, 0], [np.nan, 0]]), "x has NaN.* row 1"),
        (lambda model: model.predict([[0, 0], [1e200, 0]]), "row 1 of x overflows"),
        (lambda model: model.add([0.5, 0.5], [1, 2]), "y has 2 columns"),
        (lambda model: model.add([0.5, 0.5], np.nan), "y has NaN"),
        (lambda model: model.add([1e200, 0], 1), "too wide a range"),
        (lambda model: model.set_y([1, 2]), "y has 2 rows"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(misuse, message):
    x, y, queries = sample(10, 2)
    model = pt.CubicRBF(x, y)
    with pytest.raises(ValueError, match=message):
        misuse(model)
    assert_array_equal(model.predict(queries), pt.CubicRBF(x, y).predict(queries))


def test_the_limit_counts_distinct_points():
    x, y, queries = sample(pt.CubicRBF.MAX_POINTS + 1, 3)
    with pytest.raises(TooLargeError, match=r"20000 distinct points.*subset"):
        pt.CubicRBF(x, y)
    model = pt.CubicRBF(np.tile(x[:100], (300, 1)), np.tile(y[:100], 300))
    with pytest.raises(TooLargeError):
        model.add(x, y)
    model.add(x[100], y[100])
    assert_allclose(model.predict(queries), pt.CubicRBF(x[:101], y[:101]).predict(queries))


def test_results_depend_on_neither_threads_nor_the_other_queries():
    x, y, _ = sample(900, 5)
    queries, results = np.random.default_rng(1).random((3001, 5)), []
    for threads in (1, 3):
        pt.set_num_threads(threads)
        model = pt.CubicRBF(x, y)
        results.append(model.predict_with_distance(queries))
    pt.set_num_threads(None)
    assert_array_equal(*results)
    assert model.predict(queries[1234]) == results[0][0][1234]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs a timer signal")
@pytest.mark.parametrize("work", ["add", "predict"])
def test_ctrl_c_is_prompt_and_leaves_the_model_whole(work):
    x, y, queries = sample(8000, 10)
    model, many = pt.CubicRBF(x[:1500], y[:1500]), np.tile(x, (200, 1))
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    start = time.thread_time()
    with pytest.raises(KeyboardInterrupt):
        model.add(x[1500:], y[1500:]) if work == "add" else model.predict(many)
    assert time.thread_time() - start < 0.5
    signal.signal(signal.SIGALRM, previous)
    model.add(x[-1], y[-1])
    rows = [*range(1500), -1]
    assert_allclose(model.predict(queries), pt.CubicRBF(x[rows], y[rows]).predict(queries), atol=1e-8)


def run(script, **environment):
    command = [sys.executable, "-c", "import numpy as np, paretune as pt\n" + script]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.parametrize("simd", ["off", "avx2"])
def test_every_instruction_set_agrees(simd):
    script = """
rng = np.random.default_rng(0)
x = rng.random((150, 4))
print(*np.ravel(pt.CubicRBF(x, np.sin(3 * x).sum(axis=1)).predict_with_distance(rng.random((50, 4)))))
"""
    x, y, queries = sample(150, 4)
    printed = np.array(run(script, PARETUNE_SIMD=simd).stdout.split(), dtype=float)
    assert_allclose(printed, np.ravel(pt.CubicRBF(x, y).predict_with_distance(queries)), atol=1e-9)
