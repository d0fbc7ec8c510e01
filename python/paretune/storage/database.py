"""Statements and transactions on a store, which are retried after faults that may pass."""

import logging
import os
import sqlite3
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from time import monotonic, sleep
from typing import Any, TypeVar

import sqlalchemy as sql
from sqlalchemy.exc import SQLAlchemyError

from paretune.connection_strings import hide_passwords
from paretune.errors import StorageError
from paretune.storage.backend import (
    DatabaseBackend,
    StoreGoneError,
    TransientError,
    close_connection,
    damaged,
    inherited,
)
from paretune.storage.location import Location
from paretune.storage.sqlite import SqliteBackend

__all__ = ["Database", "StoreGoneError", "TransientError", "damaged"]

# How long to wait for a lock, or for a server that has gone away. A result may have cost a GPU-day.
PATIENCE_SECONDS = 600
BRIEF_SECONDS = 3
RECONNECT_SECONDS = 0.5
# A wait for a file's lock is mentioned once it is longer than any of our own transactions.
QUIET_SECONDS = 10

T = TypeVar("T")
logger = logging.getLogger("paretune")


class Database:
    """Runs statements, for one thread at a time. Transactions are explicit, to mean the same everywhere."""

    def __init__(self, location: Location, may_create: bool) -> None:
        self.location = location
        self.is_file = location.path is not None
        self.patience: float = PATIENCE_SECONDS
        self._backend: DatabaseBackend
        if location.path is not None:
            self._backend = SqliteBackend(location, location.path, may_create)
        else:
            from paretune.storage.postgres import PostgresBackend

            self._backend = PostgresBackend(location, may_create)
        self._held = _Held()
        self._is_repeating = False
        self.is_in_transaction = False
        weakref.finalize(self, self._held.close).atexit = False

    def run(self, statement: sql.Executable | str, values: Any = None) -> Sequence[Sequence[Any]]:
        """Run a statement and return its rows, waiting while another process holds the lock."""
        began = monotonic()
        has_warned = False
        while True:
            try:
                return self._execute(statement, values)
            except (SQLAlchemyError, sqlite3.Error, OSError, UnicodeError) as error:
                cause = getattr(error, "orig", None) or error
                if not self._backend.is_busy(cause):
                    failure = self._backend.explained(cause, hide_passwords(" ".join(str(cause).split())))
                    break
            except BaseException:
                self.disconnect()
                raise
            if (waited := monotonic() - began) > self.patience:
                failure = StorageError(f"another process has kept {self.location} locked for {waited:.0f} s")
                break
            if waited > QUIET_SECONDS and not has_warned:
                has_warned = True
                logger.warning("%s is locked; waiting for up to %d s", self.location, self.patience)
        self.disconnect()
        # Raised out here, it carries no driver's exception that could show the password.
        raise failure

    def with_retries(self, action: Callable[[], T]) -> T:
        """Call `action`, a whole read or transaction, and call it again after a fault that may pass."""
        was_repeating = self._is_repeating
        self._is_repeating = True
        try:
            # A part of a larger read or transaction cannot be repeated alone.
            return action() if was_repeating or self.is_in_transaction else self._repeat(action)
        except BaseException:
            self.disconnect()
            raise
        finally:
            self._is_repeating = was_repeating

    @contextmanager
    def best_effort(self) -> Iterator[None]:
        """Try something that can be left undone, so that it holds up neither the program nor its exit."""
        usual = self.patience
        self.patience = BRIEF_SECONDS
        try:
            with suppress(StorageError):
                yield
        finally:
            self.patience = usual

    def table_names(self) -> set[str]:
        return {name for (name,) in self.run(self._backend.list_tables)}

    def begin(self) -> None:
        """Start writing. SQLite locks the file here; on PostgreSQL the caller goes on to lock a row."""
        self.run(self._backend.begin)
        self.is_in_transaction = True

    def lock_schema(self) -> None:
        """Keep other processes from creating tables or studies until the commit."""
        if not self.is_file:
            self.run(f"SELECT pg_advisory_xact_lock({int.from_bytes(b'paretune')})")

    def commit(self) -> None:
        self.run("COMMIT")
        self.is_in_transaction = False

    def disconnect(self) -> None:
        """Undo any open transaction, by closing its connection. The next statement opens another."""
        self.is_in_transaction = False
        self._held.close()

    def close(self) -> None:
        """Give up the file, or the idle connections to the server. A later statement connects again."""
        self.disconnect()
        self._backend.close()

    def leave_to_parent(self) -> None:
        """In a forked child, stop using the connection."""
        self.is_in_transaction = self._is_repeating = False
        if (connection := self._held.take()) is not None:
            inherited.append(connection)

    def _execute(self, statement: sql.Executable | str, values: Any) -> Sequence[Sequence[Any]]:
        held, backend = self._held, self._backend
        connection = backend.acquire(held.connection, self.patience)
        if held.connection is None:
            held.opener = os.getpid()
            held.connection = connection
        if isinstance(statement, str):
            result = connection.exec_driver_sql(statement)
        else:
            result = connection.execute(statement, values)
        rows = result.all() if result.returns_rows else []
        if backend.can_release(connection):
            held.connection = None
            backend.release(connection)
        return rows

    def _repeat(self, action: Callable[[], T]) -> T:
        began = monotonic()
        failed_at = None
        has_warned = False
        while True:
            try:
                result = action()
                self._backend.recover()
                return result
            except TransientError as error:
                self.disconnect()
                is_first = failed_at is None
                failed_at = failed_at or monotonic()
                # A connection that was closed while idle fails at once, and is replaced without a word.
                if is_first and failed_at - began < RECONNECT_SECONDS:
                    continue
                patience = self._backend.patience(self.patience)
                if monotonic() - began > patience:
                    raise TransientError(f"{error}; gave up after {monotonic() - began:.0f} s") from None
                if not has_warned and patience > BRIEF_SECONDS:
                    has_warned = True
                    logger.warning("%s; trying again for up to %d s", error, patience)
            sleep(RECONNECT_SECONDS)


class _Held:
    """The connection that a database is using, which is closed if the database is dropped."""

    connection: sql.Connection | None = None
    opener = 0

    def take(self) -> sql.Connection | None:
        connection = self.connection
        self.connection = None
        return connection

    def close(self) -> None:
        if (connection := self.take()) is not None:
            close_connection(connection, self.opener)
