"""Halving, Hyperband and Median, through a study."""

import math
from collections import Counter

import numpy as np
import pytest

import paretune as pt
from benches import stopping
from paretune.stoppers import Halving, Hyperband, Median
from paretune.stoppers.rung import WINDOW

every = pytest.mark.parametrize("kind", [Halving, Hyperband, Median])


def new_study(stopper, **goal):
    goal = goal or {"minimize": "y"}
    return pt.Study({"x": pt.Float(0, 1)}, sampler=pt.samplers.Random(), stopper=stopper, seed=0, **goal)


def replay(stopper, curves, **goal):
    study = new_study(stopper, **goal)
    study.optimize(lambda trial: (row for row in curves[trial.number]), trials=len(curves))
    return study


def steps(study):
    return [len(trial.curve) for trial in study.trials]


def verdicts(stopper, rows, **goal):
    """Return the verdicts on running trials that each report one row."""
    study = new_study(stopper, **goal)
    return [study.ask().report(row) for row in rows]


def learning(trial, epochs=30):
    x = trial.params["x"]
    for epoch in range(1, epochs + 1):
        yield {"y": x + 1 / epoch, "gain": -x - 1 / epoch, "cost": trial.seed % 100 - 10 * x}


def test_halving_keeps_a_third_at_each_rung():
    levels = [5, 6, 4, 7, 8, 4.5, 9, 9, 4.7, 1]
    study = replay(Halving(first_step=1), [[level] * 20 for level in levels])
    assert steps(study) == [20, 1, 20, 1, 1, 3, 1, 1, 3, 20]
    assert [trial.state == "stopped" for trial in study.trials] == [count < 20 for count in steps(study)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stopper", "epochs", "expected"),
    [
        (Halving(), 30, {3, 9, 30}),
        (Halving(), 5, {1, 3, 5}),
        (Halving(), 1000, {27, 81, 243, 729, 1000}),
        (Halving(eta=2, first_step=5), 30, {5, 10, 20, 30}),
        (Hyperband(max_steps=15), 15, {1, 5, 15}),
        (Hyperband(), 15, {1, 5, 15}),
        (Hyperband(max_steps=27), 27, {3, 9, 27}),
        (Median(first_step=2, every=10), 20, {2, 12, 20}),
    ],
)
def test_trials_stop_only_at_the_rungs(stopper, epochs, expected):
    study = new_study(stopper)
    study.optimize(lambda trial: learning(trial, epochs), trials=300)
    assert set(steps(study)) == expected


def test_hyperbands_brackets():
    assert Hyperband().brackets(15) == [(9, 1), (5, 5), (3, 15)]
    assert Hyperband().brackets(243) == [(243, 1), (98, 3), (41, 9), (18, 27), (9, 81), (6, 243)]
    assert Hyperband().brackets(1) == [(1, 1)]
    # Each trial is worse than all before it, so it ends at its bracket's first step.
    study = replay(Hyperband(max_steps=15), [[number] * 15 for number in range(34)])
    assert Counter(steps(study)[17:]) == {1: 9, 5: 5, 15: 3}


def test_hyperband_finds_a_late_bloomer_that_halving_stops():
    bloomer = [9.0] * 10 + [0.0] * 17
    curves = [bloomer if number > 20 and number % 2 else [1 + number / 100] * 27 for number in range(60)]
    assert replay(Halving(), curves).best().metrics["y"] == 1
    assert replay(Hyperband(), curves).best().metrics["y"] == 0


def test_median_stops_the_worse_half_once_enough_have_reported():
    assert verdicts(Median(first_step=1, min_trials=5), [1, 2, 3, 9, 3.5, 2.5, 2.7, 2.9]) == [True] * 4 + [
        0,
        1,
        1,
        0,
    ]


@pytest.mark.parametrize("stopper", [Halving(first_step=1), Median(first_step=1, min_trials=1)])
@pytest.mark.parametrize(("row", "goes_on"), [((6, 6), False), ((0.5, 20), True), ((4.9, 5.1), True)])
def test_a_dominated_run_stops_and_one_on_the_front_goes_on(stopper, row, goes_on):
    assert verdicts(stopper, [(1, 9), (5, 5), (9, 1), row], minimize=["a", "b"]) == [True] * 3 + [goes_on]


