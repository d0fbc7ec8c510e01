"""Pauses and SIGTERM on local workers."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import paretune as pt
from paretune.errors import MetricError
from tests.execution.checkpoints import assert_pauses_as_in_one_process
from tests.waiting import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")]

IN_A_WORKER = {"trial_timeout": 600}
SCRIPT = """
import os, signal, sys, time
import paretune as pt

def log(trial, text):
    with (trial.directory / "log").open("a") as file:
        print(text, file=file)

def reporting(trial):
    while trial.report(1.0, step=1):
        open(f"began-{trial.number}", "w").close()
        time.sleep(0.01)
    time.sleep(0.2)
    log(trial, "saved")

def with_own_handler(trial):
    signals = []
    signal.signal(signal.SIGTERM, lambda *_: signals.append(1))
    open(f"began-{trial.number}", "w").close()
    while not signals:
        time.sleep(0.01)
    time.sleep(1)
    log(trial, "saved" * len(signals))
    return 1.0

def deaf(trial):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    log(trial, "saved")
    open(f"began-{trial.number}", "w").close()
    time.sleep(600)

study = pt.Study({"x": pt.Float(0, 1)}, minimize="y", sampler=pt.samplers.Random(), storage="tune.db")
study.optimize(globals()[sys.argv[1]], trials=5, workers=2)
"""


def new_study(**arguments):
    return pt.Study({"x": pt.Float(0, 1)}, minimize="y", sampler=pt.samplers.Random(), seed=0, **arguments)


def test_trials_pause_and_resume():
    assert_pauses_as_in_one_process(**IN_A_WORKER)


@pytest.mark.parametrize(("report", "message"), [({"y": 1}, "lacks the metric"), ({"epoch": "a"}, "a step")])
def test_a_report_without_a_step_fails_its_trial_alone(report, message):
    study = new_study(step="epoch")
    study.optimize(lambda t: t.report(report if t.number else {"y": 1, "epoch": 1}), trials=2, **IN_A_WORKER)
    assert [trial.state for trial in study.trials] == ["complete", "failed"]
    assert MetricError.__name__ in study.trials[1].error
    assert message in study.trials[1].error


@pytest.mark.parametrize(
    ("objective", "target"),
    [("reporting", "group"), ("with_own_handler", "driver"), ("with_own_handler", "all"), ("deaf", "driver")],
)
def test_sigterm_lets_the_trials_save_and_releases_them(tmp_path, objective, target):
    environment = os.environ | {"PARETUNE_GRACE_SECONDS": "2" if objective == "deaf" else "60"}
    command = [sys.executable, "-c", SCRIPT, objective]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, start_new_session=True) as driver:
        wait_until(lambda: len(list(tmp_path.glob("began-*"))) == 2)
        children = psutil.Process(driver.pid).children(recursive=True)
        os.kill(-driver.pid if target == "group" else driver.pid, signal.SIGTERM)
        for child in children if target == "all" else ():
            child.terminate()
    assert driver.returncode == 143
    study = pt.Study.load(tmp_path / "tune.db")
    assert [(t.state, (t.directory / "log").read_text()) for t in study.trials] == [
        ("running", "saved\n")
    ] * 2
    assert (list(study.columns.waiting), study.columns.deaths) == ([0, 1], {})


def test_sigterm_to_a_worker_alone_is_no_crash(tmp_path, monkeypatch):
    def objective(trial):
        with (tmp_path / "attempts").open("a") as file:
            file.write("x")
        attempt = len((tmp_path / "attempts").read_text())
        if attempt == 3:
            return 1.0
        if attempt == 2:
            trial.report(5.0)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(600 * (attempt == 1))
        assert not trial.report(5.0)
        return 5.0

    monkeypatch.setattr("paretune.study.parallel.MAX_ATTEMPTS", 1)
    study = new_study()
    study.optimize(objective, trials=1, **IN_A_WORKER)
    assert study.trials[0].metrics == {"y": 1}


def test_a_trial_that_always_brings_sigterm_on_itself_fails(monkeypatch):
    monkeypatch.setattr("paretune.study.parallel.MAX_PREEMPTIONS", 2)
    study = new_study()
    study.optimize(lambda t: os.kill(os.getpid(), signal.SIGTERM) if t.number else 1, trials=2, **IN_A_WORKER)
    assert "SIGTERM 2 times" in study.trials[1].error


def test_sigterm_to_a_forked_child_is_its_own_affair():
    def objective(trial):
        child = multiprocessing.get_context("fork").Process(target=time.sleep, args=(600,))
        child.start()
        child.terminate()
        child.join()
        return child.exitcode

    study = new_study(resumable=True)
    study.optimize(objective, trials=1, **IN_A_WORKER)
    assert study.trials[0].metrics == {"y": -signal.SIGTERM}


def test_crashes_count_only_while_a_trial_gets_no_further(monkeypatch):
    def objective(trial):
        if trial.start_step < 3:
            trial.report(1.0)
            os._exit(1)

    monkeypatch.setattr("paretune.study.parallel.MAX_ATTEMPTS", 2)
    study = new_study(resumable=True)
    study.optimize(objective, trials=1, **IN_A_WORKER)
    assert (study.trials[0].state, study.trials[0].steps) == ("complete", [1, 2, 3])


def test_sigterm_reaches_threads_at_their_next_report():
    def objective(trial):
        os.kill(os.getpid(), signal.SIGTERM)
        while trial.report(1.0, step=1):
            time.sleep(0.01)

    study = new_study(resumable=True)
    with ThreadPoolExecutor(1) as threads, pytest.raises(SystemExit, match="143"):
        study.optimize(objective, trials=2, executor=threads)
    assert [(trial.state, trial.start_step or trial.steps[0]) for trial in study.trials] == [("running", 1)]


@pytest.mark.parametrize("reports", [False, True])
@pytest.mark.parametrize("chains", [False, True])
def test_an_objective_in_this_process_that_handles_sigterm_itself_is_released(reports, chains):
    def objective(trial):
        previous = signal.signal(signal.SIGTERM, lambda *given: chains and previous(*given))
        time.sleep(0.01)
        signal.raise_signal(signal.SIGTERM)
        signal.signal(signal.SIGTERM, previous)
        verdicts.append(reports and trial.report(1.0))
        return 1.0

    study, verdicts = new_study(), []
    with pytest.raises(SystemExit, match="143"):
        study.optimize(objective, trials=2)
    assert (verdicts, list(study.columns.waiting)) == ([False], [0])
