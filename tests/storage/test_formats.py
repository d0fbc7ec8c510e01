"""Every released format keeps opening, whole. Each has one fixture, which is never written again."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import paretune as pt
from paretune.errors import StorageError
from paretune.storage import database, log, rename_study
from tests.storage.test_contract import whole
from tests.storage.test_processes import ended, spawn


def restored(version, folder):
    path = folder / "old.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(Path(__file__).with_name(f"format_{version}.sql").read_text())
    return path


def version_of(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("SELECT version FROM paretune_format").fetchone()[0]


def resumed(path, **options):
    return pt.Study(pt.Study.load(path).space, minimize="error", maximize="speed", storage=path, **options)


def objective(trial):
    return {"error": 1, "speed": 1, "usd": 1}


@pytest.mark.slow
@pytest.mark.parametrize("version", range(1, log.FORMAT_VERSION + 1))
def test_a_released_format_opens_whole_and_resumes(version, tmp_path):
    path = restored(version, tmp_path)
    before, study = path.read_bytes(), pt.Study.load(path)
    assert whole(study) == Path(__file__).with_name(f"format_{version}.txt").read_text().strip()
    assert path.read_bytes() == before
    complete = [trial for trial in study.trials if trial.state == "complete"]
    expected = repr(complete)
    resumed(path).optimize(objective, trials=30)
    assert version_of(path) == log.FORMAT_VERSION and repr(complete) == expected
    states = study.table()["state"].tolist()
    assert len(states) - states.count("discarded") == 30 and {"running", "paused"}.isdisjoint(states)
    assert whole(pt.Study.load(path)) == whole(study)


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
def test_a_kill_at_any_statement_of_the_migration_corrupts_nothing(tmp_path):
    def migrate(path, statements):
        study, execute = pt.Study.load(path), database.Database._execute

        def counted(self, *arguments):
            nonlocal statements
            if (statements := statements - 1) < 0:
                os._exit(9)
            return execute(self, *arguments)

        database.Database._execute = counted
        study.add_note("migrated")

    outcomes = set()
    for statements in range(100):
        (folder := tmp_path / str(statements)).mkdir()
        expected = whole(pt.Study.load(path := restored(1, folder)))
        status = ended(spawn(migrate, path, statements))
        study = pt.Study.load(path)
        assert whole(study) == expected
        outcomes.add((status, version_of(path), study.notes[-1].get("text")))
        if not status:
            break
    assert outcomes == {(9, 1, None), (0, 2, "migrated")}


def with_model(tmp_path):
    directory = tmp_path / "old.db.trials" / "default" / "trial-0"
    directory.mkdir(parents=True)
    (directory / "model").touch()
    return restored(1, tmp_path)


def test_a_study_from_format_1_keeps_its_trial_folders(tmp_path):
    path = with_model(tmp_path)
    assert (pt.Study.load(path).trials[0].directory / "model").exists()
    assert resumed(path).ask().directory.parent == tmp_path / "old.db.trials" / "default"


def test_a_study_from_format_1_takes_its_folders_to_a_new_name(tmp_path):
    path = with_model(tmp_path)
    rename_study(path, None, "new")
    assert (pt.Study.load(path, "new").trials[0].directory / "model").exists()


def test_a_renamed_store_from_format_1_says_where_its_files_were(tmp_path):
    path = with_model(tmp_path).rename(tmp_path / "new.db")
    with pytest.raises(StorageError, match=r"they were in .*old\.db\.trials"):
        pt.Study.load(path).trials[0].directory  # noqa: B018
