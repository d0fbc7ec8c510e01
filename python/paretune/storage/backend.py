"""What `Database` needs of SQLite and of PostgreSQL, and the errors that both raise."""

import os
from contextlib import suppress
from typing import Protocol

import sqlalchemy as sql
from sqlalchemy.exc import SQLAlchemyError

from paretune.errors import StorageError
from paretune.storage.location import Location

ENGINE_OPTIONS = {
    "poolclass": sql.NullPool,
    "pool_reset_on_return": None,
    "isolation_level": "AUTOCOMMIT",
    "hide_parameters": True,
}

#: A forked child must neither use nor close its parent's connections.
inherited: list[sql.Connection] = []


class TransientError(StorageError):
    """A fault that may pass. The connection is closed, and any open transaction is undone."""


class StoreGoneError(StorageError):
    """The file was deleted, moved or replaced while in use."""


class DatabaseBackend(Protocol):
    begin: str
    list_tables: str

    def acquire(self, held: sql.Connection | None, patience: float) -> sql.Connection:
        """Return the connection for the next statement: the one that is held, or else another."""

    def can_release(self, connection: sql.Connection) -> bool:
        """After a statement, tell whether other studies could use the connection."""

    def release(self, connection: sql.Connection) -> None:
        """Take a connection back."""

    def is_busy(self, cause: BaseException) -> bool:
        """Tell whether the statement can just be run again, in the same transaction."""

    def explained(self, cause: BaseException, message: str) -> StorageError:
        """Return the error to raise for the driver's."""

    def patience(self, usual: float) -> float:
        """Return how long the latest transient fault is worth waiting for."""

    def recover(self) -> None:
        """Forget the faults of an action that has now succeeded."""

    def close(self) -> None: ...


def damaged(location: Location, detail: str) -> StorageError:
    return StorageError(f"{location} is damaged ({detail}) and was left as it is; restore it from a copy")


def close_connection(connection: sql.Connection, opener: int) -> None:
    """Close a connection without waiting for its server, unless it belongs to another process."""
    if os.getpid() != opener:
        inherited.append(connection)
        return
    with suppress(SQLAlchemyError):
        connection.invalidate()
        connection.close()
