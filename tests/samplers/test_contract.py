"""What every sampler must do. Each one exported by `paretune.samplers` is tested with no arguments."""

import inspect
import json
import os
import subprocess
import sys

import numpy as np
import pytest

import paretune as pt
from paretune.samplers import Sampler
from paretune.samplers.population import AutoPopulation
from tests.samplers.stop_odd import StopOdd

pytestmark = pytest.mark.slow

exported = [getattr(pt.samplers, name) for name in pt.samplers.__all__]
CLASSES = [
    kind for kind in exported if inspect.isclass(kind) and issubclass(kind, Sampler) and kind is not Sampler
]
# These do not learn where good settings lie.
BLIND = {"Random", "Grid", "Expanding"}
# These leave the ranges that they were given, or stop short of a continuous one.
OWN_RANGES = {"Grid", "Expanding"}
# These learn little in so few trials, so it takes many seeds to tell them from chance.
POPULATIONS = {"NSGA2", "ParetoCMA", "ParetoDE"}
# This one solves such small problems early and then explores on purpose. tests/evolution judges its search.
RESTARTING = {"AutoPopulation"}

MIXED = {
    "lr": pt.Float(1e-4, 0.1, log=True),
    "width": pt.Int(8, 256, log=True),
    "batch": pt.Ordinal([16, 32, 64]),
    "optimizer": pt.Choice(["sgd", "adam", "lion"]),
    "momentum": pt.Float(0.5, 0.99, when={"optimizer": "sgd"}),
}
PLANE = {"x": pt.Float(0, 1), "y": pt.Float(0, 1)}


def having(wanted):
    chosen = [kind for kind in [*CLASSES, AutoPopulation] if wanted(kind.__name__)]
    return pytest.mark.parametrize("kind", chosen, ids=lambda kind: kind.__name__)


every = having(lambda name: True)
adaptive = having(lambda name: name not in BLIND | RESTARTING)
bounded = having(lambda name: name not in OWN_RANGES)


def mixed_metrics(trial):
    params = trial.params
    error = (np.log10(params["lr"]) + 2) ** 2 + 8 / params["width"] + abs(params.get("momentum", 0.7) - 0.9)
    return {"error": error, "size": params["width"] * (1 + params["batch"] / 64)}


def searched(kind, space, objective, trials, seed=0, **goal):
    study = pt.Study(space, sampler=kind(), seed=seed, **(goal or {"minimize": "loss"}))
    study.optimize(objective, trials=trials)
    return study


def searches(kind, space, objective, trials, **goal):
    """Return studies on enough seeds to judge the quality of the search."""
    seeds = range(41 if kind.__name__ in POPULATIONS | BLIND else 3)
    return [searched(kind, space, objective, trials, seed, **goal) for seed in seeds]


def settings_of(study):
    return [trial.params for trial in study.trials]


def distinct(study):
    return len({tuple(params.items()) for params in settings_of(study)})


@bounded
@pytest.mark.parametrize("objectives", [["error"], ["error", "size"]])
def test_mixed_spaces_give_valid_typed_settings(kind, objectives):
    study = searched(kind, MIXED, mixed_metrics, 40, minimize=objectives)
    assert distinct(study) == 40
    for params in settings_of(study):
        assert type(params["lr"]) is float and 1e-4 <= params["lr"] <= 0.1
        assert type(params["width"]) is int and 8 <= params["width"] <= 256
        assert params["batch"] in (16, 32, 64)
        assert ("momentum" in params) == (params["optimizer"] == "sgd")


@having(lambda name: name != "Expanding")
def test_a_finite_space_is_exhausted_without_repeats(kind):
    study = searched(
        kind, {"a": pt.Int(1, 4), "b": pt.Int(1, 5)}, lambda t: t.params["a"] * t.params["b"], 25
    )
    assert len(study.trials) == distinct(study) == 20
    assert study.exhausted
    with pytest.raises(pt.ExhaustedError):
        study.ask()


@bounded
def test_repeats_are_opt_in(kind):
    study = pt.Study({"a": pt.Int(1, 3)}, minimize="loss", sampler=kind(), seed=0, allow_repeats=True)
    study.optimize(lambda trial: trial.params["a"] + trial.seed % 7 / 100, trials=20)
    assert len(study.trials) == 20