@pytest.mark.parametrize(("row", "goes_on"), [((9, 0.5), True), ((2.9, 7.1), False)])
def test_spread_decides_within_a_front(row, goes_on):
    rows = [(0, 0), (1, 9), (2.8, 7.2), (3, 7), (8, 1), *[(20, 20)] * 5, row]
    assert verdicts(Halving(first_step=1), rows, minimize=["a", "b"])[-1] == goes_on


@pytest.mark.parametrize(
    ("row", "goes_on"), [((3.5, -3.5), False), ((50, -50), True), ((101, -101), True), ((3, -3.1), True)]
)
def test_a_crowded_first_front_takes_only_what_adds_to_it(row, goes_on):
    rows = [(100, -100)] + [(2 * place - 1, 1 - 2 * place) for place in range(20)]
    assert all(verdicts(Halving(first_step=1), [*rows[:11], row], minimize=["a", "b"]))
    assert verdicts(Halving(first_step=1), [*rows, row], minimize=["a", "b"])[-1] == goes_on


def test_a_run_is_judged_by_its_latest_row_which_is_also_its_result():
    study = replay(Halving(), [[5] * 20, [1, 8, 9, *[9] * 17], [7, 6, 8, *[0] * 17]])
    assert steps(study) == [20, 3, 3]
    assert study.table()["y"].tolist() == [5, 9, 8]


def test_ties_go_on_at_the_top_but_not_on_a_plateau_below_it():
    assert all(verdicts(Halving(first_step=1), [1] * 9))
    assert verdicts(Halving(first_step=1), [0] + [1] * 8) == [True] + [False] * 8


@every
def test_maximising_is_minimising_the_negative(kind):
    studies = [new_study(kind(), **goal) for goal in ({"minimize": "y"}, {"maximize": "gain"})]
    for study in studies:
        study.optimize(learning, trials=80)
    assert steps(studies[0]) == steps(studies[1])
    assert sum(steps(studies[0])) < 0.6 * 80 * 30


@pytest.mark.slow
@every
def test_the_front_survives_when_curves_do_not_cross(kind):
    stopped, full = (new_study(stopper, minimize=["y", "cost"]) for stopper in (kind(), None))
    for study in (stopped, full):
        study.optimize(learning, trials=150)
    assert stopped.front.numbers.tolist() == full.front.numbers.tolist()
    assert sum(steps(stopped)) < 0.7 * sum(steps(full))


@every
@pytest.mark.parametrize("epochs", [1, 3, 9, 10, 27])
def test_the_last_epoch_is_never_marked_stopped(kind, epochs):
    study = new_study(kind())
    study.optimize(lambda trial: learning(trial, epochs), trials=60)
    assert all((trial.state == "complete") == (len(trial.curve) == epochs) for trial in study.trials)


def test_the_verdict_waits_a_step_where_many_runs_end():
    curves = [[1] * 30, [0.5] * 3, [0.4] * 3, [9] * 3, [9] * 30]
    study = replay(Halving(), curves)
    assert [trial.state for trial in study.trials[3:]] == ["complete", "stopped"]
    assert steps(study)[3:] == [3, 4]


def test_max_steps_protects_the_last_epoch_before_any_trial_completes():
    for stopper, expected in ((Halving(first_step=1), False), (Halving(first_step=1, max_steps=1), True)):
        assert verdicts(stopper, [1, 2]) == [True, expected]


def test_runs_beyond_a_fixed_limit_rank_last():
    rows = [{"y": 5, "size": 1}, {"y": 0, "size": 11}, {"y": 4, "size": 10}]
    assert verdicts(Halving(first_step=1), rows, minimize="y", at_most={"size": 10}) == [True, False, True]


@every
def test_a_limit_that_training_approaches_does_not_favour_fast_learners(kind):
    def objective(trial):
        size = trial.params["x"]
        for epoch in range(1, 31):
            yield {"size": size, "accuracy": (0.8 + size / 3) * (1 - 0.9 ** (epoch * (2 + 5 * size)))}

    goal = {"minimize": "size", "at_least": {"accuracy": 0.9}}
    stopped, full = new_study(kind(), **goal), new_study(None, **goal)
    for study in (stopped, full):
        study.optimize(objective, trials=60)
    assert stopped.best().number == full.best().number


@every
def test_an_objective_that_only_the_end_measures(kind, caplog):
    def objective(trial):
        for row in learning(trial):
            yield {"y": row["y"]}
        return {"latency": 1.0}

    study = new_study(kind(), minimize=["y", "latency"], at_most={"latency": 5})
    study.optimize(objective, trials=60)
    assert {trial.state for trial in study.trials} == {"complete", "stopped"}
    assert study.best().params["x"] == study.table()["x"].min()
    assert caplog.text.count("the reports lack 'latency'") == 1


