import numpy as np
import pytest

from benches.suites.score import score
from benches.suites.task import CHECKPOINTS, FinishedError, Run, Task, best_losses, hypervolume_gaps


def curve(pace, floor=0.0):
    return np.maximum(1 / (pace * CHECKPOINTS), floor)[None]


def test_the_saving_is_taken_against_the_peer_that_ends_best():
    result = score(curve(4), {"slow": curve(1), "stuck": curve(100, floor=1e-3)}, 20_000)
    assert (result.peer, result.saving) == ("slow", pytest.approx(4, rel=0.06))


def test_a_quick_start_earns_nothing_if_the_end_is_worse():
    assert score(curve(100, floor=1e-3), {"peer": curve(1)}, 20_000).saving == pytest.approx(0.05, rel=0.06)


def test_only_feasible_points_count_and_the_budget_is_exact():
    task = Task(np.zeros(2), np.ones(2), lambda x: x, equalities=1)
    run = Run(task, 3)
    with pytest.raises(FinishedError):
        run.batch(np.array([[0.5, 1e-5], [0.1, -0.1], [0.7, 0], [0, 0]]))
    assert run.losses()[:, 0].tolist() == [0.5, np.inf, 0.7]
    assert best_losses(task, run.losses())[-1] == 0.5


def test_the_hypervolume_is_that_of_all_evaluations_so_far():
    losses = np.array([[0.55, 0.55]] * 10 + [[0, 0.55], [np.inf, np.inf]])
    gaps = hypervolume_gaps(losses, np.zeros(2), np.ones(2))
    assert gaps[[0, -1]] == pytest.approx([0.75, 0.5])
