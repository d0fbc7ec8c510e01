import math

import numpy as np
import pytest

import paretune as pt
from paretune.samplers import Expanding


def search(space, objective, trials, seed=0, storage=None, **options):
    study = pt.Study(space, minimize="loss", sampler=Expanding(**options), seed=seed, storage=storage)
    study.optimize(lambda trial: objective(**trial.params), trials=trials)
    return study


def moves(study):
    return [note for note in study.notes if note["kind"] == "move"]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("best", [1e-5, 1.0])
def test_an_optimum_two_decades_outside(seed, best):
    space = {"lr": pt.Float(1e-3, 1e-2, log=True), "y": pt.Float(0, 1)}
    study = search(space, lambda lr, y: math.log10(lr / best) ** 2 + (y - 0.5) ** 2, 150, seed)
    assert abs(math.log10(study.best().params["lr"] / best)) < 0.35
    assert "Moved: lr from 0.001..0.01" in study.summary()
    assert len({(note["setting"], note["trial"]) for note in moves(study)}) == len(moves(study))


@pytest.mark.parametrize("seed", range(5))
def test_linear_stepped_and_integer_ranges_move(seed):
    space = {"x": pt.Float(0, 1), "n": pt.Int(4, 8, step=2), "s": pt.Float(0.3, 0.6, step=0.1)}
    study = search(space, lambda x, n, s: abs(x - 20) / 20 + abs(n - 30) / 30 + s, 400, seed)
    assert study.space["x"].high > 15 and study.space["n"].high >= 24 and study.space["s"].low == 0
    assert all(trial.params["n"] % 2 == 0 for trial in study.trials)
    assert all(trial.params["s"] == round(trial.params["s"], 1) for trial in study.trials)


def test_a_small_range_moves_before_it_runs_out():
    study = search({"n": pt.Int(1, 4)}, lambda n: abs(n - 20), 100)
    assert study.best().params == {"n": 20} and study.exhausted


def test_hard_limits_and_signs_hold():
    space = {"x": pt.Float(0.2, 0.5), "y": pt.Float(0.2, 0.5), "n": pt.Int(3, 9)}
    moved = [
        search(space, lambda x, y, n: y - x + n, 200, seed, limits={"x": (None, 0.9)}).space
        for seed in range(5)
    ]
    assert max(ranges["x"].high for ranges in moved) == 0.9
    assert min(ranges["y"].low for ranges in moved) == 0
    assert min(ranges["n"].low for ranges in moved) == 1


def test_an_endless_slope_stays_finite():
    study = search({"x": pt.Float(1, 10, log=True), "n": pt.Int(1, 5)}, lambda x, n: -math.log(x * n), 1500)
    assert study.space["x"].high == 1e300 and all(trial.state == "complete" for trial in study.trials)


def test_a_flat_objective_moves_at_most_once():
    assert len(moves(search({"x": pt.Float(1, 2)}, lambda x: 0, 300))) <= 1


def test_any_sampler_can_search_within():
    space = {"x": pt.Float(1e-3, 1e-2, log=True)}
    study = search(space, lambda x: math.log10(x) ** 2, 200, sampler=pt.samplers.ParetoCMA())
    assert study.best().params["x"] == pytest.approx(1, rel=0.02)


def test_moved_ranges_are_stored(tmp_path):
    arguments = {"x": pt.Float(1, 2)}, lambda x: -x
    search(*arguments, 45, storage=tmp_path / "a.db")
    resumed, unbroken = search(*arguments, 70, storage=tmp_path / "a.db"), search(*arguments, 70)
    assert resumed.table()["x"].tolist() == unbroken.table()["x"].tolist()
    assert repr(pt.Study.load(tmp_path / "a.db").space) == repr(unbroken.space)


@pytest.mark.parametrize(
    ("limits", "message"), [({"xx": (0, 1)}, "did you mean 'x'"), ({"x": (0.5, 3)}, "do not hold its range")]
)
def test_wrong_limits(limits, message):
    with pytest.raises(ValueError, match=message):
        search({"x": pt.Float(0, 1)}, lambda x: x, 1, limits=limits)


def test_a_large_front_is_thinned_and_keeps_its_knee():
    x, states = np.linspace(0.01, 0.99, 5000), []

    class Watched(pt.samplers.Expanding):
        def propose(self, count):
            states.append(self.state())
            return super().propose(count)

    study = pt.Study({"x": pt.Float(0, 1)}, minimize=["a", "b"], sampler=Watched(), seed=0)
    study.add_trials({"x": x, "a": x**2, "b": (1 - x) ** 2})
    study.ask()
    assert len(states[0]["front"]) < 1000
    assert study.best().number in states[0]["front"]
