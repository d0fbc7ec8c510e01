"""Creating, resuming and loading a stored study. Nothing is written until all of it has been read."""

from pathlib import Path
from typing import NamedTuple

from paretune.arguments import suggestion
from paretune.errors import StorageError
from paretune.history import Goal, History
from paretune.storage.changes import definition_record
from paretune.storage.database import Database
from paretune.storage.definition import (
    definition_of,
    is_same,
    require_same_activity,
    require_same_objectives,
    require_same_settings,
    space_from_plain,
    space_to_plain,
)
from paretune.storage.journal import Journal
from paretune.storage.location import Storage, locate
from paretune.storage.log import Log, create_study, stored_studies
from paretune.storage.owners import new_owner
from paretune.storage.plain import unpack
from paretune.storage.replica import Replica, Search

DEFAULT_NAME = "default"
MAX_NAME_LENGTH = 80


class Opened(NamedTuple):
    journal: Journal
    history: History
    goal: Goal
    name: str
    #: Where the trials' directories go.
    folder: Path


def open_journal(
    storage: Storage, name: str | None, history: History, goal: Goal, search: Search, keep_moves: bool
) -> Opened:
    """Fill an empty history from the study `name`, which is created if need be.

    With `keep_moves`, ranges that a sampler has moved stay moved, if the space is given as it was before.
    """
    location, given = locate(storage), history.space
    name = DEFAULT_NAME if name is None else _checked_name(name)
    first = definition_record(history, goal, given, new_owner())
    if location.path is not None:
        try:
            location.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StorageError(f"cannot create {location}: {error}") from None
    database = Database(location, may_create=True)
    try:
        log = Log(database, (stored_studies(database) or {}).get(name) or create_study(database, name, first))
        record = log.latest("define")
        stored, subject = unpack(record.header, record.data)[0], f"the study {name!r} in {location}"
        require_same_settings(stored, given, subject)
        history.seed = stored["seed"]
        if keep_moves and is_same(stored["given"], space_to_plain(given)):
            history.space = space_from_plain(stored["space"])
        replica = Replica(log, history, goal, given)
        # Read first, the checkpoint cannot be ahead of the records.
        replica.read_checkpoint()
        replica.catch_up(lock=False)
        if is_same(stored, definition_of(history, goal, given)):
            replica.define(record)
        else:
            require_same_objectives(stored, history, goal, subject)
            require_same_activity(history, subject)
            replica.define(None)
            replica.commit()
    except BaseException:
        database.disconnect()
        raise
    replica.serve(search)
    return Opened(Journal(replica), history, goal, name, location.folder(name))


def load_journal(storage: Storage, name: str | None) -> Opened:
    """Read the study `name`: by default the only one, or the one that was given no name."""
    database, studies = _existing(storage)
    if name is None:
        if len(studies) > 1 and DEFAULT_NAME not in studies:
            raise StorageError(f"{database.location} holds several studies; name one of {list(studies)}")
        name = DEFAULT_NAME if DEFAULT_NAME in studies else next(iter(studies))
    if name not in studies:
        raise StorageError(f"{database.location} has no study {name!r}; {suggestion(name, studies)}")
    log = Log(database, studies[name])
    record = log.latest("define")
    stored = unpack(record.header, record.data)[0]
    history, goal = History(space_from_plain(stored["space"]), stored["seed"]), Goal(**stored["goal"])
    replica = Replica(log, history, goal, space_from_plain(stored["given"]))
    replica.catch_up(lock=False)
    replica.define(record)
    return Opened(Journal(replica), history, goal, name, database.location.folder(name))


def study_names(storage: Storage) -> list[str]:
    """Return the names of the studies in a store, the oldest first."""
    return list(_existing(storage)[1])


def _existing(storage: Storage) -> tuple[Database, dict[str, int]]:
    location = locate(storage)
    if location.path is not None and not location.path.is_file():
        raise StorageError(f"there is no file {location}")
    database = Database(location, may_create=False)
    if not (studies := stored_studies(database)):
        raise StorageError(f"{location} holds no paretune study")
    return database, studies


def _checked_name(name: object) -> str:
    if not isinstance(name, str) or not name.isprintable() or not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ValueError(f"name must be one line of at most {MAX_NAME_LENGTH} characters, not {name!r:.200}")
    return name
