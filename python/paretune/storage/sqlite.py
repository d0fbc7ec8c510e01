"""A SQLite file, which must stay the file that was opened."""

import errno
import os
import sqlite3
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import sqlalchemy as sql

from paretune.errors import StorageError
from paretune.storage.backend import ENGINE_OPTIONS, StoreGoneError, close_connection, damaged
from paretune.storage.location import Location

# SQLite's own waiting ignores Ctrl-C and backs off until it starves, so each try is kept short.
BUSY_SECONDS = 0.003
# Deleting the journal is what commits, and only EXTRA makes that outlast a power cut.
SYNCHRONOUS = "EXTRA"


class SqliteBackend:
    begin = "BEGIN IMMEDIATE"
    list_tables = "SELECT name FROM sqlite_master WHERE type = 'table'"

    def __init__(self, location: Location, path: Path, may_create: bool) -> None:
        self._location = location
        self._path = path
        self._may_create = may_create
        self._opened: os.stat_result | None = None
        self._unpin: Callable[[], object] | None = None
        # Not `as_uri`, which gives a Windows share a host name, and SQLite refuses those.
        self._uri = f"file:{quote(bytes(path), safe='')}?mode="
        connect = partial(_connect, self._uri + "rw")
        self._engine = sql.create_engine("sqlite://", creator=connect, **ENGINE_OPTIONS)

    def acquire(self, held: sql.Connection | None, patience: float) -> sql.Connection:
        if self._opened is None:
            if self._may_create:
                sqlite3.connect(self._uri + "rwc", uri=True).close()
            self._opened = self._path.stat()
        elif self._is_gone():
            # Through a stale descriptor, SQLite would take a new file's journal for its own and delete it.
            raise self._gone()
        if held is not None:
            driver: Any = held.connection.driver_connection
            if not driver.in_transaction:
                # SQLite trusts its cache by a counter, which a file that was copied over this one may share.
                driver.execute("PRAGMA shrink_memory")
            return held
        if self._unpin is None and hasattr(os, "O_PATH"):
            # Keeps a new file from getting the same inode number between connections. Unlike any other
            # descriptor, it can be closed without dropping this process's locks on the file.
            self._unpin = weakref.finalize(self, os.close, os.open(self._path, os.O_PATH))
        return self._engine.connect()

    def can_release(self, connection: sql.Connection) -> bool:
        return False

    def release(self, connection: sql.Connection) -> None:
        close_connection(connection, os.getpid())

    def is_busy(self, cause: BaseException) -> bool:
        return _code(cause) == sqlite3.SQLITE_BUSY

    def explained(self, cause: BaseException, message: str) -> StorageError:
        if self._is_gone():
            return self._gone()
        match _code(cause):
            case sqlite3.SQLITE_NOTADB:
                return StorageError(f"{self._location} is not a paretune study, or its start is damaged")
            case sqlite3.SQLITE_CORRUPT:
                return damaged(self._location, message)
        return StorageError(f"cannot use {self._location}: {message}")

    def patience(self, usual: float) -> float:
        return usual

    def recover(self) -> None:
        pass

    def close(self) -> None:
        unpin = self._unpin
        self._unpin = None
        if unpin is not None:
            unpin()

    def _is_gone(self) -> bool:
        try:
            return self._opened is not None and not os.path.samestat(self._path.stat(), self._opened)
        except OSError as error:
            return error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ESTALE)

    def _gone(self) -> StoreGoneError:
        return StoreGoneError(f"{self._location} was deleted, moved or replaced while in use")


class _Connection(sqlite3.Connection):
    """Gives up its locks when it is closed. SQLite keeps them while a cursor lives, as in a traceback."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._cursors: weakref.WeakSet[sqlite3.Cursor] = weakref.WeakSet()

    def cursor(self, *arguments: Any) -> Any:
        cursor = super().cursor(*arguments)
        self._cursors.add(cursor)
        return cursor

    def close(self) -> None:
        with suppress(sqlite3.Error):
            for cursor in list(self._cursors):
                cursor.close()
            self.rollback()
        super().close()


def _connect(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        uri, timeout=BUSY_SECONDS, uri=True, check_same_thread=False, factory=_Connection
    )
    try:
        connection.execute(f"PRAGMA synchronous = {SYNCHRONOUS}")
    except BaseException:
        connection.close()
        raise
    return connection


def _code(cause: BaseException) -> int:
    return getattr(cause, "sqlite_errorcode", 0) & 0xFF