@every
def test_an_enqueued_cell_is_tried_first_and_once(kind):
    study = pt.Study(
        {"a": pt.Choice([0, 1]), "b": pt.Ordinal([1, 2, 3])}, minimize="loss", sampler=kind(), seed=0
    )
    study.enqueue({"a": 1, "b": 2})
    study.optimize(lambda trial: trial.params["b"], trials=10)
    assert study.trials[0].params == {"a": 1, "b": 2}
    assert len(study.trials) == distinct(study) == 6


@every
def test_running_trials_and_results_in_reverse(kind):
    study = pt.Study(MIXED, minimize=["error", "size"], sampler=kind(), seed=1)
    for _ in range(3):
        for trial in reversed([study.ask() for _ in range(16)]):
            study.tell(trial, mixed_metrics(trial))
    assert distinct(study) == 48


@bounded
def test_batches_have_the_size_asked_for(kind):
    study = pt.Study(PLANE, minimize=["a", "b"], sampler=kind(), seed=2)
    for size in (1, 7, 30, 3):
        batch = study.ask_batch(size)
        assert len(batch) == size
        study.tell_batch(batch, {"a": batch.params["x"], "b": 1 - batch.params["x"] + batch.params["y"]})
    study.optimize(lambda b: {"a": b.params["x"], "b": b.params["y"]}, trials=70, vectorized=True)
    assert distinct(study) == 70


@every
def test_maximising_is_minimising_the_negative(kind):
    def height(trial):
        return -mixed_metrics(trial)["error"]

    up = searched(kind, MIXED, height, 30, maximize="f")
    down = searched(kind, MIXED, lambda trial: -height(trial), 30, minimize="f")
    assert settings_of(up) == settings_of(down)


@every
def test_one_sampler_object_serves_many_studies(kind):
    sampler, runs = kind(), []
    for _ in range(2):
        study = pt.Study(MIXED, minimize="error", sampler=sampler, seed=3)
        study.optimize(mixed_metrics, trials=20)
        runs.append(settings_of(study))
    assert runs[0] == runs[1]


def test_seeds_hold_across_processes_and_leave_the_global_generator_alone():
    program = """
import json, sys, numpy as np, paretune as pt
before = np.random.get_state()[1].copy()
space = {"x": pt.Float(0, 1), "k": pt.Choice(["a", "b", "c"]), "n": pt.Int(1, 9, when={"k": ["a", "b"]})}
runs = {}
for name in sys.argv[1:]:
    study = pt.Study(space, minimize=["p", "q"], sampler=getattr(pt.samplers, name)(), seed=7)
    study.optimize(lambda t: {"p": t.params["x"], "q": t.params.get("n", 4) - t.params["x"]}, trials=20)
    runs[name] = [t.params for t in study.trials]
assert (np.random.get_state()[1] == before).all()
print(json.dumps(runs))
"""
    command = [sys.executable, "-c", program, *(kind.__name__ for kind in CLASSES)]
    first, second = (
        json.loads(subprocess.check_output(command, env={**os.environ, "PYTHONHASHSEED": seed}))
        for seed in "12"
    )
    assert first == second


@every
@pytest.mark.parametrize("objectives", [["error"], ["error", "size"]])
def test_a_checkpoint_continues_exactly(kind, objectives):
    unbroken = searched(kind, MIXED, mixed_metrics, 45, seed=5, minimize=objectives)
    study = pt.Study(MIXED, minimize=objectives, sampler=kind(), seed=5)
    proposer = study._scheduler.proposals

    def restart(_, trial):
        if trial.number in (0, 4, 13, 14, 27, 38):
            saved = {name: np.array(array) for name, array in proposer.checkpoint().items()}
            assert all(array.dtype.kind in "biuf" for array in saved.values())
            proposer.reset()
            proposer.saved = saved

    study.optimize(mixed_metrics, trials=45, callbacks=restart)
    assert settings_of(study) == settings_of(unbroken)


@having(lambda name: name != "Expanding")
def test_only_candidates_are_proposed(kind):
    rng = np.random.default_rng(0)
    rows = {"x": rng.random(25), "y": rng.random(25)}
    study = pt.Study(PLANE, minimize="loss", sampler=kind(), seed=0, candidates=rows)
    study.optimize(lambda trial: trial.params["x"], trials=40)
    assert sorted(study.table()["x"]) == sorted(rows["x"])


