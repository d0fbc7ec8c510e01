import numpy as np
import pytest

from paretune.surrogates.targets import Warp, clip_outliers

ORDINARY = [3.0, 1.0, 2.0, 9.0, 4.0]


@pytest.mark.parametrize("odd", [np.nan, np.inf, 1e12, 1e308])
def test_failures_and_blow_ups_become_the_worst_ordinary_value(odd):
    losses = np.array([[*ORDINARY, odd], [6, 5, 4, 3, 2, 1]]).T
    assert clip_outliers(losses).T.tolist() == [[*ORDINARY, 9.0], [6, 5, 4, 3, 2, 1]]


def test_minus_infinity_becomes_the_best_value():
    assert clip_outliers(np.array([[*ORDINARY, -np.inf]]).T)[-1] == 1.0


def test_the_slope_of_a_converged_search_is_kept():
    losses = np.append([0, 1e-15, 1e-9], np.logspace(-8, 3, 12))[:, None]
    assert np.array_equal(clip_outliers(losses), losses)


def test_nothing_finite_gives_zeros():
    assert clip_outliers(np.array([[np.nan], [np.inf]])).tolist() == [[0.0], [0.0]]


def test_a_warp_is_scaled_by_the_median():
    losses = np.array(ORDINARY)
    assert Warp.of(losses, 0.5).forward(losses) == pytest.approx(np.log(losses))


@pytest.mark.parametrize("losses", [[2.0], [2.0, 2.0, 2.0, 5.0]])
def test_ties_leave_a_warp_finite(losses):
    assert np.isfinite(Warp.of(np.array(losses), 0.1).forward(np.array(losses))).all()
