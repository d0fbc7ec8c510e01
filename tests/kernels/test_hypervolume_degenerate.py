"""Curves and surfaces, which have algorithms of their own, in every order of the columns."""

import moocore
import numpy as np
import pytest
from numpy.testing import assert_allclose

import paretune as pt
from benches.shapes import SHAPES
from tests.reference import hypervolume as slow

THIN = ["curve", "curve-noisy", "powers", "powers-noisy", "bent-curve", "helix", "surface", "solid"]


def problem(shape, n, m):
    random = np.random.default_rng([n, m])
    points = SHAPES[shape](random, n, m)[:, random.permutation(m)]
    return points, 1.1 * points.max(axis=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "n", "m"),
    [(shape, *size) for shape in THIN for size in [(25, 4), (20, 6), (12, 12)]]
    + [("powers", 50, 8), ("bent-curve", 50, 7)],
)
def test_kernels_match_the_reference(shape, n, m):
    points, reference = problem(shape, n, m)
    for name in ("hypervolume", "hypervolume_contributions", "hypervolume_history"):
        expected = getattr(slow, name)(points.tolist(), reference.tolist())
        assert_allclose(getattr(pt, name)(points, reference), expected, rtol=1e-11)


@pytest.mark.parametrize("shape", THIN)
@pytest.mark.parametrize(("n", "m"), [(2000, 4), (600, 5), (60, 7)])
def test_volumes_match_moocore_in_both_orders_of_the_columns(shape, n, m):
    points, reference = problem(shape, n, m)
    expected = moocore.hypervolume(points, reference)
    assert pt.hypervolume(points, reference) == pytest.approx(expected, 1e-11)
    assert pt.hypervolume(points[:, ::-1], reference[::-1]) == pytest.approx(expected, 1e-11)


def test_a_long_curve_in_many_objectives_is_not_refused():
    # The boxes (t, ..., t, 1 - t, ..., 1 - t) have the area under (1 - x^(1/50))^50, which is 1 / C(100, 50).
    t = np.linspace(0, 1, 20_001)[:, None]
    points = -np.where(np.arange(100) % 2, t, 1 - t)
    assert pt.hypervolume(points, 0) == pytest.approx(1 / 100891344545564193334812497256, rel=0.01, abs=0)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_merged_columns_may_have_any_scale(scale):
    points, reference = problem("powers", 40, 4)
    units = np.where(np.corrcoef(points.T)[0] > 0, scale**0.5, scale**-0.5)
    assert pt.hypervolume(points * units, reference * units) == pytest.approx(
        pt.hypervolume(points, reference)
    )


def test_a_column_that_disagrees_in_one_row_is_not_merged():
    points, reference = problem("curve", 300, 5)
    points[137, np.argmin(points[137])] *= 0.5
    assert pt.hypervolume(points, reference) == pytest.approx(moocore.hypervolume(points, reference), 1e-12)