@bounded
def test_imported_results_outside_the_space_do_no_harm(kind):
    study = pt.Study(PLANE, minimize="loss", sampler=kind(), seed=0)
    x = np.linspace(-1, 2, 30)
    study.add_trials({"x": x, "y": x[::-1], "loss": x})
    study.optimize(lambda trial: trial.params["x"], trials=50)
    assert all(0 <= trial.params["x"] <= 1 for trial in study.trials[30:])


@every
@pytest.mark.parametrize("odd", [0.0, np.inf, -np.inf, 1e300, np.nan])
def test_flat_and_extreme_results_do_no_harm(kind, odd):
    def objective(trial):
        return {"a": odd if trial.number % 3 == 1 else 0.0, "b": 1.0}

    for objectives in (["a"], ["a", "b"]):
        assert distinct(searched(kind, MIXED, objective, 25, minimize=objectives)) == 25


@bounded
def test_fixed_settings_and_one_dimension(kind):
    space = {"x": pt.Float(2, 2.2), "fixed": pt.Float(3, 3), "only": pt.Choice(["a"]), "n": pt.Int(4, 4)}
    study = searched(kind, space, lambda trial: (trial.params["x"] - 2.15) ** 2, 40)
    assert study.best().params == {"x": pytest.approx(2.15, abs=0.04), "fixed": 3.0, "only": "a", "n": 4}


@bounded
def test_nine_objectives(kind):
    names = [f"f{index}" for index in range(9)]
    space = {name: pt.Float(0, 1) for name in names}
    study = searched(
        kind, space, lambda t: {n: t.params[n] / sum(t.params.values(), 1) for n in names}, 60, minimize=names
    )
    assert distinct(study) == 60


@adaptive
def test_failures_become_rarer(kind):
    studies = searches(
        kind, {"x": pt.Float(0, 1)}, lambda t: x if (x := t.params["x"]) >= 0.3 else np.nan, 60
    )
    assert np.median([study.best().params["x"] for study in studies]) < 0.33
    # Trials close to the edge must fail now and then. Those far beyond it are waste: 7.5 of 30 by chance.
    assert np.mean([(study.table()["x"][30:] < 0.25).sum() for study in studies]) < 4


@adaptive
def test_limits_steer_the_search(kind):
    def objective(trial):
        return {"loss": trial.params["x"] + trial.params["y"], "margin": trial.params["x"]}

    studies = searches(kind, PLANE, objective, 80, minimize="loss", at_least={"margin": 0.6})
    losses = [study.best().metrics["loss"] for study in studies]
    assert min(losses) >= 0.6
    assert np.median(losses) < 0.68  # Random search gets 0.73.


@adaptive
def test_it_beats_random_search(kind):
    space = {f"x{index}": pt.Float(0, 1) for index in range(4)}

    def bowl(trial):
        return sum((value - 0.3) ** 2 for value in trial.params.values())

    def typical_best(kind):
        return np.mean([np.log(study.best().metrics["loss"]) for study in searches(kind, space, bowl, 80)])

    assert typical_best(kind) < typical_best(pt.samplers.Random) - 0.5


@every
def test_stopped_trials_are_observed(kind):
    def objective(trial):
        for epoch in (1, 2, 3):
            yield {"error": mixed_metrics(trial)["error"] + 1 / epoch}

    study = pt.Study(MIXED, minimize="error", sampler=kind(), stopper=StopOdd(), seed=0)
    study.optimize(objective, trials=30)
    assert [trial.state for trial in study.trials] == ["complete", "stopped"] * 15


@every
@pytest.mark.parametrize("is_reopened", [False, True])
def test_a_broken_objectives_failures_teach_nothing(kind, is_reopened, tmp_path):
    def opened():
        return pt.Study(PLANE, minimize="loss", sampler=kind(), seed=0, storage=tmp_path / "study.db")

    study = opened()
    with pytest.raises(ZeroDivisionError):
        study.optimize(lambda trial: 1 / 0, trials=20)
    study = opened() if is_reopened else study
    study.optimize(lambda trial: trial.params["x"], trials=20)
    assert [trial.state for trial in study.trials] == ["complete"] * 20
    assert {"kind": "broken", "trials": 10} in study.notes
    assert not study._scheduler.proposals.sampler().problem.results().failed.any()
