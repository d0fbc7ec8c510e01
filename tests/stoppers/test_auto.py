"""The stopper that forecasts learning curves, through a study."""

import logging
import math

import numpy as np
import pytest

import paretune as pt
from paretune.stoppers import Auto

SPACE = {"x": pt.Float(0, 1), "width": pt.Float(0, 1)}
EPOCHS = 32
both_ways = pytest.mark.parametrize("resumable", [False, True])


def metrics_at(params, epoch):
    loss = (params["x"] - 0.3) ** 2 + 0.2 * (1 - params["width"]) + 0.5 / epoch
    return {"loss": loss, "accuracy": 1 - loss, "size": params["width"], "epochs": epoch}


def train(trial, steps=range(1, EPOCHS + 1), metrics=metrics_at):
    for step in steps:
        if step > trial.start_step and not trial.report(
            metrics(trial.params, step * EPOCHS / steps[-1]), step=step
        ):
            return


def new_study(max_steps=EPOCHS, resumable=False, seed=0, sampler=pt.samplers.Random, **options):
    options = options if options.keys() & {"minimize", "maximize"} else options | {"minimize": "loss"}
    return pt.Study(
        SPACE, sampler=sampler(), stopper=Auto(max_steps), resumable=resumable, seed=seed, **options
    )


def lengths(study):
    return [len(trial.curve) for trial in study.trials]


def ends(study, *names):
    return np.array([[metrics_at(trial.params, EPOCHS)[name] for name in names] for trial in study.trials])


@pytest.mark.slow
@both_ways
@pytest.mark.parametrize("seed", range(3))
def test_the_best_run_completes_and_most_steps_are_saved(resumable, seed):
    study = new_study(resumable=resumable, seed=seed)
    study.optimize(train, trials=40)
    assert study.best().metrics["loss"] == ends(study, "loss").min()
    assert sum(lengths(study)) < 0.4 * 40 * EPOCHS
    assert {trial.state for trial in study.trials} == {"complete", "stopped"}


@both_ways
@pytest.mark.slow
def test_the_front_of_two_objectives_is_kept(resumable):
    study = new_study(resumable=resumable, minimize=["loss", "size"])
    study.optimize(train, trials=50)
    assert study.hypervolume([0.5, 1.1]) > 0.99 * pt.hypervolume(ends(study, "loss", "size"), [0.5, 1.1])
    assert sum(lengths(study)) < 0.7 * 50 * EPOCHS


@pytest.mark.slow
def test_direction_and_units_change_no_decision():
    def rescaled(params, epoch):
        return {"score": 1e6 * (3 - metrics_at(params, epoch)["loss"])}

    plain, other = new_study(), new_study(maximize="score")
    plain.optimize(train, trials=25)
    other.optimize(lambda trial: train(trial, metrics=rescaled), trials=25)
    assert lengths(plain) == lengths(other)


@pytest.mark.parametrize("factor", [0.1, 250])
@pytest.mark.slow
def test_the_unit_of_the_steps_changes_no_decision(factor):
    plain, other = new_study(), new_study(EPOCHS * factor)
    plain.optimize(train, trials=25)
    other.optimize(lambda trial: train(trial, [factor * step for step in range(1, EPOCHS + 1)]), trials=25)
    assert lengths(plain) == lengths(other)


@pytest.mark.slow
@both_ways
def test_steps_may_be_uneven_and_differ_between_runs(resumable):
    def uneven(trial):
        train(trial, [*np.sort(np.random.default_rng(trial.number).uniform(0.5, EPOCHS, 24)), EPOCHS])

    study = new_study(resumable=resumable)
    study.optimize(uneven, trials=30)
    assert study.best().metrics["loss"] <= np.sort(ends(study, "loss")[:, 0])[1]
    assert sum(lengths(study)) < 0.5 * 30 * 25


@pytest.mark.slow
@both_ways
@pytest.mark.parametrize("max_steps", [None, 3 * EPOCHS])
def test_the_length_of_a_run_is_learned(max_steps, resumable):
    study = new_study(max_steps, resumable)
    study.optimize(train, trials=30)
    assert study.best().metrics["loss"] == ends(study, "loss").min()
    assert sum(lengths(study)) < 0.5 * 30 * EPOCHS


def test_a_slow_run_that_still_falls_outlasts_a_fast_one_that_has_turned():
    def fast(epoch):
        return 0.3 + 0.7 * math.exp(-epoch) + 0.005 * epoch

    def slow(epoch):
        return 0.2 + 0.8 * math.exp(-epoch / 5)

    curves = [lambda epoch, up=up: fast(epoch) + up for up in (0, 0.1, 0.2, 0.05)] + [slow]
    study = new_study()
    study.optimize(lambda trial: (curves[trial.number](epoch) for epoch in range(1, EPOCHS + 1)), trials=5)
    assert study.best().number == 4


@both_ways
@pytest.mark.parametrize(
    "goal",
    [
        {"minimize": "size", "at_least": {"accuracy": 0.85}},
        {"maximize": "accuracy", "at_most": {"size": 0.4}},
        {
            "maximize": "accuracy",
            "minimize": "size",
            "at_least": {"accuracy": 0.85},
            "at_most": {"size": 0.9},
        },
    ],
)
@pytest.mark.slow
def test_limits_are_judged_by_where_runs_will_end(goal, resumable):
    study, whole = (
        new_study(resumable=resumable, **goal),
        pt.Study(SPACE, sampler=pt.samplers.Random(), seed=0, **goal),
    )
    study.optimize(train, trials=40)
    whole.optimize(train, trials=40)
    reference = whole.reference_point()
    assert study.hypervolume(reference) > 0.9 * whole.hypervolume(reference)
    assert sum(lengths(study)) < 0.6 * 40 * EPOCHS


