"""Whole studies in a store: writing a copy, renaming and deleting."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from paretune.errors import StorageError
from paretune.history import History
from paretune.history.events import FolderClaimed
from paretune.history.snapshot import snapshot
from paretune.space import Space
from paretune.storage.definition import Definition, require_storable
from paretune.storage.folders import StudyFolder
from paretune.storage.location import Storage, locate
from paretune.storage.log import Log, Record, create_study, stored_studies
from paretune.storage.opening import checked_name, load_journal, new_identity, writable
from paretune.storage.owners import new_owner
from paretune.storage.records import Encoder


def write_copy(
    history: History, given: Space, directories: Sequence[Path], storage: Storage, name: str | None
) -> None:
    """Store a history as a new study, with copies of its trials' directories."""
    location, name = locate(storage), checked_name(name)
    require_storable(history.space)
    database = writable(location)
    identity = new_identity()
    owner = new_owner()
    taken = StorageError(f"{location} has a study {name!r} already; give the copy another name")
    if name in (database.with_retries(lambda: stored_studies(database)) or {}):
        raise taken
    definition = Definition(history.space, given, history.goal, history.seed, identity, history.fills)
    first = definition.record(owner)
    events = list(snapshot(history))
    if directories:
        # The files come first, so that a kill never leaves a study without them.
        folder = StudyFolder(location, name, identity, history, is_unmarked=False).claim()
        _copy_directories(directories, folder)
        events.append(FolderClaimed(str(folder)))

    def records() -> Iterator[Record]:
        encoder = Encoder(history, definition)
        encoder.adopt(definition, first)
        yield first
        for event in events:
            yield from encoder.encode(event, owner)

    def create() -> None:
        if next(Log(database, create_study(database, name, records())).read(0, 1)) != first:
            raise taken

    database.with_retries(create)
    database.close()


def _copy_directories(directories: Sequence[Path], folder: Path) -> None:
    try:
        for directory in directories:
            shutil.copytree(directory, folder / directory.name, symlinks=True)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def rename_study(storage: Storage, name: str | None, new_name: str) -> None:
    """Give a study another name. Its folder of trial directories moves with it.

    Args:
        storage: A SQLite file or a PostgreSQL URL.
        name: The study's present name. None stands for the only study, or the one that was given no name.
        new_name: A name that no study in the store has yet.
    """
    journal = load_journal(storage, name).journal
    new_name = checked_name(new_name)
    replica = journal.replica
    journal.require_idle("renamed")
    journal.folder.mark()
    replica.log.database.with_retries(lambda: replica.log.rename(replica.position, new_name))
    journal.folder.rename(new_name)
    journal.close()


def delete_study(storage: Storage, name: str | None = None) -> None:
    """Remove a study and its trials' directories for good. The store's other studies stay.

    Args:
        storage: A SQLite file or a PostgreSQL URL.
        name: The study's name. It is needed if the store holds several.
    """
    journal = load_journal(storage, name).journal
    replica = journal.replica
    journal.require_idle("deleted")
    journal.folder.mark()
    replica.log.database.with_retries(lambda: replica.log.delete(replica.position))
    for folder in journal.folder.owned():
        shutil.rmtree(folder)
    journal.close()
