"""Real steps, and what a trial's reports add to its result."""

import numpy as np
import pytest

import paretune as pt
from paretune.errors import MetricError
from paretune.stoppers import Halving, Hyperband, Median
from tests.samplers.stop_odd import StopOdd
from tests.study.test_running import new_study, states

every = pytest.mark.parametrize("kind", [Halving, Hyperband, Median])


def test_a_report_replaces_the_rows_at_and_after_its_step():
    trial = new_study().ask()
    for step in (0, 0.5, 2, np.int64(7), 2, 3):
        trial.report({"loss": step}, step=step)
    assert repr(trial.steps) == "[0, 0.5, 2, 3]"
    assert [row["loss"] for row in trial.curve] == [0, 0.5, 2, 3]
    trial.report(9)
    assert trial.steps[-1] == 4


@pytest.mark.parametrize("step", [float("nan"), float("inf"), "3", True, [1, 2]])
def test_a_step_is_a_finite_number(step):
    trial = new_study().ask()
    with pytest.raises(MetricError, match="a step must be a finite number"):
        trial.report(1, step=step)
    assert trial.curve == []


def test_a_metric_can_hold_the_step():
    def objective(trial):
        yield {"loss": 2, "epoch": 10}
        yield {"loss": 1, "epoch": 20}
        yield {"latency": 7}

    study = new_study(step="epoch")
    study.optimize(objective, trials=1)
    assert study.best().steps == [10, 20]
    assert study.best().metrics == {"loss": 1, "epoch": 20, "latency": 7}
    with pytest.raises(MetricError, match=r"lacks the metric 'epochs'.*did you mean 'epoch'"):
        new_study(step="epochs").optimize(objective, trials=5)


def test_a_result_completes_the_last_report():
    def objective(trial):
        trial.report({"loss": 0.9, "early": 1})
        trial.report({"loss": 0.5})
        return {"ms": 3}

    study = new_study(minimize=["loss", "ms"])
    study.optimize(objective, trials=1)
    assert study.best().metrics == {"loss": 0.5, "ms": 3}


def test_an_earlier_step_never_stands_as_the_result():
    def objective(trial):
        yield {"loss": 0.1}
        yield {"loss": None, "rate": 1}

    with pytest.raises(MetricError, match="lacks the metric 'loss'"):
        new_study().optimize(objective, trials=1)


def test_none_in_a_report_is_a_metric_that_was_not_measured():
    def objective(trial):
        for epoch in range(1, 11):
            yield {"loss": None if epoch % 2 else trial.number + 1 / epoch, "epoch": epoch}

    study = new_study(stopper=Halving(), sampler=pt.samplers.GP())
    study.optimize(objective, trials=12)
    assert states(study) == ["complete"] + ["stopped"] * 11
    assert study.trials[1].curve[0] == {"epoch": 1}
    assert study.trials[1].metrics == {"loss": 1.5, "epoch": 3}


@pytest.mark.slow
@every
@pytest.mark.parametrize("scale", [1, 50_000, 1 / 27])
def test_runs_are_compared_at_equal_steps(kind, scale):
    def objective(trial):
        batch, reports = trial.params["batch"], 128 // trial.params["batch"]
        for epoch in np.arange(1, 27 * reports + 1) / reports:
            loss = 1 / epoch + 0.01 * trial.params["x"] + 0.02 * (batch == 128)
            if not trial.report(loss, step=epoch * scale):
                return

    space = {"batch": pt.Choice([32, 128]), "x": pt.Float(0, 1)}
    for seed in range(6):
        study = pt.Study(space, minimize="loss", sampler=pt.samplers.Random(), stopper=kind(), seed=seed)
        study.optimize(objective, trials=20)
        assert study.best().params["batch"] == 32
        assert "stopped" in states(study)


@every
def test_steps_on_another_scale_give_the_same_verdicts(kind):
    def lengths(step_of):
        def objective(trial):
            all(trial.report(trial.params["x"] + 1 / epoch, step=step_of(epoch)) for epoch in range(1, 31))

        study = new_study(stopper=kind())
        study.optimize(objective, trials=40)
        return [len(trial.curve) for trial in study.trials]

    assert (
        lengths(lambda epoch: None)
        == lengths(lambda epoch: 500 * epoch)
        == lengths(lambda epoch: 0.1 * epoch)
    )


@pytest.mark.parametrize("stopper", [Halving(), Median()])
def test_a_running_mean_is_judged_by_where_it_stands(stopper):
    def objective(trial):
        folds = [0.11] + [0.2] * 9 if trial.number == 6 else [0.10] + [0.5] * 9
        yield from np.cumsum(folds) / np.arange(1, 11)

    study = new_study(stopper=stopper)
    study.optimize(objective, trials=7)
    assert study.best().number == 6


@every
@pytest.mark.parametrize("has_steps", [False, True])
def test_a_run_that_goes_on_from_its_own_checkpoint_stops_no_better_run(kind, has_steps):
    saved, interruptions = {}, [20, 25]

    def objective(trial):
        for epoch in range(saved.get(trial.number, 0) + 1, 31):
            saved[trial.number] = epoch
            if not trial.report(1 / epoch - trial.number / 1000, step=epoch if has_steps else None):
                return
            if interruptions and epoch == interruptions[0]:
                interruptions.pop(0)
                raise KeyboardInterrupt

    study = new_study(stopper=kind())
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            study.optimize(objective, trials=8)
    study.optimize(objective, trials=8)
    assert states(study) == ["complete"] * 8
    assert len(study.trials[0].curve) == (30 if has_steps else 5)


def test_a_checkpoint_from_before_any_report_counts_too():
    def objective(trial):
        checkpoint = trial.directory / "epoch"
        if trial.number == 0 and not checkpoint.exists():
            checkpoint.write_text("20")
            raise KeyboardInterrupt
        start = int(checkpoint.read_text()) if checkpoint.exists() else 0
        yield from (1 / epoch - trial.number / 1000 for epoch in range(start + 1, 31))

    study = new_study(stopper=Halving())
    with pytest.raises(KeyboardInterrupt):
        study.optimize(objective, trials=4)
    study.optimize(objective, trials=4)
    assert states(study) == ["complete"] * 4


def test_a_run_that_was_abandoned_leaves_no_result_behind():
    def interrupted(trial):
        trial.report(0.1, step=1)
        raise KeyboardInterrupt

    study = new_study()
    with pytest.raises(KeyboardInterrupt):
        study.optimize(interrupted, trials=1)
    with pytest.raises(MetricError, match="lacks the metric 'loss'"):
        study.optimize(lambda trial: {"ms": 3}, trials=1)


def test_a_verdict_holds_whoever_tells_the_result(tmp_path):
    study = new_study(stopper=StopOdd(), storage=tmp_path / "tune.db")
    assert [study.ask().report(1), study.ask().report(0)] == [True, False]
    other = pt.Study.load(tmp_path / "tune.db")
    other.tell(0)
    other.tell(1)
    assert states(study) == ["complete", "stopped"]
