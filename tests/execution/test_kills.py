"""Crashes, time limits and signals, all real."""

import faulthandler
import json
import multiprocessing.connection
import os
import signal
import subprocess
import sys
import textwrap
import time

import psutil
import pytest

import paretune as pt
from paretune.execution.interrupts import InterruptGate
from paretune.execution.local import MAX_FAILED_STARTS
from paretune.study.parallel import MAX_ATTEMPTS
from tests.waiting import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")]

# Far longer than any of these tests takes, also on a loaded machine.
FOR_EVER = 600


def new_study():
    return pt.Study({"x": pt.Float(0, 1)}, minimize="y", sampler=pt.samplers.Random(), seed=0)


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def pids_in(folder):
    return [int(path.suffix[1:]) for path in folder.glob("pid.*")]


def test_a_killed_trial_is_retried_and_one_that_keeps_crashing_fails(tmp_path):
    def objective(trial):
        log = tmp_path / str(trial.number)
        with log.open("a") as file:
            file.write("x")
        yield 5.0
        if trial.number == 1 and log.read_text() == "x":
            # A forked child, like a data loader's, must neither hide the crash nor outlive it.
            if (child := os.fork()) == 0:
                time.sleep(FOR_EVER)
            (tmp_path / f"pid.{child}").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        if trial.number == 2:
            os._exit(9)
        yield trial.params["x"]

    study, seen = new_study(), []
    study.optimize(objective, trials=5, workers=2, callbacks=lambda _, trial: seen.append(trial.number))
    assert [trial.state for trial in study.trials] == ["complete"] * 2 + ["failed"] + ["complete"] * 2
    assert [len((tmp_path / str(number)).read_text()) for number in range(5)] == [1, 2, MAX_ATTEMPTS, 1, 1]
    assert "exited with code 9" in study.trials[2].error
    assert len(study.trials[1].curve) == 2
    assert sorted(seen) == [0, 1, 2, 3, 4]
    wait_until(lambda: not is_alive(*pids_in(tmp_path)))


def test_a_detached_child_does_not_outlive_a_crashed_worker(tmp_path):
    def objective(trial):
        if not pids_in(tmp_path):
            # The shell exits at once, so its child has neither the worker's group nor a parent in its tree.
            script = f"sleep {FOR_EVER} & touch pid.$!"
            subprocess.run(["sh", "-c", script], cwd=tmp_path, start_new_session=True, check=True)
            faulthandler.disable()
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            os.kill(os.getpid(), signal.SIGSEGV)
        return 1.0

    resource = pytest.importorskip("resource")
    new_study().optimize(objective, trials=1, trial_timeout=FOR_EVER)
    wait_until(lambda: not is_alive(*pids_in(tmp_path)))


def test_a_worker_that_stalls_inside_a_message_is_replaced(tmp_path, monkeypatch):
    def objective(trial):
        if not (tmp_path / "stalled").exists():
            (tmp_path / "stalled").touch()

            def stall(connection, data):
                os.write(connection.fileno(), b"\0")
                time.sleep(FOR_EVER)

            multiprocessing.connection.Connection.send_bytes = stall
        return 1.0

    monkeypatch.setattr("paretune.execution.worker_process.STALL_SECONDS", 1)
    study = new_study()
    study.optimize(objective, trials=1, trial_timeout=FOR_EVER)
    assert study.trials[0].state == "complete"


def test_a_replacement_that_cannot_start_leaves_the_other_worker_to_finish(tmp_path, caplog):
    def objective(trial):
        (tmp_path / str(trial.number)).touch()
        while not (tmp_path / ("enough" if trial.number else "1")).exists():
            time.sleep(0.01)
        if trial.number == 0 and not (tmp_path / "broken").exists():
            (tmp_path / "broken").touch()
            os._exit(1)
        return 1.0

    def load():
        if (tmp_path / "broken").exists():
            with (tmp_path / "broken").open("a") as file:
                file.write("x")
            if len((tmp_path / "broken").read_text()) == MAX_FAILED_STARTS:
                (tmp_path / "enough").touch()
            raise ImportError("the module has been edited")
        return objective

    class Fragile:
        def __call__(self, trial): ...
        def __reduce__(self):
            return load, ()

    study = new_study()
    study.optimize(Fragile(), trials=3, workers=2)
    assert [trial.state for trial in study.trials] == ["complete"] * 3
    assert "one worker fewer" in caplog.text


