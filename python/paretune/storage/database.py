"""One connection to a store: its transactions, its patience, and its errors."""

import logging
import os
import sqlite3
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar
from urllib.parse import quote

import sqlalchemy as sql
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from paretune.errors import StorageError
from paretune.extras import needs_extra
from paretune.storage.location import Location

# How long to wait for a lock, or for a server that has gone away. A result may have cost a GPU-day.
PATIENCE_SECONDS = 600
BRIEF_SECONDS = 3
RECONNECT_SECONDS = 0.5
CONNECT_SECONDS = 10
# SQLite's own waiting ignores Ctrl-C and backs off until it starves, so each try is kept short.
BUSY_SECONDS = 0.003

T = TypeVar("T")
logger = logging.getLogger("paretune")

# A forked child must neither use nor close its parent's connections.
_inherited: list[sql.Connection] = []


class DisconnectedError(StorageError):
    """The server went away, and any open transaction with it."""


class StoreGoneError(StorageError):
    """The file was deleted, moved or replaced while in use."""


class Database:
    """Runs statements. Transactions are explicit, so that they mean the same on both databases."""

    def __init__(self, location: Location, may_create: bool) -> None:
        self.location, self.is_file = location, location.path is not None
        self._connection: sql.Connection | None = None
        self._has_connected = False
        self.patience = PATIENCE_SECONDS
        options: dict[str, Any]
        if (path := location.path) is None:
            options = {
                "connect_args": {
                    "connect_timeout": location.url.query.get("connect_timeout", CONNECT_SECONDS)
                }
            }
        else:
            # Not `as_uri`, which gives a Windows share a host name, and SQLite refuses those.
            uri = f"file:{quote(bytes(path), safe='')}?mode={'rwc' if may_create else 'rw'}"
            options = {
                "creator": lambda: sqlite3.connect(
                    uri, timeout=BUSY_SECONDS, uri=True, check_same_thread=False
                )
            }
        with needs_extra("postgres", "PostgreSQL storage"):
            self._engine = sql.create_engine(
                location.url,
                poolclass=sql.NullPool,
                isolation_level="AUTOCOMMIT",
                hide_parameters=True,
                **options,
            )

    def run(self, statement: sql.Executable | str, values: Any = None) -> Sequence[Sequence[Any]]:
        """Run a statement and return its rows, waiting while another process holds the lock."""
        deadline = None
        while True:
            try:
                connection = self._connection or self._connect()
                if isinstance(statement, str):
                    result = connection.exec_driver_sql(statement)
                else:
                    result = connection.execute(statement, values)
                return result.all() if result.returns_rows else []
            except DBAPIError as error:
                deadline = deadline or time.monotonic() + self.patience
                is_busy = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
                if not is_busy or time.monotonic() > deadline:
                    failure = self._explained(error)
                    break
            except (SQLAlchemyError, UnicodeError) as error:
                failure = self._explained(error)
                break
        # Raised out here, it carries no driver's exception that could show the password.
        raise failure

    def patiently(self, action: Callable[[], T]) -> T:
        """Call `action`, a whole read or transaction, and call it again after a fault that may pass."""
        deadline = None
        while True:
            try:
                return action()
            except BaseException as error:
                self.disconnect()
                if not isinstance(error, DisconnectedError) or time.monotonic() > (deadline or float("inf")):
                    raise
                if deadline is None:
                    deadline = time.monotonic() + self.patience
                    logger.warning("%s; trying again for %d s", error, self.patience)
            time.sleep(RECONNECT_SECONDS)

    def close(self) -> None:
        """Give up the connection. A later statement opens another."""
        self.disconnect()

    @contextmanager
    def briefly(self) -> Iterator[None]:
        """Try something that can be left undone, so that it holds up neither the program nor its exit."""
        self.patience = BRIEF_SECONDS
        try:
            with suppress(StorageError):
                yield
        finally:
            self.patience = PATIENCE_SECONDS

    def table_names(self) -> set[str]:
        tables = "SELECT name FROM sqlite_master WHERE type = 'table'"
        if not self.is_file:
            tables = "SELECT tablename FROM pg_tables WHERE schemaname = ANY (current_schemas(false))"
        return {name for (name,) in self.run(tables)}

    def begin(self) -> None:
        """Start writing. SQLite locks the file here; on PostgreSQL the caller goes on to lock a row."""
        self.run("BEGIN IMMEDIATE" if self.is_file else "BEGIN ISOLATION LEVEL READ COMMITTED")

    def lock_schema(self) -> None:
        """Keep other processes from creating tables or studies until the commit."""
        if not self.is_file:
            self.run(f"SELECT pg_advisory_xact_lock({int.from_bytes(b'paretune')})")

    def commit(self) -> None:
        self.run("COMMIT")

    def disconnect(self) -> None:
        """Close the connection, which undoes any open transaction. The next statement opens another."""
        connection, self._connection = self._connection, None
        if connection is not None:
            self._closer()

    def leave_to_parent(self) -> None:
        """In a forked child, stop using the connection."""
        if self._connection is not None:
            _inherited.append(self._connection)
            self._connection = None

    def _connect(self) -> sql.Connection:
        self._connection = self._engine.connect()
        self._closer = weakref.finalize(self, _close, self._connection, os.getpid())
        self._closer.atexit = False
        self._has_connected = True
        return self._connection

    def _explained(self, error: Exception) -> StorageError:
        cause = getattr(error, "orig", None) or error
        message = self.location.scrubbed(" ".join(str(cause).split()))
        is_lost = self._connection is None or getattr(error, "connection_invalidated", False)
        self.disconnect()
        match getattr(cause, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_NOTADB:
                return StorageError(f"{self.location} is not a paretune study, or its start is damaged")
            case sqlite3.SQLITE_CORRUPT:
                return damaged(self.location, message)
            case sqlite3.SQLITE_BUSY:
                return StorageError(f"another process has kept {self.location} locked for {self.patience} s")
        kind = DisconnectedError if is_lost and self._has_connected and not self.is_file else StorageError
        return kind(f"cannot use {self.location}: {message}")


def damaged(location: Location, detail: str) -> StorageError:
    return StorageError(f"{location} is damaged ({detail}) and was left as it is; restore it from a copy")


def _close(connection: sql.Connection, opener: int) -> None:
    if os.getpid() == opener:
        with suppress(SQLAlchemyError):
            connection.invalidate()
            connection.close()
