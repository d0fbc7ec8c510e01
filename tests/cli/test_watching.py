import re
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection

import pytest

import paretune as pt
from paretune.cli import watching
from paretune.dashboard import activity
from paretune.results.amounts import duration_text
from paretune.storage import delete_study, owners
from tests.waiting import wait_until

SEARCH = """
import sys, paretune as pt
def objective(trial):
    trial.report({"loss": 0.25}, step=7)
    print(flush=True)
    sys.stdin.read()
pt.Study({"x": pt.Float(0, 1)}, minimize="loss", storage="tune.db").optimize(objective, trials=5)
"""


def new_study(storage="tune.db", **options):
    space = {"x": pt.Float(0, 1)}
    return pt.Study(space, minimize="loss", storage=storage, sampler=pt.samplers.Random(), **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("limits", "budget", "left"),
    [
        ({"trials": 12}, "4 of 12 trials", "40 min"),
        ({"budget": 18}, "9 usd of 18 usd spent", "18 min"),
        ({"trials": 12, "timeout": 900}, "4 of 12 trials; 10 min of a timeout of 15 min", "5 min"),
    ],
)
def test_status_shows_the_budget_the_time_left_and_the_running_trial(
    limits, budget, left, paretune, monkeypatch
):
    study, seen = new_study(cost="usd"), []
    study.optimize(lambda _: {"loss": 1.0, "usd": 2.0}, trials=2)

    def objective(trial):
        if trial.number == 4:
            trial.report({"loss": 0.5, "usd": 1.0}, step=300)
            study.close()
            (run,) = study.columns.runs.values()
            monkeypatch.setattr(activity, "time", lambda: run.time + 600)
            seen.append(paretune("status tune.db").out)
            study.stop()
        return {"loss": 1.0, "usd": 2.0}

    study.optimize(objective, **limits)
    host = socket.gethostname()
    assert f"Search: running on {host}\nBudget: {budget}\nTime left: about {left}\n" in seen[0]
    assert re.search(rf"\n +4 +running +300 +0.5 +1 +{re.escape(host)} +\d+ s$", seen[0])
    after = paretune("status tune.db").out
    assert "Search: not running\n" in after
    assert "Time left" not in after
    assert "Spent: 10 usd" in after
    assert paretune("status tune.db --format json").rows[0]["spent"] == 10


@pytest.mark.slow
def test_the_trial_of_a_killed_search_is_lost(paretune):
    with subprocess.Popen(
        [sys.executable, "-c", SEARCH], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as search:
        search.stdout.readline()
        wait_until(lambda: pt.Study.load("tune.db").trials[0].curve)
        assert re.search(r"0 +running +7 +0.25", paretune("status tune.db").out)
        search.kill()
    shown = paretune("status tune.db").out
    assert f"Search: not running: its process on {socket.gethostname()} is gone" in shown
    assert re.search(r"0 +lost +7 +0.25", shown)


def test_another_host_is_judged_by_its_heartbeat(paretune, monkeypatch):
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(owners, "_machine", lambda: "0123abcd")
        study = new_study()
    study.ask()
    assert re.search(r"0 +running +another host", paretune("status tune.db").out)
    with closing(sqlite3.connect("tune.db")) as store, store:
        store.execute("UPDATE paretune_heartbeats SET time = time - 120")
    assert re.search(r"0 +lost +another host", paretune("status tune.db").out)


def test_a_run_is_recorded_only_where_it_has_work_and_a_store(paretune, tmp_path):
    stored, in_memory = new_study(), new_study(None)
    for study in (stored, in_memory):
        study.optimize(lambda _: 1.0, trials=2)
    assert (len(stored.columns.runs), len(in_memory.columns.runs)) == (1, 0)
    assert pt.Study.load("tune.db").notes == in_memory.notes
    before = (tmp_path / "tune.db").read_bytes()
    stored.optimize(lambda _: 1.0, trials=2)
    assert (tmp_path / "tune.db").read_bytes() == before


def test_watch_prints_each_change_until_ctrl_c(paretune, monkeypatch):
    study = new_study()
    trial = study.ask()

    def interrupt():
        raise KeyboardInterrupt

    changes = iter(
        [
            lambda: trial.report({"loss": 0.5, "note": "\x1b[2J"}, step=3),
            lambda: study.tell(trial),
            lambda: None,
            lambda: (study.close(), delete_study("tune.db")),
            interrupt,
        ]
    )
    monkeypatch.setattr(watching, "sleep", lambda _: next(changes)())
    outcome = paretune("status tune.db --watch")
    _, first, reported, told = outcome.out.split("Study: default\n")
    assert outcome.status == 0
    assert "(1 running)" in first
    assert re.search(r"0 +running +3 +0.5 +\\x1b\[2J", reported)
    assert "Best: trial 0, loss = 0.5" in told
    assert "holds no paretune study. Trying again." in told


@pytest.mark.slow
def test_the_dashboard_serves_on_loopback_until_ctrl_c(paretune):
    new_study()
    command = [sys.executable, "-m", "paretune", "dashboard", "tune.db", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as dashboard:
        try:
            port = int(re.fullmatch(r"http://127.0.0.1:(\d+)/\n", dashboard.stdout.readline())[1])
            with closing(HTTPConnection("127.0.0.1", port)) as connection:
                connection.request("GET", "/update")
                assert b"tune.db" in connection.getresponse().read()
            assert "--port 0 takes any free port" in paretune(f"dashboard tune.db --port {port}").refusal
        finally:
            dashboard.send_signal(signal.SIGINT)
        assert "Traceback" not in dashboard.stderr.read()
    assert dashboard.returncode == 0


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("dashboard none.db", "there is no file"),
        ("dashboard tune.db --name defalt", "did you mean 'default'"),
        ("dashboard tune.db --port 70000", "from 0 to 65535"),
        ("status none.db --watch", "there is no file"),
        ("status tune.db --watch --format json", "--watch is for people"),
    ],
)
def test_bad_input_is_refused(line, said, paretune, tmp_path):
    new_study()
    assert said in paretune(line).refusal
    assert [path.name for path in tmp_path.iterdir()] == ["tune.db"]


def test_durations_in_words():
    texts = map(duration_text, (0, 0.0123, 9.96, 59.6, 200, 3599.7, 30_000, 4e6))
    assert list(texts) == [
        "0 s",
        "0.012 s",
        "10 s",
        "1 min",
        "3 min 20 s",
        "1 h",
        "8 h 20 min",
        "1,111 h 6 min",
    ]
