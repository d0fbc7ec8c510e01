"""The store is never locked while user code runs, and no result depends on that."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import paretune as pt
from paretune.storage import journal, replica
from tests.storage.test_contract import loss, stored, whole
from tests.storage.test_processes import calls, ended, logged, spawn

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="these tests fork and send signals"),
]


def test_no_user_code_runs_under_the_lock(tmp_path):
    places = set()

    def check(place):
        # The study's lock keeps its background thread out, whose short commits are no part of this.
        with study._manager.journal.lock, closing(sqlite3.connect(tmp_path / "tune.db", timeout=0)) as other:
            other.execute("BEGIN EXCLUSIVE")
        places.add(place)

    class Sampler(pt.samplers.Random):
        def propose(self, count):
            return check("propose") or super().propose(count)

        def state(self):
            return check("state") or super().state()

    class Stopper(pt.stoppers.Halving):
        def observe(self, *report):
            return check("observe") or super().observe(*report)

    def objective(trial):
        check("objective")
        yield from (loss(trial), loss(trial))

    sampler = Sampler()
    sampler.known = {"size": lambda params: check("formula") or 1}
    study = stored(tmp_path / "tune.db", sampler=sampler, stopper=Stopper(), at_most={"size": 2})
    study.optimize(objective, trials=200, callbacks=lambda *_: check("callback"))
    assert len(places) == 6 and "failed" not in study.table()["state"]


def test_a_callback_may_copy_the_file_while_two_processes_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def search():
        stored("tune.db").optimize(
            logged(0.002), trials=150, callbacks=lambda *_: shutil.copy("tune.db", "copy")
        )

    assert [ended(process) for process in [spawn(search), spawn(search)]] == [0, 0]
    assert sorted(calls()) == list(range(150))


def test_a_process_that_joins_waits_for_the_group_to_close(storage):
    def objective(trial):
        if trial.number == 100:
            joined.append(stored(storage).ask().number)
        return loss(trial)

    study, joined = stored(storage), []
    study.optimize(objective, trials=150)
    assert joined == [101] and whole(pt.Study.load(storage)) == whole(study)


def test_a_process_that_stalls_in_a_group_holds_nobody_up_and_loses_nothing(storage, monkeypatch):
    monkeypatch.setattr(journal, "CLOSING_SECONDS", 0.2)
    monkeypatch.setattr("paretune.storage.groups.GROUP_SECONDS", 30)

    def objective(trial):
        if trial.number == 100 and not calls():
            logged(0)(trial)
            os.kill(os.getpid(), signal.SIGSTOP)
        return {"loss": loss(trial), "first": 1}

    process = spawn(lambda: stored(storage).optimize(objective, trials=101))
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    other = stored(storage)
    committed = len(other.trials)
    other.optimize(loss, trials=committed + 5)
    os.kill(process.pid, signal.SIGCONT)
    assert ended(process) == 0 and committed < 100
    table = other.table()
    assert table["loss"].tolist() == table["x"].tolist() and len(table["x"]) == 106
    assert (table["first"] == 1).sum() == 101


def test_a_start_that_another_process_overtakes_is_made_again(storage, monkeypatch):
    study, other = stored(storage), stored(storage)
    write = replica.Replica._write

    def overtaken(self):
        monkeypatch.setattr(replica.Replica, "_write", write)
        self.log.database.disconnect()
        other.tell(other.ask(), 1)
        raise replica.TransientError("the connection was lost")

    monkeypatch.setattr(replica.Replica, "_write", overtaken)
    trial = study.ask()
    study.tell(trial, 2)
    assert trial.number == 1 and other.table()["loss"].tolist() == [1, 2] and whole(other) == whole(study)


ASKS = "study = pt.Study({'x': pt.Float(0, 1)}, minimize='loss', storage='tune.db'); study.ask()"


@pytest.mark.parametrize("lines", [f"1 / 0\n{ASKS}", f"{ASKS}\n1 / 0"])
def test_an_error_at_the_prompt_is_no_crash(tmp_path, lines):
    text = f"import paretune as pt\n{lines}\n"
    subprocess.run([sys.executable, "-i"], input=text, text=True, cwd=tmp_path, capture_output=True)
    assert stored(tmp_path / "tune.db").ask().number == 1


def checkpointing(signal_number):
    def objective(trial):
        checkpoint = trial.directory / "epoch"
        for epoch in range(trial.start_step + 1, 51):
            if signal_number == signal.SIGTERM:
                os.kill(os.getpid(), signal_number)
            checkpoint.write_text(str(epoch))
            if not trial.report(1 / epoch):
                return
            os.kill(os.getpid(), signal_number)

    return objective


@pytest.mark.parametrize(("signal_number", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_job_that_needs_many_allocations_finishes(tmp_path, signal_number, status):
    def allocation():
        stored(tmp_path / "tune.db", resumable=True).optimize(checkpointing(signal_number), trials=1)

    assert [ended(spawn(allocation)) for _ in range(51)] == [status] * 50 + [0]
    assert pt.Study.load(tmp_path / "tune.db").best().steps == list(range(1, 51))


def test_sigterm_ends_a_trial_that_cannot_save_at_once_and_counts_no_death(tmp_path):
    def allocation():
        stored(tmp_path / "tune.db").optimize(lambda t: os.kill(os.getpid(), signal.SIGTERM) or 1, trials=1)

    assert {ended(spawn(allocation)) for _ in range(7)} == {143}
    study = stored(tmp_path / "tune.db")
    study.optimize(loss, trials=1)
    assert study.trials[0].state == "complete"


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_resumable_study_defers_only_the_reports_that_can_be_made_again(tmp_path, monkeypatch, workers):
    monkeypatch.setattr("paretune.storage.journal.GROUP_SECONDS", 30)
    path = tmp_path / "tune.db"

    def objective(trial):
        trial.report_replayable(0.5, 1)
        deferred = pt.Study.load(path).trials[0].steps
        trial.report(0.4, step=2)
        return {"loss": 0.4, "seen": [deferred, pt.Study.load(path).trials[0].steps]}

    # With a stopper, a worker waits until its report has been dealt with.
    study = pt.Study(
        {"x": pt.Float(0, 1)}, minimize="loss", stopper=pt.stoppers.Median(), resumable=True, storage=path
    )
    study.optimize(objective, trials=1, workers=workers)
    assert study.trials[0].metrics["seen"] == [[], [1, 2]]
