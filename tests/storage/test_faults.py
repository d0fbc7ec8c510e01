"""Stores that are wrong, damaged, full or out of reach."""

import sqlite3
import subprocess
import sys
import threading
import traceback
from contextlib import closing

import numpy as np
import pytest

import paretune as pt
from paretune.errors import StorageError
from tests.storage.conftest import PASSWORD
from tests.storage.test_contract import loss, stored, whole


@pytest.fixture
def path(tmp_path):
    stored(tmp_path / "tune.db").optimize(loss, trials=300)
    return tmp_path / "tune.db"


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


def assert_refused_untouched(path, message):
    before = path.read_bytes()
    for opening in (stored, pt.Study.load):
        with pytest.raises(StorageError, match=message):
            opening(path)
    assert path.read_bytes() == before
    assert [file.name for file in path.parent.iterdir()] == [path.name]


@pytest.mark.parametrize("content", [b"x", b"lr,loss\n0.1,3\n", b"lr,loss\n0.1,3\n" * 1000])
def test_a_file_that_is_no_database(tmp_path, content):
    (tmp_path / "results.csv").write_bytes(content)
    assert_refused_untouched(tmp_path / "results.csv", "not a paretune study")


def test_another_database(tmp_path):
    execute(tmp_path / "other.db", "CREATE TABLE trials (x)")
    assert_refused_untouched(tmp_path / "other.db", "not a paretune study")


def test_a_newer_format(path):
    execute(path, "UPDATE paretune_format SET version = 3")
    assert_refused_untouched(path, "format 3, from a newer paretune")


@pytest.mark.slow
@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM paretune_records WHERE position = 3",
        "DELETE FROM paretune_records WHERE position > 9",
        "UPDATE paretune_records SET data = zeroblob(length(data)) WHERE kind = 'finish'",
        "UPDATE paretune_records SET header = 7 WHERE kind = 'define'",
        "DROP TABLE paretune_heartbeats",
        "DELETE FROM paretune_format",
    ],
)
def test_damaged_rows(path, statement):
    execute(path, statement)
    assert_refused_untouched(path, "is damaged")


def test_a_truncated_file(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert_refused_untouched(path, "is damaged")


@pytest.mark.slow
def test_flipped_bytes_give_an_error_or_the_right_trials(path):
    right, original, rng = whole(pt.Study.load(path)), path.read_bytes(), np.random.default_rng(0)
    refusals = 0
    for position in rng.integers(len(original), size=80):
        path.write_bytes(original[:position] + bytes([original[position] ^ 0x55]) + original[position + 1 :])
        try:
            assert whole(pt.Study.load(path)) == right
        except StorageError:
            refusals += 1
    assert refusals > 5


def test_loading_creates_nothing(tmp_path):
    with pytest.raises(StorageError, match="there is no file"):
        pt.Study.load(tmp_path / "missing.db")
    assert not list(tmp_path.iterdir())


def test_choices_that_cannot_be_stored_are_refused_first(tmp_path):
    with pytest.raises(TypeError, match="'activation' cannot be stored"):
        stored(tmp_path / "tune.db", {"activation": pt.Choice([np.tanh, abs])})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("form", ["{}", "sqlite:///{}"])
def test_odd_paths(tmp_path, form):
    path = tmp_path / "new folder" / "a#b é.db"
    stored(form.format(path)).optimize(loss, trials=2)
    assert len(pt.Study.load(path).trials) == 2


@pytest.mark.slow
def test_a_full_disk_loses_nothing(path):
    resource = pytest.importorskip("resource")
    study, limits = stored(path), resource.getrlimit(resource.RLIMIT_FSIZE)
    trial = study.ask()
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size, limits[1]))
    try:
        with pytest.raises(StorageError, match="cannot use"):
            study.tell(trial, {"loss": -1, "log": "x" * 100_000})
        with pytest.raises(StorageError):
            study.ask()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [t.state for t in pt.Study.load(path).trials] == ["complete"] * 300 + ["running"]
    study.tell(trial, -1)
    study.optimize(loss, trials=305)
    loaded = pt.Study.load(path)
    assert loaded.best().number == 300 and {t.state for t in loaded.trials} == {"complete"}


@pytest.mark.slow
def test_a_restart_of_the_server_is_waited_out(postgres):
    storage = postgres.new_store()

    def objective(trial):
        if trial.number in (2, 100):
            postgres.stop()
            restarts.append(threading.Timer(0.3, postgres.start))
            restarts[-1].start()
        if trial.number == 50:
            restarts[-1].join()
        return loss(trial)

    restarts, unbroken = [], stored(None)
    stored(storage).optimize(objective, trials=120)
    restarts[-1].join()
    unbroken.optimize(loss, trials=120)
    assert whole(pt.Study.load(storage)) == whole(unbroken)


@pytest.mark.slow
def test_a_program_ends_although_its_server_has_gone(postgres):
    program = """
import sys, paretune as pt
pt.Study({"x": pt.Float(0, 1)}, minimize="loss", storage=sys.argv[1]).ask()
input("asked\\n")
"""
    command = [sys.executable, "-c", program, postgres.new_store()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "asked\n"
        postgres.stop()
        try:
            process.communicate("\n", timeout=60)
        finally:
            process.kill()
            postgres.start()
    assert process.returncode == 0


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://tuner:{0}@127.0.0.1:{1}/absent",
        "postgresql://nobody:{0}@127.0.0.1:{1}/postgres",
        "postgres://tuner@127.0.0.1:{1}/absent?password={0}",
        "postgresql://tuner:{0}@127.0.0.1:{1}/postgres?misspelt=1",
        "postgresql://tuner:x@{0}@127.0.0.1:{1}/postgres",
        "postgresql://tuner:{0}@127.0.0.1:port/postgres",
        "postgresql:/tuner:{0}@127.0.0.1:{1}/postgres",
        "mysql://tuner:{0}@127.0.0.1:{1}/postgres",
        "host=127.0.0.1 port={1} dbname=absent password={0}",
    ],
)
def test_passwords_stay_out_of_errors(postgres, url):
    for opening in (stored, pt.Study.load):
        with pytest.raises((StorageError, ValueError)) as raised:
            opening(url.format(PASSWORD, postgres.port))
        assert PASSWORD not in "".join(traceback.format_exception(raised.value))
