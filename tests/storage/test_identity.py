"""A study's files and writers are tied to it, through deletions, copies and new names."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import paretune as pt
from paretune.errors import StorageError
from paretune.storage import delete_study, rename_study, study_names
from tests.storage.test_contract import loss, stored, whole


def saving(text):
    def objective(trial):
        assert not any(trial.directory.iterdir())
        (trial.directory / "model").write_text(f"{text} {trial.number}")
        return loss(trial)

    return objective


def models(study):
    return [(trial.directory / "model").read_text() for trial in study.trials]


def trained(storage, text="old", **options):
    study = stored(storage, **options)
    study.optimize(saving(text), trials=3)
    return study


OLD = ["old 0", "old 1", "old 2"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tune.db"


@pytest.mark.slow
def test_a_new_study_inherits_no_files_and_deletes_none(path):
    folder = trained(path).best().directory.parent
    assert folder == path.with_name("tune.db.trials") / "default"
    for text in ("new", "newer"):
        path.unlink()
        assert models(trained(path, text))[0] == models(pt.Study.load(path))[0] == f"{text} 0"
    assert (folder / "trial-0" / "model").read_text() == "old 0"


@pytest.mark.parametrize("how", ["unlink", "overwrite"])
def test_an_old_script_cannot_write_to_the_study_that_replaced_its_own(path, how):
    old = stored(path)
    trial = old.ask()
    if how == "unlink":
        path.unlink()
        stored(path).ask()
    else:
        stored(path.with_name("other.db")).ask()
        path.write_bytes(path.with_name("other.db").read_bytes())
    with pytest.raises(StorageError, match="replaced"):
        old.tell(trial, -1)
    assert [trial.state for trial in pt.Study.load(path).trials] == ["running"]


def test_a_study_of_the_same_name_is_another_study(storage):
    old = trained(storage)
    delete_study(storage)
    new = trained(storage, "new")
    with pytest.raises(StorageError, match="deleted or replaced"):
        old.optimize(loss, trials=9)
    assert len(new.trials) == 3


def test_trials_outlive_their_file_and_can_be_saved_elsewhere(path, caplog):
    def objective(trial):
        result = saving("old")(trial)
        if trial.number == 2:
            path.unlink()
        return result

    study = stored(path)
    with pytest.raises(StorageError, match="deleted"):
        study.optimize(objective, trials=9)
    assert study.best() and not path.exists() and "study.copy" in caplog.text
    study.copy(path.with_name("saved.db"))
    saved = pt.Study.load(path.with_name("saved.db"))
    assert whole(saved) == whole(study) and models(saved) == OLD
    assert {trial.state for trial in saved.trials} == {"complete"}


def test_lost_commits_are_noticed_although_another_process_wrote_as_many(path):
    first = stored(path)
    first.optimize(loss, trials=2)
    with closing(sqlite3.connect(path)) as connection, connection:
        (length,) = connection.execute("SELECT length FROM paretune_studies").fetchone()
    first.tell(first.ask(), 1)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("DELETE FROM paretune_records WHERE position >= ?", [length])
        connection.execute("UPDATE paretune_studies SET length = ?", [length])
    second = stored(path)
    second.tell(second.ask(), 2)
    with pytest.raises(StorageError, match="lost commits"):
        first.ask()


def test_files_are_found_after_the_store_is_renamed_or_moved(path):
    trained(path).close()
    path = path.rename(path.with_name("renamed.db"))
    assert models(pt.Study.load(path)) == OLD
    (path.parent / "far").mkdir()
    path = path.rename(path.parent / "far" / "tune.db")
    study = stored(path)
    study.optimize(saving("new"), trials=4)
    assert models(study) == [*OLD, "new 3"]


def test_files_that_cannot_be_found_are_named(path):
    folder = trained(path).best().directory.parent
    shutil.rmtree(folder)
    path = path.rename(path.with_name("renamed.db"))
    with pytest.raises(StorageError, match=r"they were in .*tune\.db\.trials"):
        pt.Study.load(path).best().directory  # noqa: B018
    assert not path.with_name("renamed.db.trials").exists()


@pytest.mark.slow
def test_a_copied_file_neither_shares_new_directories_nor_removes_the_originals(path):
    original = trained(path)
    twin = Path(shutil.copy(path, path.with_name("twin.db")))
    original.optimize(saving("old"), trials=4)
    study = stored(twin)
    study.optimize(saving("twin"), trials=4)
    assert models(study) == [*OLD, "twin 3"]
    study.remove_files()
    delete_study(twin)
    assert models(original) == [*OLD, "old 3"]


@pytest.mark.slow
def test_copy_rename_and_delete(storage):
    study = trained(storage, name="first")
    study.discard(1)
    study.copy(storage, "second")
    with pytest.raises(StorageError, match="already"):
        study.copy(storage, "second")
    with pytest.raises(StorageError, match="already"):
        rename_study(storage, "first", "second")
    rename_study(storage, "first", "third")
    assert study_names(storage) == ["third", "second"]
    renamed = pt.Study.load(storage, "third")
    assert models(renamed) == OLD and (folder := renamed.best().directory.parent).name == "third"
    expected = whole(renamed), renamed.notes
    delete_study(storage, "third")
    assert study_names(storage) == ["second"] and not folder.exists()
    copy = stored(storage, name="second")
    assert (whole(copy), copy.notes) == expected and models(copy) == OLD
    assert models(trained(storage, "new", name="first"))[0] == "new 0"


def test_a_study_at_work_is_neither_renamed_nor_deleted(path):
    study = stored(path)
    trial = study.ask()
    for change in (lambda: rename_study(path, None, "other"), lambda: delete_study(path)):
        with pytest.raises(StorageError, match="trial 0 is running"):
            change()
    study.tell(trial, 1)


def test_a_study_in_memory_can_be_saved_and_resumed(path):
    study = trained(None)
    running = study.ask()
    study.copy(path)
    resumed = stored(path)
    resumed.optimize(saving("new"), trials=4)
    assert models(resumed) == [*OLD, "new 3"] and resumed.trials[3].params == running.params


def test_a_closed_study_can_be_used_again(storage):
    with stored(storage) as study:
        study.optimize(loss, trials=2)
    study.optimize(loss, trials=3)
    assert len(pt.Study.load(storage).trials) == 3
