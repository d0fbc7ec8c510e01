import numpy as np
import pytest

from paretune.benchmarks import Regret, mean_curve, times_fewer


def test_with_one_objective_regret_is_the_gap_over_the_typical_gap():
    curve = Regret([[2], [3]], [6]).curve([[np.nan], [10], [4], [5], [2]])
    assert curve.tolist() == [2, 2, 0.5, 0.5, 0]


def test_with_several_it_is_the_missing_share_of_the_hypervolume():
    curve = Regret([[0, 10], [1, 0], [1, 10]], [1, 10]).curve([[np.nan, 0], [1, 10], [0, 10], [1, 0]])
    assert curve == pytest.approx([1, 1 - 0.01 / 0.21, 1 - 0.11 / 0.21, 0])


def test_curves_are_geometric_means_above_a_floor():
    assert mean_curve([[1 - 1e-4, 0], [1e-2 - 1e-4, 0]]) == pytest.approx([0.1, 1e-4])


def test_evaluations_are_counted_to_the_best_regret_that_both_reach():
    quick, slow = [9, 3, 2, 1, 1, 1], [9, 9, 8, 7, 3, 3]
    assert (times_fewer(quick, slow), times_fewer(slow, quick)) == (2.5, 0.4)
