"""A real PostgreSQL: the ways to reach it, its connections, and its faults."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import quote

import pytest

import paretune as pt
from paretune.cli import main
from paretune.errors import StorageError
from tests.storage.conftest import PASSWORD, free_port
from tests.storage.test_contract import loss, stored, whole
from tests.waiting import wait_until

pytestmark = pytest.mark.slow

psycopg = pytest.importorskip("psycopg")


@pytest.fixture(autouse=True)
def short_lease(monkeypatch, tmp_path):
    monkeypatch.setenv("PARETUNE_LEASE_SECONDS", "3")
    monkeypatch.chdir(tmp_path)


def through(proxy, postgres, storage):
    return storage.replace(f":{postgres.port}/", f":{proxy.port}/")


def assert_unbroken(storage, trials):
    unbroken = stored(None)
    unbroken.optimize(loss, trials=trials)
    assert whole(pt.Study.load(storage)) == whole(unbroken)


@contextmanager
def once_warned(caplog, mend):
    """Call `mend` as soon as the user has been told that paretune is waiting."""
    has_ended = threading.Event()

    def watch():
        wait_until(lambda: "trying again" in caplog.text or has_ended.is_set())
        mend()

    with ThreadPoolExecutor() as threads:
        watcher = threads.submit(watch)
        try:
            yield
        finally:
            has_ended.set()
            watcher.result()
    assert "trying again" in caplog.text and PASSWORD not in caplog.text


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://tuner:{password}@127.0.0.1:{closed},127.0.0.1:{port}/postgres",
        "postgresql://tuner:{password}@/postgres?host=127.0.0.1:{closed}&host=127.0.0.1:{port}",
        "postgresql://tuner:{password}@{escaped}:{port}/postgres",
        "postgres:///postgres?host={folder}&port={port}&user=tuner&password={password}",
        "postgresql+psycopg2://tuner:{password}@127.0.0.1:{port}/postgres",
        "host=127.0.0.1 port={port} dbname=postgres user=tuner password={password}",
        "sslmode=disable host = '{folder}' port={port} dbname=postgres user=tuner",
    ],
)
def test_what_libpq_takes(postgres, form, tmp_path, monkeypatch):
    if "password" not in form:
        monkeypatch.setenv("PGPASSWORD", PASSWORD)
    places = {"closed": free_port(), "port": postgres.port, "folder": postgres.folder}
    storage = form.format(password=PASSWORD, escaped=quote(str(postgres.folder), safe=""), **places)
    stored(storage, name=form[-60:]).optimize(loss, trials=2)
    assert len(pt.Study.load(postgres.url(), form[-60:]).trials) == 2
    assert not list(tmp_path.iterdir())


def test_more_open_studies_than_the_server_has_connections(postgres, capsys):
    storage = postgres.new_store()
    studies = [stored(storage, name=f"run {index}") for index in range(40)]
    for study in studies:
        study.optimize(loss, trials=1)
    studies += [stored(postgres.new_store()) for _ in range(32)]
    assert main(["status", storage]) == 0
    assert "run 39" in capsys.readouterr().out


@pytest.mark.skipif(sys.platform != "linux", reason="this test forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_leaves_the_shared_connections_alone(postgres):
    from tests.storage.test_processes import ended, spawn

    storage = postgres.new_store() + "&application_name=forking"
    stored(storage).optimize(loss, trials=2)
    sessions = "SELECT pid FROM pg_stat_activity WHERE application_name = 'forking'"
    before = postgres.execute(sessions)
    assert ended(spawn(lambda: stored(storage).optimize(loss, trials=4))) == 0
    assert len(pt.Study.load(storage).trials) == 4
    assert set(before) <= set(postgres.execute(sessions))


def test_pgbouncer_in_transaction_mode(postgres, pgbouncer):
    storage = postgres.url(postgres.new_database(), pgbouncer)

    def search(name):
        study = stored(storage, name=name)
        for _ in range(15):
            study.tell(study.ask(), 1.0)

    with ThreadPoolExecutor() as threads:
        list(threads.map(search, "abcd"))
    assert [len(pt.Study.load(storage, name).trials) for name in "abcd"] == [15] * 4
    with psycopg.connect(storage) as other:
        assert other.execute("SHOW lock_timeout").fetchone() == ("0",)


def test_an_sql_ascii_database(postgres):
    storage = postgres.url(postgres.new_database("ENCODING 'SQL_ASCII' LOCALE 'C'"))
    stored(storage, name="é 学").optimize(lambda trial: {"loss": 1, "note": "é 学"}, trials=2)
    assert pt.Study.load(storage, "é 学").best().metrics["note"] == "é 学"


@pytest.mark.parametrize(("right", "wrong"), [(PASSWORD, "other"), ("/postgres", "/absent"), ("tuner", "x")])
def test_a_refusal_is_not_waited_for(postgres, caplog, right, wrong):
    with pytest.raises(StorageError, match=r"authentication failed|does not exist"):
        stored(postgres.url().replace(right, wrong))
    assert not caplog.text


def test_a_mistyped_port_is_named_at_once_and_soon_given_up(postgres, caplog, monkeypatch):
    monkeypatch.setattr("paretune.storage.postgres.FIRST_WRITE_SECONDS", 3.1)
    with pytest.raises(StorageError, match="gave up after"):
        stored(postgres.url(port=free_port()))
    assert caplog.text.count("check the host and the port") == 1


def test_opening_in_an_outage(postgres, proxy, caplog):
    storage = postgres.new_store()
    proxy.is_down = True
    with once_warned(caplog, lambda: setattr(proxy, "is_down", False)):
        stored(through(proxy, postgres, storage)).optimize(loss, trials=3)
    assert_unbroken(storage, 3)


def test_too_many_clients(postgres, caplog):
    storage, others = postgres.new_store(), []
    with pytest.raises(psycopg.OperationalError, match="too many clients"):
        others.extend(psycopg.connect(postgres.url()) for _ in range(100))
    with once_warned(caplog, lambda: [other.close() for other in others]):
        stored(storage).optimize(loss, trials=3)
    assert_unbroken(storage, 3)


def test_a_server_that_is_briefly_read_only(postgres, caplog):
    def set_read_only(value):
        postgres.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
        postgres.execute("SELECT pg_reload_conf()")
        wait_until(lambda: postgres.execute("SHOW transaction_read_only") == [(value,)])

    storage = postgres.new_store()
    study = stored(storage)
    set_read_only("on")
    with once_warned(caplog, lambda: set_read_only("off")):
        study.optimize(loss, trials=3)
    assert_unbroken(storage, 3)


@pytest.mark.parametrize("options", ["", "%20-cstatement_timeout%3D300"])
def test_a_lock_that_outlasts_the_timeouts(postgres, caplog, options):
    storage = postgres.new_store()
    study = stored(storage + options)
    with psycopg.connect(storage) as other:
        other.execute("LOCK TABLE paretune_studies")
        with once_warned(caplog, other.rollback):
            study.optimize(loss, trials=3)
    assert_unbroken(storage, 3)


@pytest.mark.parametrize(
    ("fault", "marker", "delivered"),
    [
        ("drop", b"BEGIN", 0),
        ("drop", b"INSERT", 0),
        ("drop", b"COMMIT\0", 0),
        ("drop", b"COMMIT\0", None),
        ("swallow", b"COMMIT\0", 0),
        ("swallow", b"COMMIT\0", None),
        # Without the last message of a statement, the server counts the session as active, not idle.
        ("swallow", b"INSERT", -5),
    ],
)
def test_a_lost_connection_loses_no_trial(postgres, proxy, fault, marker, delivered):
    storage = postgres.new_store()

    def objective(trial):
        if trial.number == 1:
            proxy.strike(fault, marker, delivered)
        return loss(trial)

    stored(through(proxy, postgres, storage)).optimize(objective, trials=4)
    assert proxy.has_struck.is_set()
    assert_unbroken(storage, 4)


@pytest.mark.skipif(os.name != "posix", reason="this test sends signals")
def test_a_silent_host_frees_the_others_and_answers_ctrl_c(postgres, proxy):
    program = """
import signal, sys, paretune as pt
signal.signal(signal.SIGINT, signal.default_int_handler)
study = pt.Study({"x": pt.Float(0, 1)}, minimize="loss", storage=sys.argv[1])
input("opened\\n")
try:
    study.ask()
except KeyboardInterrupt:
    print("interrupted", flush=True)
"""
    storage = postgres.new_store()
    command = [sys.executable, "-c", program, through(proxy, postgres, storage)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as silent:
        try:
            assert silent.stdout.readline() == "opened\n"
            proxy.strike("swallow", b"INSERT")
            proxy.is_down = True
            print(file=silent.stdin, flush=True)
            wait_until(proxy.has_struck.is_set)
            silent.send_signal(signal.SIGINT)
            assert silent.stdout.readline() == "interrupted\n"
            stored(storage).optimize(loss, trials=3)
        finally:
            silent.kill()
    assert len(pt.Study.load(storage).trials) == 3
