import numpy as np
import pytest

import paretune as pt
from paretune.samplers.candidates.pools import perturbed, pool_near, table_pool, uniform_pool
from paretune.space import Space
from tests.samplers.stop_odd import StopOdd


def problem_of(study):
    return study._scheduler.proposals.sampler().problem


def test_every_neighbour_differs_in_one_setting_that_can_move():
    space = Space(
        {
            "fixed": pt.Int(2, 2),
            "n": pt.Int(1, 9),
            "kind": pt.Choice(["a", "b", "c"]),
            "x": pt.Float(0, 1, when={"kind": "a"}),
        }
    )
    centre = space.snap(np.full((1, 4), 0.5))
    unit = perturbed(space, centre.repeat(200, axis=0), 1e-9, 0.0, np.random.default_rng(0))
    cells = space.decode(unit)
    found = [space.params(cells, row) for row in range(200)]
    assert {(params["n"], params["kind"]) for params in found} == {(4, "b"), (6, "b"), (5, "a"), (5, "c")}
    assert np.ptp([params["x"] for params in found if "x" in params]) > 0.5


@pytest.mark.parametrize("clip", [False, True])
def test_steps_past_an_end_are_reflected_or_clipped(clip):
    space, rng = Space({"x": pt.Float(0, 1)}), np.random.default_rng(0)
    unit = perturbed(space, np.full((500, 1), 0.9), np.full(500, 2.0), 1.0, rng, clip=clip)
    assert unit.min() >= 0 and unit.max() <= 1
    assert (unit == 1).any() == clip


def test_pools_hold_only_what_is_left():
    study = pt.Study({"n": pt.Int(1, 5)}, minimize="loss", sampler=pt.samplers.Random())
    study.add_trials({"n": [2, 4], "loss": [0.0, 1.0]})
    problem, rng = problem_of(study), np.random.default_rng(0)
    for pool in (pool_near(problem, rng.random((99, 1))), uniform_pool(problem, 99, rng)):
        assert sorted(pool.cells[:, 0]) == [1, 3, 5]
        assert np.array_equal(problem.space.decode(pool.unit), pool.cells)
    assert table_pool(problem, 9, rng) is None


def test_a_table_gives_its_rows():
    rows = {"n": [1, 2, 5]}
    study = pt.Study({"n": pt.Int(1, 5)}, minimize="loss", sampler=pt.samplers.Random(), candidates=rows)
    problem, rng = problem_of(study), np.random.default_rng(0)
    assert sorted(table_pool(problem, 9, rng).cells[:, 0]) == [1, 2, 5]
    assert len(table_pool(problem, 2, rng).cells) == 2


def test_stopped_trials_are_expected_to_gain_as_complete_ones_did():
    def objective(trial):
        for epoch in (1, 2, 4):
            yield {"size": trial.number, "accuracy": trial.number - 1 / epoch}

    sampler, goal = pt.samplers.Random(), {"minimize": "size", "maximize": "accuracy"}
    study = pt.Study({"x": pt.Float(0, 1)}, sampler=sampler, stopper=StopOdd(), **goal)
    study.optimize(objective, trials=4)
    problem = problem_of(study)
    problem.observations.advance(is_wanted=False)
    losses = problem.final_losses(problem.results())
    assert losses[:, 0].tolist() == list(range(4))
    assert losses[::2, 1].tolist() == [0.25, -1.75]
    assert (losses[1::2, 1] < problem.results().losses[1::2, 1] - 0.2).all()


def test_settings_move_with_the_given_probability_and_deviation():
    space = Space({f"x{index}": pt.Float(0, 1) for index in range(50)})
    steps = perturbed(space, np.full((400, 50), 0.5), 0.05, 0.3, np.random.default_rng(0)) - 0.5
    assert (steps != 0).mean() == pytest.approx(0.3, abs=0.02)
    assert steps[steps != 0].std() == pytest.approx(0.05, rel=0.05)