def test_a_worker_killed_between_trials_costs_no_trial():
    def kill_worker(study, trial):
        if trial.number == 0:
            os.kill(int(trial.metrics["y"]), signal.SIGKILL)

    study = new_study()
    study.optimize(lambda trial: os.getpid(), trials=3, trial_timeout=FOR_EVER, callbacks=kill_worker)
    assert [trial.state for trial in study.trials] == ["complete"] * 3


def test_the_time_limit_kills_one_trial_and_all_that_it_started(tmp_path):
    def objective(trial):
        if trial.number == 1:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            for detached in (False, True):
                child = subprocess.Popen(["sleep", str(FOR_EVER)], start_new_session=detached)
                (tmp_path / f"pid.{child.pid}").touch()
            while True:
                trial.report(1.0)
                time.sleep(0.001)
        return 0.0

    study = new_study()
    study.optimize(objective, trials=3, trial_timeout=2)
    assert [trial.state for trial in study.trials] == ["complete", "failed", "complete"]
    assert "trial_timeout=2 s" in study.trials[1].error
    assert len(pids_in(tmp_path)) == 2
    wait_until(lambda: not any(map(is_alive, pids_in(tmp_path))))


def test_a_failing_callback_loses_no_result_that_was_sent(tmp_path):
    class Witness:
        """A worker drops a result, and so this, once it has sent it."""

        def __reduce__(self):
            return str, ()

        def __del__(self):
            (tmp_path / "sent").touch()

    def objective(trial):
        (tmp_path / str(trial.number)).touch()
        while not (tmp_path / ("go" if trial.number else "1")).exists():
            time.sleep(0.01)
        return {"y": 1.0, "witness": Witness() if trial.number else None}

    def fail(study, trial):
        (tmp_path / "go").touch()
        wait_until((tmp_path / "sent").exists)
        raise ZeroDivisionError

    study = new_study()
    with pytest.raises(ZeroDivisionError):
        study.optimize(objective, trials=9, workers=2, callbacks=fail)
    assert [trial.state for trial in study.trials] == ["complete"] * 2


# It has no main guard. Its first trials end at once; the others start a process and then hold the GIL.
SCRIPT = f"""
    import ctypes, json, os, pathlib, signal, subprocess
    import paretune as pt

    signal.signal(signal.SIGINT, signal.default_int_handler)

    def objective(trial):
        if trial.number >= 3:
            child = subprocess.Popen(["sleep", "{FOR_EVER}"], start_new_session=trial.number == 3)
            pathlib.Path(f"pid.{{child.pid}}").touch()
            pathlib.Path(f"pid.{{os.getpid()}}").touch()
            ctypes.PyDLL(None).sleep({FOR_EVER})
        return 1.0

    study = pt.Study({{"x": pt.Float(0, 1)}}, minimize="y", sampler=pt.samplers.Random())
    try:
        study.optimize(objective, trials=6, workers=2)
    except KeyboardInterrupt:
        before = [trial.state for trial in study.trials]
        study.optimize(lambda trial: 2.0, trials=6)
        print(json.dumps([before, study.table()["y"].tolist()]))
"""


@pytest.fixture
def script(tmp_path):
    """Yield a running script, once both its workers hang, and then check that nothing of it is left."""
    (tmp_path / "tune.py").write_text(textwrap.dedent(SCRIPT))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "tune.py"], cwd=tmp_path, start_new_session=True, **pipes) as run:
        try:
            wait_until(lambda: len(pids_in(tmp_path)) == 4)
            family = [child.pid for child in psutil.Process(run.pid).children(recursive=True)]
            yield run
        finally:
            run.kill()
    wait_until(lambda: not any(map(is_alive, family)))


def test_ctrl_c_keeps_finished_trials_and_the_next_call_runs_the_others(script):
    os.killpg(script.pid, signal.SIGINT)
    output, errors = script.communicate(timeout=120)
    assert json.loads(output) == [["complete"] * 3 + ["running"] * 2, [1, 1, 1, 2, 2, 2]]
    assert errors == ""


def test_killing_the_parent_leaves_no_orphan(script):
    script.kill()
    # The pipes close only when every process that inherited them has gone.
    assert script.communicate(timeout=120) == ("", "")


def test_ctrl_c_waits_at_the_gate_unless_pressed_twice():
    previous, steps = signal.signal(signal.SIGINT, signal.default_int_handler), []
    with InterruptGate().installed() as gate:
        for presses in (1, 2):
            with pytest.raises(KeyboardInterrupt), gate:
                for _ in range(presses):
                    signal.raise_signal(signal.SIGINT)
                steps.append(presses)
    assert steps == [1]
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler
