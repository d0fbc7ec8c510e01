"""What every framework's callback does, tried on the real library."""

import itertools
import shutil
import signal
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
from pytest import approx

import paretune as pt
from paretune.errors import MetricError, ParetuneError
from paretune.integrations.checkpoints import Checkpoint
from tests.integrations.frameworks.studies import Cut, run, study_of, values

SIGNALLED = """
import os, sys
from importlib import import_module
from tests.integrations.frameworks.studies import study_of

name, storage, signal = sys.argv[1:]
framework, steps = import_module(name), []

def on_step():
    steps.append(1)
    if len(steps) == 3:
        study.close()  # Commits the latest reports.
        os.kill(os.getpid(), int(signal))

study = study_of(framework.METRIC, resumable=True, storage=storage)
study.optimize(lambda trial: framework.train(trial, on_step=on_step), trials=1)
"""


@pytest.fixture(scope="module", params=["lightgbm", "xgboost", "lightning", "transformers"])
def framework(request):
    """A module that trains for four steps, and the curve of a run that nothing interrupts."""
    module = import_module(f"tests.integrations.frameworks.with_{request.param}")
    curve = values(run(module.train, module.METRIC), module.METRIC)
    return SimpleNamespace(name=module.__name__, train=module.train, metric=module.METRIC, curve=curve)


def assert_whole(trial, framework):
    assert (trial.state, trial.steps) == ("complete", [1, 2, 3, 4])
    assert values(trial, framework.metric) == approx(framework.curve)
    assert trial.metrics[framework.metric] == approx(framework.curve[-1])


def test_the_result_is_the_loss_of_the_trained_model(framework):
    losses = []
    trial = run(lambda trial: losses.append(framework.train(trial)), framework.metric)
    assert_whole(trial, framework)
    assert len(set(framework.curve)) == 4
    assert trial.metrics == {framework.metric: approx(losses[0], rel=1e-5)}
    assert list(trial.directory.iterdir()) == []


def test_a_stopped_trial_trains_no_further(framework):
    trained = []
    trial = run(lambda t: framework.train(t, on_step=lambda: trained.append(1)), framework.metric, stop=[2])
    assert (trial.state, len(trained)) == ("stopped", 2)
    assert values(trial, framework.metric) == approx(framework.curve[:2])


def test_pauses_change_nothing_and_repeat_no_step(framework):
    trained, losses = [], []

    def objective(trial):
        losses.append(framework.train(trial, on_step=lambda: trained.append(1)))

    trial = run(objective, framework.metric, pause=[1, 3])
    assert_whole(trial, framework)
    assert len(trained) == 4
    assert losses == approx([framework.curve[step - 1] for step in (1, 3, 4)], rel=1e-5)
    assert len(list(trial.directory.glob("checkpoint-*"))) == 1


def test_a_pause_at_the_last_step_leaves_nothing_to_train(framework):
    losses = []
    assert_whole(run(lambda t: losses.append(framework.train(t)), framework.metric, pause=[4]), framework)
    assert losses == approx([framework.curve[-1]] * 2, rel=1e-5)


@pytest.mark.parametrize("step", [1, 2, 4])
@pytest.mark.parametrize(("owner", "method"), [(Checkpoint, "write"), (pt.Trial, "report_replayable")])
def test_a_kill_before_a_checkpoint_is_whole_or_before_its_report(
    framework, owner, method, step, monkeypatch
):
    calls, original = itertools.count(1), getattr(owner, method)

    def cut(self, *arguments, **keywords):
        if next(calls) != step:
            return original(self, *arguments, **keywords)
        if owner is Checkpoint:
            written = arguments[0] / self.name
            for path in written.iterdir() if written.is_dir() else [written]:
                path.write_bytes(path.read_bytes()[:20])
        raise Cut

    monkeypatch.setattr(owner, method, cut)
    study = study_of(framework.metric, resumable=True)
    with pytest.raises(Cut):
        study.optimize(framework.train, trials=1)
    assert study.trials[0].state == "running"
    study.optimize(framework.train, trials=1)
    assert_whole(study.trials[0], framework)


