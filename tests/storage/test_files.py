"""A SQLite file that is deleted, moved or replaced while in use."""

import os
import sqlite3
from contextlib import closing

import pytest

import paretune as pt
from paretune.errors import StorageError
from paretune.storage.database import Database, StoreGoneError
from paretune.storage.location import locate
from tests.storage.test_contract import loss, stored

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Windows keeps an open file in place")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tune.db"


@pytest.fixture
def database(path):
    with closing(Database(locate(path), may_create=True)) as database:
        database.run("CREATE TABLE notes (x)")
        yield database


def test_commits_outlast_a_power_cut(database):
    extra = 3
    assert database.run("PRAGMA synchronous") == [(extra,)]


def test_a_deleted_file_is_not_made_again(path):
    study = stored(path)
    trial = study.ask()
    path.unlink()
    for _ in range(2):
        with pytest.raises(StorageError, match="deleted, moved or replaced"):
            study.tell(trial, 1.0)
    assert not path.exists()


def test_a_file_that_is_moved_back_is_used_again(path):
    study = stored(path)
    study.optimize(loss, trials=2)
    moved = path.rename(path.with_name("moved.db"))
    with pytest.raises(StorageError, match="deleted, moved or replaced"):
        study.optimize(loss, trials=4)
    moved.rename(path)
    study.optimize(loss, trials=4)
    assert len(pt.Study.load(path).trials) == 4


@pytest.mark.parametrize("is_connected", [True, False])
def test_a_new_file_and_its_journal_are_left_alone(database, path, is_connected):
    if not is_connected:
        database.disconnect()
    path.unlink()
    with closing(sqlite3.connect(path, isolation_level=None)) as new:
        new.executescript("CREATE TABLE notes (x); BEGIN; INSERT INTO notes VALUES (1)")
        for attempt in (database.table_names, database.begin):
            with pytest.raises(StoreGoneError):
                attempt()
        assert path.with_name("tune.db-journal").exists()


def test_no_commit_goes_to_a_deleted_file(database, path):
    database.begin()
    database.run("INSERT INTO notes VALUES (1)")
    path.unlink()
    with pytest.raises(StoreGoneError):
        database.commit()
    assert not list(path.parent.iterdir())


def test_an_action_that_raises_leaves_no_transaction_open(database):
    def write():
        database.begin()
        database.run("INSERT INTO notes VALUES (1)")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        database.with_retries(write)
    assert database.run("SELECT * FROM notes") == []
