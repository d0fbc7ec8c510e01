"""Trials that pause and resume, in one process."""

import gc
import weakref

import pytest

import paretune as pt
from paretune.stoppers import Decision, Halving, Hyperband, Median
from tests.study.test_running import new_study, states

EPOCHS = 27
every = pytest.mark.parametrize("kind", [Halving, Hyperband, Median])


def loss_at(trial, epoch):
    return trial.params["x"] + 1 / epoch


def training(trial):
    """Train from the checkpoint, which must be the one that `start_step` promises."""
    checkpoint = trial.directory / "epoch"
    assert type(trial.start_step) is int
    assert not trial.start_step or int(checkpoint.read_text()) == trial.start_step
    for epoch in range(trial.start_step + 1, EPOCHS + 1):
        checkpoint.write_text(str(epoch))
        yield {"loss": loss_at(trial, epoch), "usd": epoch}


class RoundRobin(pt.stoppers.Stopper):
    """Pauses at every third step, and resumes once no new trial can start."""

    def start(self): ...
    def observe(self, number, step, metrics): ...
    def may_continue(self, number, step, metrics): ...

    def decide(self, number, step, metrics):
        return Decision.CONTINUE if step % 3 else Decision.PAUSE

    def next_to_resume(self, may_start):
        return None if may_start else min(self.history.paused, key=self.history.curves.last_step)


@pytest.mark.slow
@every
def test_paused_trials_go_on_where_they_were(kind):
    calls = []
    study = new_study(stopper=kind(), resumable=True)
    study.optimize(lambda trial: calls.append(trial.start_step) or training(trial), trials=60)
    assert set(states(study)) == {"complete", "stopped"} and len(study.trials) == 60
    assert any(calls) and len(calls) == 60 + sum(map(bool, calls))
    for trial in study.trials:
        assert trial.steps == list(range(1, len(trial.curve) + 1))
        assert (trial.state == "complete") == (len(trial.curve) == EPOCHS)
        assert trial.metrics == trial.curve[-1]
    assert study.best().params["x"] == study.table()["x"].min()


def test_nothing_pauses_without_the_promise():
    study = new_study(stopper=RoundRobin())
    study.optimize(training, trials=3)
    assert states(study) == ["stopped"] * 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind", [pt.samplers.GP, pt.samplers.NSGA2, pt.samplers.HORD, pt.samplers.Scalarized]
)
def test_samplers_see_each_trial_once_with_its_latest_result(kind):
    study = new_study(sampler=kind(), stopper=Halving(), resumable=True)
    study.optimize(training, trials=40)
    study.ask()
    problem = study._scheduler.proposals.sampler().problem
    problem.observations.advance(is_wanted=False)
    results = problem.results()
    assert sorted(results.numbers) == list(range(40))
    assert results.losses[:, 0].tolist() == study.table()["loss"][results.numbers].tolist()
    assert results.stopped.tolist() == [study.trials[n].state == "stopped" for n in results.numbers]


def test_a_trial_that_paused_at_its_last_step_completes_with_it():
    finished = []
    study = new_study(stopper=RoundRobin(), resumable=True)
    study.optimize(training, trials=3, callbacks=lambda _, trial: finished.append(trial.state))
    assert finished == states(study) == ["complete"] * 3
    assert [trial.metrics["loss"] for trial in study.trials] == [loss_at(t, EPOCHS) for t in study.trials]


def test_ask_and_tell():
    study = new_study(stopper=Halving(first_step=1), resumable=True)
    for loss in (1, 2):
        trial = study.ask()
        assert trial.report(loss) == (loss == 1)
        if loss == 2:
            study.tell(trial)
    assert states(study) == ["running", "paused"] and trial.start_step == 1 and not len(study.front)
    with pytest.raises(ValueError, match="already paused"):
        study.tell(trial, 0)
    while (trial := study.ask()).start_step == 0:
        trial.report(9)
        study.tell(trial)
    assert (trial.number, trial.start_step, len(study.trials)) == (1, 1, 5)
    assert trial.report(0.5) and trial.steps == [1, 2]
    study.tell(trial)
    assert study.best().number == 1


def test_a_paused_trial_holds_no_memory():
    class Model:
        pass

    models = []

    def objective(trial):
        gc.collect(0)
        assert not any(model() for model in models)
        model = Model()
        models.append(weakref.ref(model))
        yield from training(trial)

    study = new_study(stopper=RoundRobin(), resumable=True)
    study.optimize(objective, trials=2)
    assert states(study) == ["complete"] * 2


@pytest.mark.slow
@every
@pytest.mark.parametrize("sampler", [pt.samplers.GP, pt.samplers.NSGA2])
def test_an_interrupted_search_with_pauses_and_a_budget_is_exact(kind, sampler, tmp_path):
    options = {"sampler": sampler(), "stopper": kind(), "resumable": True, "cost": "usd"}
    unbroken = new_study(**options)
    unbroken.optimize(training, budget=250)

    def interrupted(trial):
        nonlocal reports
        for row in training(trial):
            goes_on = trial.report(row)
            reports += 1
            if reports % 23 == 0:
                raise KeyboardInterrupt
            if not goes_on:
                return

    reports = restarts = 0
    while True:
        study = new_study(**options, storage=tmp_path / "tune.db")
        try:
            study.optimize(interrupted, budget=250)
            break
        except KeyboardInterrupt:
            restarts += 1
    assert restarts >= 10 and study.spent == unbroken.spent
    assert [(t.params, t.state, t.curve) for t in study.trials] == [
        (t.params, t.state, t.curve) for t in unbroken.trials
    ]


@pytest.mark.slow
def test_paused_trials_outlast_a_stop_but_not_the_budget(tmp_path):
    options = {"stopper": Halving(), "resumable": True, "storage": tmp_path / "tune.db"}
    study = new_study(**options)
    study.optimize(lambda trial: (trial.number == 9 and study.stop()) or training(trial), trials=30)
    assert "paused" in states(pt.Study.load(tmp_path / "tune.db"))
    new_study(**options).optimize(training, trials=30)
    assert set(states(study)) == {"complete", "stopped"}


def test_without_a_stopper_paused_trials_are_finished(tmp_path):
    study = new_study(stopper=RoundRobin(), resumable=True, storage=tmp_path / "tune.db")
    study.optimize(lambda trial: study.stop() or training(trial), trials=3)
    assert states(study) == ["paused"]
    new_study(resumable=True, storage=tmp_path / "tune.db").optimize(training, trials=1)
    assert states(study) == ["complete"]