@both_ways
@pytest.mark.parametrize("trials", [1, 3])
def test_a_few_trials_give_a_result_even_if_no_limit_can_be_met(trials, resumable):
    study = new_study(resumable=resumable, at_most={"loss": -5})
    study.optimize(train, trials=trials)
    assert "complete" in [trial.state for trial in study.trials]


def test_a_cost_that_grows_with_training_is_forecast_too():
    def timed(params, epoch):
        return metrics_at(params, epoch) | {"seconds": epoch * (0.1 + params["width"])}

    study = new_study(at_most={"seconds": 0.6 * EPOCHS})
    study.optimize(lambda trial: train(trial, metrics=timed), trials=30)
    too_slow = [len(trial.curve) for trial in study.trials[2:] if trial.params["width"] > 0.55]
    assert len(too_slow) > 5
    assert max(too_slow) <= 2
    assert study.best().params["width"] <= 0.5


def test_results_from_elsewhere_are_to_be_beaten_too():
    plain, informed = new_study(), new_study()
    informed.add_trials([{"x": 0.3, "width": 1.0, "loss": -5.0}])
    plain.optimize(train, trials=20)
    informed.optimize(train, trials=21)
    assert lengths(informed).count(EPOCHS) == 1 < lengths(plain).count(EPOCHS)


@pytest.mark.slow
def test_five_objectives():
    def many(params, epoch):
        return {f"y{k}": (params["x"] - k / 20) ** 2 + params["width"] + 1 / epoch for k in range(5)}

    study = new_study(minimize=[f"y{k}" for k in range(5)])
    study.optimize(lambda trial: train(trial, metrics=many), trials=30)
    best = min(study.trials, key=lambda trial: many(trial.params, EPOCHS)["y2"])
    assert best.state == "complete"
    assert sum(lengths(study)) < 0.6 * 30 * EPOCHS


def test_a_diverged_run_is_stopped_but_not_one_whose_metric_is_undefined_at_first():
    curves = [[math.nan] * 3 + [1.0] * 29, [math.nan] * 3 + [0.5] * 29, [0.1] * 5 + [math.nan] * 27]
    study = new_study()
    study.optimize(lambda trial: (row for row in curves[trial.number]), trials=3)
    assert lengths(study) == [32, 32, 7]


@pytest.mark.parametrize("value", [0.0, 1e300, math.inf])
def test_runs_that_all_tie_do_no_harm(value):
    study = new_study(resumable=True, sampler=pt.samplers.Auto)
    study.optimize(lambda trial: train(trial, metrics=lambda *_: {"loss": value}), trials=10)
    assert study.best().metrics["loss"] == value


def test_an_objective_that_comes_only_at_the_end_is_warned_of(caplog):
    def objective(trial):
        yield from ({"loss": metrics_at(trial.params, epoch)["loss"]} for epoch in range(1, EPOCHS + 1))
        return {"size": trial.params["width"]}

    study = new_study(minimize=["loss", "size"])
    with caplog.at_level(logging.WARNING, "paretune"):
        study.optimize(objective, trials=15)
    assert caplog.text.count("the reports lack 'size'") == 1
    assert min(lengths(study)) < EPOCHS


def test_a_run_is_not_judged_before_it_reports_each_objective():
    def rarely(params, epoch):
        return {
            name: value
            for name, value in metrics_at(params, epoch).items()
            if name != "loss" or not epoch % 8
        }

    study = new_study(minimize=["loss", "size"])
    study.optimize(lambda trial: train(trial, metrics=rarely), trials=25)
    assert min(lengths(study)) == 8


def test_a_paused_run_goes_on_where_it_was_and_the_budget_is_kept():
    trained = []

    def objective(trial):
        def noted(params, epoch):
            trained.append((trial.number, epoch))
            return metrics_at(params, epoch)

        train(trial, metrics=noted)

    study = new_study(resumable=True, cost="epochs", sampler=pt.samplers.Auto)
    study.optimize(objective, budget=6 * EPOCHS)
    assert len(set(trained)) == len(trained) == study.spent
    assert study.spent < 7 * EPOCHS
    assert study.columns.resumed
    assert study.best().metrics["loss"] < 0.5 / EPOCHS + 0.01


@pytest.mark.slow
@both_ways
def test_four_workers(resumable):
    study = new_study(resumable=resumable)
    running = [[study.ask(), 0] for _ in range(4)]
    for turn in range(12 * EPOCHS):
        slot = running[turn % 4]
        slot[1] += 1
        if not slot[0].report(metrics_at(slot[0].params, slot[1]), step=slot[1]) or slot[1] == EPOCHS:
            study.tell(slot[0])
            slot[:] = [trial := study.ask(), trial.start_step]
    assert len(study.trials) > 30
    assert study.best().metrics["loss"] <= np.quantile(ends(study, "loss"), 0.15)


@both_ways
@pytest.mark.slow
def test_a_search_that_is_broken_off_goes_on_exactly(resumable, tmp_path):
    def opened(storage):
        return new_study(
            resumable=resumable, sampler=pt.samplers.Auto, minimize=["loss", "size"], storage=storage
        )

    whole = opened(None)
    whole.optimize(train, trials=16)
    for count in (4, 9, 13, math.inf):
        study = opened(tmp_path / "study.db")
        study.optimize(train, trials=16, callbacks=lambda study, _, count=count: len(study.trials) >= count)
    assert [(trial.params, trial.curve) for trial in study.trials] == [
        (trial.params, trial.curve) for trial in whole.trials
    ]


@pytest.mark.parametrize("max_steps", [0, -1, math.nan, "50"])
def test_bad_max_steps_are_refused(max_steps):
    with pytest.raises((TypeError, ValueError), match="max_steps"):
        Auto(max_steps)
