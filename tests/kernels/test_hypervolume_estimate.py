"""The estimate against exact volumes: no bias, and a standard error that means what it says."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import paretune as pt
from benches.shapes import SHAPES
from tests.reference import hypervolume as slow
from tests.strategies import layouts, point_sets


@given(point_sets(st.integers(0, 10), st.integers(1, 25)), layouts, st.sampled_from([1, 0.01]))
def test_it_is_near_the_reference(points, layout, margin):
    reference = np.where(np.isfinite(points), points, 0).max(axis=0, initial=0) + margin
    exact = slow.hypervolume(points.tolist(), reference.tolist())
    value, standard_error = pt.hypervolume_estimate(layout(points), reference, samples=20_000, seed=0)
    assert value == pytest.approx(exact, rel=1e-12, abs=6 * standard_error)
    assert standard_error <= 0.02 * exact


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "n", "m", "reference"),
    [
        ("sphere", 50, 2, 1.1),
        ("simplex", 200, 3, 1.1),
        ("sphere", 60, 8, 1.1),
        ("sphere", 60, 5, 10),
        ("inverted", 60, 8, 1),
        ("uniform", 100, 12, 1),
        ("sphere", 15, 50, 1.1),
    ],
)
def test_errors_are_centred_and_as_wide_as_stated(shape, n, m, reference):
    points = SHAPES[shape](np.random.default_rng(0), n, m)
    exact = pt.hypervolume(points, reference)
    runs = [pt.hypervolume_estimate(points, reference, samples=8000, seed=seed) for seed in range(200)]
    values, errors = np.transpose(runs) / exact
    stated = math.sqrt(np.mean(errors**2))
    assert abs(values.mean() - 1) < 4 * stated / math.sqrt(len(runs))
    assert 0.8 < values.std() / stated < 1.25
    assert np.mean(abs(values - 1) < 3 * errors) > 0.96


def test_the_error_falls_with_the_samples():
    points = SHAPES["sphere"](np.random.default_rng(0), 100, 6)
    few, many = (pt.hypervolume_estimate(points, 1.1, samples=n, seed=0) for n in (1e4, 1e6))
    assert 0 < many.standard_error < few.standard_error / 10


def test_only_a_seed_repeats_the_result():
    points = SHAPES["sphere"](np.random.default_rng(0), 20, 4)
    seeds = [1, 1, np.int64(1), 2, 2**70 + 3, None, None]
    assert len({pt.hypervolume_estimate(points, 1.1, seed=seed) for seed in seeds}) == 5


def test_trivial_sets_are_exact():
    assert pt.hypervolume_estimate([], [1, 1]) == (0, 0)
    assert pt.hypervolume_estimate([[1, 2], [9, 0]], 4) == (6, 0)
    assert pt.hypervolume_estimate([[3], [1]], 4) == (3, 0)
    assert pt.hypervolume_estimate([[-np.inf, 3], [0, 0]], 4) == (np.inf, 0)


def test_the_scales_of_the_columns_do_not_matter():
    points, scales = np.random.default_rng(0).random((30, 4)), np.array([1e200, 1e200, 1e-200, 1e-200])
    plain = pt.hypervolume_estimate(points, 1, seed=0)
    assert pt.hypervolume_estimate(points * scales, scales, seed=0).value == pytest.approx(plain.value, 1e-5)


@pytest.mark.parametrize("options", [{"samples": 0}, {"samples": 2.5}, {"samples": 1e12}, {"seed": -1}])
def test_bad_options_are_refused_by_name(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        pt.hypervolume_estimate([[1, 1]], 2, **options)