def test_reports_without_an_objective_stop_nothing_and_earlier_values_carry_over():
    assert all(verdicts(Halving(first_step=1), [{"y": 1}, {"other": 9}, {"y": "soon"}, {"y": None}]))
    assert verdicts(Halving(first_step=1), [{"other": 0}] * 9 + [1, 2])[-2:] == [True, False]
    curves = [[{"y": level}, {"step": 2}, {"step": 3}, *[{"y": level}] * 9] for level in (1, 2)]
    assert steps(replay(Halving(), curves)) == [12, 3]


def test_nan_ranks_last_and_divergence_ends_a_run_between_rungs():
    nan = math.nan
    curves = [
        [nan] * 4 + [5] * 26,
        [nan] * 30,
        [4] * 12 + [nan] * 18,
        [3] * 12 + [nan] + [3] * 17,
        [nan] * 30,
    ]
    study = replay(Halving(), curves)
    assert steps(study) == [30, 9, 14, 30, 3]
    assert [trial.state for trial in study.trials] == ["complete", "failed", "failed", "complete", "failed"]


def test_infinities_are_ordinary_values():
    rows = [(math.inf, 0), (0, math.inf), (-math.inf, math.inf), (math.inf, math.inf)]
    assert verdicts(Halving(first_step=1), rows, minimize=["a", "b"], at_most={"a": math.inf}) == [1, 1, 1, 0]


def test_runs_that_later_fail_do_not_keep_the_front_empty():
    def objective(trial):
        yield from [trial.number] * 20
        if trial.number < 3:
            raise MemoryError

    study = new_study(Halving())
    study.optimize(objective, trials=6)
    assert [trial.number for trial in study.front] == [3]


@every
def test_a_run_that_is_repeated_counts_once(kind):
    interrupted = set()

    def objective(trial):
        if trial.number % 3 == 0 and trial.number not in interrupted:
            interrupted.add(trial.number)
            all(trial.report(-100) for _ in range(3))
            raise KeyboardInterrupt
        return learning(trial)

    broken, unbroken = new_study(kind()), new_study(kind())
    unbroken.optimize(learning, trials=60)
    for _ in range(20):
        with pytest.raises(KeyboardInterrupt):
            broken.optimize(objective, trials=60)
    broken.optimize(objective, trials=60)
    assert steps(broken) == steps(unbroken)


@pytest.mark.slow
@every
def test_a_resumed_study_judges_as_an_unbroken_one(kind, tmp_path):
    def objective(trial):
        return learning(trial, 2 + trial.seed % (3 + trial.number))

    unbroken = new_study(kind())
    unbroken.optimize(objective, trials=90)
    for total in (7, 30, 61, 90):
        resumed = new_study(kind(), minimize="y", storage=tmp_path / "study.db")
        resumed.optimize(objective, trials=total)
    assert steps(resumed) == steps(unbroken)


@pytest.mark.slow
@every
def test_what_a_verdict_looks_at_is_bounded(kind):
    study = new_study(kind())
    study.optimize(lambda trial: learning(trial, 4), trials=10 * WINDOW)
    stopper = study._scheduler.stopping.stopper
    assert max(len(rung.rows) for rung in stopper._rungs.values()) == WINDOW
    assert len(stopper._scorer.scores) <= 1


def test_one_stopper_serves_several_studies():
    stopper = Halving(first_step=1)
    assert verdicts(stopper, [0, 1]) == verdicts(stopper, [5, 6]) == [True, False]
    assert repr(stopper) == "Halving(eta=3, first_step=1, max_steps=None, min_trials=2)"


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [(Halving, "eta", 1), (Halving, "first_step", 0), (Hyperband, "max_steps", 1.5), (Median, "every", "2")],
)
def test_bad_arguments_are_named(kind, name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        kind(**{name: value})


@pytest.mark.slow
def test_halving_on_translation_curves(public_data):
    corpora = stopping.read_corpora(public_data("nmt_learning_curves") / "nmtlc.jsonl", "scratch")
    one, two = (
        stopping.measure(lambda runs, names=names: stopping.with_stopper("Halving", names, runs), corpora, 5)
        for names in (["perplexity"], ["perplexity", "size"])
    )
    assert np.all([one["steps"] <= 1 / 4, one["gap"] <= 0.01, two["steps"] <= 1 / 3, two["kept"] >= 0.98])
