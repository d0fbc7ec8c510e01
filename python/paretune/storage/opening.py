"""Creating, resuming and loading a stored study. Nothing is written until all of it has been read."""

from dataclasses import replace
from secrets import token_hex
from typing import NamedTuple

from paretune.arguments import suggestion
from paretune.errors import StorageError
from paretune.history import Goal, History
from paretune.history.events import Redefined
from paretune.space import Space
from paretune.storage.compatibility import (
    require_fitting_objectives,
    require_same_activity,
    require_same_settings,
)
from paretune.storage.database import Database
from paretune.storage.definition import Definition
from paretune.storage.folders import StudyFolder
from paretune.storage.journal import Journal
from paretune.storage.location import Location, Storage, locate
from paretune.storage.log import Log, Record, create_study, stored_studies
from paretune.storage.owners import new_owner
from paretune.storage.replica import Replica
from paretune.storage.serialization import Arrays

DEFAULT_NAME = "default"
MAX_NAME_LENGTH = 80


class Opened(NamedTuple):
    journal: Journal
    history: History
    name: str
    #: The sampler's state as it was last saved.
    checkpoint: Arrays | None = None


def open_journal(
    storage: Storage, name: str | None, space: Space, goal: Goal, seed: int, keep_moves: bool
) -> Opened:
    """Read the study `name`, which is created if need be.

    With `keep_moves`, ranges that a sampler has moved stay moved, if the space is given as it was before.
    """
    location, name = locate(storage), checked_name(name)
    first = Definition(space, space, goal, seed, new_identity()).record(new_owner())
    database = writable(location)

    def find_or_create() -> tuple[Log, Record]:
        key = (stored_studies(database) or {}).get(name) or create_study(database, name, [first])
        return (log := Log(database, key)), log.latest("define")

    try:
        log, record = database.with_retries(find_or_create)
        stored = Definition.of_record(record)
        subject = f"the study {name!r} in {location}"
        require_same_settings(stored.space, space, subject)
        is_moved = keep_moves and stored.was_given(space)
        definition = replace(stored, space=stored.space if is_moved else space, given=space, goal=goal)
        replica = _replica(log, definition)
        # Read first, the checkpoint cannot be ahead of the records.
        checkpoint = replica.saved_checkpoint()
        journal = _journal(replica, name, stored, is_searching=True)
        history = replica.history
        if stored.is_same(definition := replace(definition, space=history.space)):
            replica.encoder.adopt(definition, record)
        else:
            _redefine(journal, stored, subject)
    except BaseException:
        database.disconnect()
        raise
    journal.folder.mark()
    return Opened(journal, history, name, checkpoint)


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
    record = database.with_retries(lambda: log.latest("define"))
    stored = Definition.of_record(record)
    replica = _replica(log, stored)
    replica.encoder.adopt(stored, record)
    return Opened(_journal(replica, name, stored, is_searching=False), replica.history, name)


def study_names(storage: Storage) -> list[str]:
    """Return the names of the studies in a store, the oldest first.

    Args:
        storage: A SQLite file or a PostgreSQL URL.
    """
    return list(_existing(storage)[1])


def writable(location: Location) -> Database:
    if location.path is not None:
        try:
            location.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StorageError(f"cannot create {location}: {error}") from None
    return Database(location, may_create=True)


def new_identity() -> str:
    return token_hex(8)


def checked_name(name: object) -> str:
    if name is None:
        return DEFAULT_NAME
    if not isinstance(name, str) or not name.isprintable() or not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ValueError(f"name must be one line of at most {MAX_NAME_LENGTH} characters, not {name!r:.200}")
    return name


def _replica(log: Log, definition: Definition) -> Replica:
    return Replica(
        log, History(definition.space, definition.goal, definition.seed, definition.fills), definition
    )


def _journal(replica: Replica, name: str, stored: Definition, *, is_searching: bool) -> Journal:
    log = replica.log
    replica.catch_up(lock=False)
    replica.forget_others()
    identity = stored.identity or log.database.with_retries(lambda: f"{next(log.read(0, 1)).checksum():08x}")
    folder = StudyFolder(
        log.database.location, name, identity, replica.history, is_unmarked=not stored.identity
    )
    return Journal(replica, folder, is_searching=is_searching)


def _redefine(journal: Journal, stored: Definition, subject: str) -> None:
    history = journal.replica.history
    with journal.transaction(keeps_changes=False):
        require_fitting_objectives(stored.goal, history, subject)
        require_same_activity(history, subject)
        if set(stored.goal.objectives) != set(history.goal.objectives):
            journal.require_idle("given other objectives")
        history.apply(Redefined(history.space, history.goal))


def _existing(storage: Storage) -> tuple[Database, dict[str, int]]:
    location = locate(storage)
    if location.path is not None and not location.path.is_file():
        raise StorageError(f"there is no file {location}")
    database = Database(location, may_create=False)
    if not (studies := database.with_retries(lambda: stored_studies(database))):
        raise StorageError(f"{location} holds no paretune study")
    return database, studies
