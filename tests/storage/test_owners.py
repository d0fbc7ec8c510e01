"""Whether the owner of a running trial on this machine is alive."""

import os
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import paretune as pt
from paretune.storage import owners
from tests.storage.test_contract import LINE, loss, stored
from tests.storage.test_processes import ended, spawn
from tests.waiting import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these tests fork and send signals")


@pytest.fixture
def judge(monkeypatch):
    """Return a function that gives an owner's health at first sight, and after a lease of silence."""

    def judge(owner):
        study = pt.Study(LINE, minimize="loss")
        study.ask()
        watcher = owners.Owners(study.columns)
        watcher.assign(owner, np.arange(1), is_new=True)
        first = watcher.health(owner, None)
        monkeypatch.setattr(owners, "monotonic", lambda: time.monotonic() + 2 * watcher.lease)
        return first, watcher.health(owner, None)

    return judge


@pytest.fixture
def other(tmp_path):
    """The owner name of another live process."""
    file = tmp_path / "owner"
    process = spawn(lambda: (file.write_text(owners.new_owner()), signal.pause()))
    wait_until(lambda: file.exists() and file.read_text())
    yield file.read_text()
    process.kill()
    ended(process)


@pytest.mark.slow
def test_a_silent_local_process_keeps_its_trial(tmp_path, monkeypatch):
    monkeypatch.setenv("PARETUNE_LEASE_SECONDS", "0.1")
    path = tmp_path / "tune.db"

    def stall(trial):
        os.kill(os.getpid(), signal.SIGSTOP)
        return -1.0

    process = spawn(lambda: stored(path).optimize(stall, trials=1))
    os.waitpid(process.pid, os.WUNTRACED)
    try:
        stored(path).optimize(lambda trial: time.sleep(0.2) or loss(trial), trials=5)
    finally:
        os.kill(process.pid, signal.SIGCONT)
    assert ended(process) == 0
    assert pt.Study.load(path).trials[0].metrics == {"loss": -1.0}


def test_a_live_process_outlasts_the_lease(judge, other):
    assert judge(other) == ("alive", "alive")


def test_another_process_with_the_same_id(judge, other):
    assert judge(other.partition(".")[0] + ".1") == ("dead", "dead")


@pytest.mark.parametrize("token", ["0123abcd", "0123abcd0123abcd.1"])
def test_a_restarted_container_in_which_this_process_has_the_same_id(judge, token):
    assert judge(f"{owners._machine()}-{os.getpid()}-{token}") == ("dead", "dead")


def test_a_name_without_a_start_time(judge, other):
    assert judge(other.rpartition("-")[0] + "-0123abcd") == ("alive", "alive")


def test_a_hidden_process_has_its_lease(judge, other, monkeypatch):
    def refuse(*_):
        raise PermissionError

    def hide(path):
        raise FileNotFoundError(path)

    with monkeypatch.context() as hidepid:
        hidepid.setattr(os, "kill", refuse)
        hidepid.setattr(Path, "read_bytes", hide)
        assert judge(other) == ("unknown", "dead")