def test_reports_that_a_kill_lost_are_made_again_and_may_pause(framework, monkeypatch):
    original, trained = pt.Trial.report_replayable, []

    def lossy(self, metrics, step):
        if step == 3:
            raise Cut
        return step == 2 or original(self, metrics, step=step)

    study = study_of(framework.metric, pause=[2])
    with monkeypatch.context() as patch, pytest.raises(Cut):
        patch.setattr(pt.Trial, "report_replayable", lossy)
        study.optimize(framework.train, trials=1)
    assert study.trials[0].steps == [1]
    study.optimize(lambda trial: trained.append(framework.train(trial)), trials=1)
    assert len(trained) == 2
    assert_whole(study.trials[0], framework)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM"])
def test_a_signalled_search_goes_on_where_it_was(framework, name, tmp_path):
    number, storage, trained = getattr(signal, name), tmp_path / "tune.db", []
    command = [sys.executable, "-c", SIGNALLED, framework.name, storage, str(int(number))]
    ended = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert ended.returncode == (-9 if name == "SIGKILL" else 143), ended.stderr
    study = study_of(framework.metric, resumable=True, storage=storage)
    assert (study.trials[0].state, len(study.front)) == ("running", 0)
    study.optimize(lambda trial: framework.train(trial, on_step=lambda: trained.append(1)), trials=1)
    assert_whole(study.trials[0], framework)
    assert len(trained) in (1, 2)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_it_pauses_and_survives_sigterm_on_a_worker(framework, tmp_path):
    train, trained = framework.train, tmp_path / "trained"

    def on_step():
        with trained.open("a") as file:
            file.write(".")
        if trained.read_text() == "...":
            signal.raise_signal(signal.SIGTERM)

    study = study_of(framework.metric, pause=[1, 4])
    study.optimize(lambda trial: train(trial, on_step=on_step) and None, trials=1, trial_timeout=600)
    assert_whole(study.trials[0], framework)
    assert len(trained.read_text()) in (4, 5)


def test_leaving_the_checkpoint_out_is_an_error(framework):
    if "xgboost" in framework.name:
        pytest.skip("it needs no code")
    with (
        pytest.warns(match="callback.checkpoint"),
        pytest.raises(ParetuneError, match=r"=callback\.checkpoint"),
    ):
        run(lambda trial: framework.train(trial, resumes=False), framework.metric, pause=[2])


def test_a_lost_checkpoint_is_an_error(framework):
    def objective(trial):
        framework.train(trial)
        shutil.rmtree(trial.directory)

    with pytest.raises(ParetuneError, match="step 2, but its checkpoint is not in"):
        run(objective, framework.metric, pause=[2])


def test_a_retried_trial_starts_anew(framework):
    study, stops, trained = study_of(framework.metric, resumable=True), [True], []

    def objective(trial):
        framework.train(trial, on_step=lambda: trained.append(1))
        return float("nan") if stops and stops.pop() else None

    study.tell(trial := study.ask(), objective(trial))
    assert study.retry() == 1
    study.optimize(objective, trials=1)
    assert_whole(study.trials[0], framework)
    assert len(trained) == 8


def test_a_resumable_trial_has_one_training_run(framework):
    with pytest.raises(ParetuneError, match="one training run"):
        run(lambda trial: [framework.train(trial) for _ in range(2)], framework.metric, resumable=True)


def test_names_extras_and_metrics_measured_afterwards(framework):
    def objective(trial):
        framework.train(trial, names={"error": framework.metric}, extra={"size": 7})
        return {"latency": 3}

    study = study_of(["error", "size", "latency"])
    study.optimize(objective, trials=1)
    assert study.trials[0].curve == [{"error": approx(value), "size": 7} for value in framework.curve]
    assert study.trials[0].metrics == {"error": approx(framework.curve[-1]), "size": 7, "latency": 3}


def test_a_misspelt_metric_is_named_with_the_right_ones(framework):
    with pytest.raises(MetricError, match=f"no metric named 'lose'; it has .*{framework.metric}"):
        run(framework.train, "lose")
    with pytest.raises(MetricError, match="no metric named 'sise'"):
        run(lambda trial: framework.train(trial, names={"size": "sise"}), framework.metric)


def test_bad_arguments(framework):
    trial = study_of(framework.metric).ask()
    with pytest.raises(TypeError, match="trial must be"):
        framework.train(trial.params)
    with pytest.raises(TypeError, match="names must map"):
        framework.train(trial, names="loss")
    with pytest.raises(TypeError, match="extra must map"):
        framework.train(trial, extra={"size": [1, 2]})
