"""Real processes that share a store, are killed, and stall."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import paretune as pt
from paretune.errors import StorageError
from paretune.storage import owners
from paretune.storage.orphans import MAX_ATTEMPTS
from tests.storage.test_contract import loss, stored, whole
from tests.waiting import wait_until

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="these tests fork and send signals"),
]


def spawn(function, *arguments):
    process = multiprocessing.get_context("fork").Process(target=function, args=arguments, daemon=True)
    process.start()
    return process


def ended(process):
    process.join(120)
    return process.exitcode


def logged(seconds):
    """Return an objective that leaves a line per call."""

    def objective(trial):
        with Path("calls").open("a") as calls:
            calls.write(f"{trial.number}\n")
        time.sleep(seconds)
        return loss(trial)

    return objective


def calls():
    return [int(line) for line in Path("calls").read_text().split()] if Path("calls").exists() else []


def test_eight_processes_create_and_share_one_study(storage):
    processes = [spawn(lambda: stored(storage).optimize(logged(0.002), trials=200)) for _ in range(8)]
    sizes = [0]
    while any(process.is_alive() for process in processes):
        try:
            sizes.append(len(pt.Study.load(storage).trials))
        except StorageError as error:
            assert sizes == [0] and ("no file" in str(error) or "holds no" in str(error))
    assert [ended(process) for process in processes] == [0] * 8
    assert sorted(calls()) == list(range(200)) and sizes == sorted(sizes)
    table = pt.Study.load(storage).table()
    assert table["loss"].tolist() == table["x"].tolist() and len(set(table["x"])) == 200


def test_forked_children_share_their_parents_study(storage):
    study = stored(storage)
    study.optimize(loss, trials=5)
    processes = [spawn(lambda: study.optimize(logged(0.001), trials=60)) for _ in range(3)]
    assert [ended(process) for process in processes] == [0] * 3
    assert sorted(calls()) == list(range(5, 60))
    assert len(set(study.table()["x"])) == 60


@pytest.mark.parametrize("seconds", [0.0005, 0.05])
def test_kills_at_random_moments_change_nothing(storage, seconds):
    total, rng = round(1.2 / seconds), np.random.default_rng(0)
    complete, runs = set(), Counter()
    for _ in range(8):
        before = len(calls())
        process = spawn(lambda: stored(storage).optimize(logged(seconds), trials=total))
        wait_until(lambda: len(calls()) > before + 1 or not process.is_alive())  # noqa: B023
        time.sleep(rng.uniform(0, 0.08))
        process.kill()
        process.join()
        assert not complete & set(calls()[before:])
        now = {trial.number for trial in pt.Study.load(storage).trials if trial.state == "complete"}
        assert now >= complete
        complete = now
    study, unbroken = stored(storage), stored(None)
    study.optimize(logged(0), trials=total)
    unbroken.optimize(loss, trials=total)
    assert whole(study) == whole(unbroken)
    runs.update(calls())
    assert seconds < 0.05 or runs.total() <= total + 8


@pytest.mark.parametrize("fatal", [3, 500])
def test_a_trial_that_always_kills_its_process_is_given_up(storage, fatal):
    def search():
        stored(storage).optimize(lambda t: os._exit(9) if t.number == fatal else loss(t), trials=fatal + 5)

    deaths = next(run for run in range(40) if ended(spawn(search)) == 0)
    assert MAX_ATTEMPTS <= deaths <= MAX_ATTEMPTS + 6
    failed = [trial for trial in pt.Study.load(storage).trials if trial.state != "complete"]
    assert [(trial.number, trial.error) for trial in failed] == [
        (fatal, "its process died in each of 5 attempts")
    ]


def test_a_death_is_shared_among_the_workers(tmp_path):
    def die_asking():
        stored(tmp_path / "tune.db").ask()
        os._exit(9)

    assert [ended(spawn(die_asking)) for _ in range(MAX_ATTEMPTS)] == [9] * MAX_ATTEMPTS
    study = stored(tmp_path / "tune.db")
    study.optimize(lambda trial: 1, trials=1, workers=2)
    assert study.trials[0].state == "complete"


def test_a_stalled_trial_is_retried_and_counts_once(storage, monkeypatch):
    monkeypatch.setenv("PARETUNE_LEASE_SECONDS", "0.6")

    def stall():
        # As on another host, whose processes cannot be looked up.
        owners._machine = lambda: "elsewhere"
        study = stored(storage)
        trial = study.ask()
        os.kill(os.getpid(), signal.SIGSTOP)
        study.tell(trial, -1)

    process = spawn(stall)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    study = stored(storage)
    study.optimize(logged(0), trials=3)
    os.kill(process.pid, signal.SIGCONT)
    assert ended(process) == 0
    assert sorted(calls()) == [0, 1, 2]
    assert study.table()["loss"].tolist() == study.table()["x"].tolist()


def test_heartbeats_keep_a_long_trial_with_its_owner(storage, monkeypatch):
    monkeypatch.setenv("PARETUNE_LEASE_SECONDS", "2")

    def long_trial():
        owners._machine = lambda: "elsewhere"
        stored(storage).optimize(lambda t: logged(0)(t) + (wait_until(Path("done").exists) or 0), trials=1)

    process = spawn(long_trial)
    wait_until(calls)
    stored(storage).optimize(logged(0.1), trials=31)
    Path("done").touch()
    assert ended(process) == 0
    assert sorted(calls()) == list(range(31))


@pytest.mark.parametrize(("ending", "next_number"), [("", 1), ("raise RuntimeError", 0)])
def test_an_asked_trial_waits_for_its_result_unless_the_program_crashed(storage, ending, next_number):
    program = f"""
import sys, paretune as pt
pt.Study({{"x": pt.Float(0, 1)}}, minimize="loss", storage=sys.argv[1], sampler=pt.samplers.Random()).ask()
{ending}
"""
    subprocess.run([sys.executable, "-c", program, storage], capture_output=True)
    study = stored(storage)
    trial = study.ask()
    assert trial.number == next_number
    study.tell(trial, 1)
    study.optimize(loss, trials=3)
    assert [trial.state for trial in study.trials] == ["complete"] * 3
