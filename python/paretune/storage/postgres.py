"""A PostgreSQL server: connections that a process's studies share, and a bound on every wait.

Nothing outlasts a transaction on the server, so that PgBouncer may give each one another session.
"""

import atexit
import os
import re
import select
from collections.abc import Generator
from contextlib import suppress
from functools import lru_cache
from time import monotonic
from typing import Any

import psycopg
import sqlalchemy as sql
from psycopg import waiting
from psycopg.pq import TransactionStatus

from paretune.errors import StorageError
from paretune.storage.backend import ENGINE_OPTIONS, TransientError, close_connection, inherited
from paretune.storage.location import Location
from paretune.storage.owners import lease_seconds

MAX_IDLE_CONNECTIONS = 4
CONNECT_SECONDS = 10
POLL_SECONDS = 0.1
# A server that has never answered may be down, or mistyped. A job can wait longer than a person who looks.
FIRST_WRITE_SECONDS = 60
FIRST_READ_SECONDS = 10
TIMEOUTS_PER_LEASE = 3
MIN_TIMEOUT_SECONDS = 1
MAX_TIMEOUT_SECONDS = 3600

LOCK_TIMEOUT = "55P03"
# SQLSTATEs, or their classes: connection, read-only, idle in transaction, rolled back, out of memory,
# too many connections, lock timeout, and cancelled or shut down.
TRANSIENT_STATES = ("08", "25006", "25P03", "25P04", "40", "53200", "53300", LOCK_TIMEOUT, "57")
# libpq gives no SQLSTATE for a failure to connect. One that is worded otherwise is waited for.
REFUSED = re.compile(
    r"authentication failed|no password supplied|does not exist|no such (database|user)|pg_hba\.conf"
    r"|permission denied for|not permitted to log in|(unsupported startup|unrecognized configuration) param"
    r"|invalid .*(value|port number)|could not match|certificate|does not support SSL|service .* not found"
)
OCCUPIED = re.compile(r"the database system is|too many|connection slots|no more connections")

# The idle timeout misses a writer that fell silent halfway through sending a statement or reading its rows.
END_STALLED_WRITERS = """
SELECT pg_terminate_backend(pid) FROM pg_stat_activity
WHERE datname = current_database() AND usename = current_user AND application_name = 'paretune'
AND backend_xid IS NOT NULL AND state = 'active' AND wait_event IN ('ClientRead', 'ClientWrite')
AND state_change < now() - interval '{} seconds'
"""

# In psycopg 3.2 the default, compiled loop gives no sign while nothing arrives.
_wait = waiting.wait_poll if hasattr(select, "poll") else waiting.wait_selector

#: The least recently used first. Threads share it through single operations, so a fork finds no lock held.
_idle: dict[sql.Connection, Location] = {}
_answered: set[Location] = set()


class SilenceError(psycopg.OperationalError):
    """The server has sent nothing for too long."""


class BoundedConnection(psycopg.Connection[Any]):
    """Gives up on a silent server, which TCP cannot notice behind a proxy that still acknowledges."""

    silence: float = CONNECT_SECONDS
    opener: int | None = None

    def wait(self, gen: Any, *_: Any, **__: Any) -> Any:
        try:
            return _wait(self._bounded(gen), self.pgconn.socket, interval=POLL_SECONDS)
        except (SilenceError, KeyboardInterrupt, SystemExit):
            # psycopg would ask the server to cancel, and wait for that too.
            self.pgconn.finish()
            raise

    def close(self) -> None:
        if self.opener == os.getpid():
            super().close()

    def _bounded(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        try:
            awaited = next(steps)
            while True:
                deadline = monotonic() + self.silence
                while not (ready := (yield awaited)):
                    if monotonic() > deadline:
                        raise SilenceError(f"the server has not answered for {self.silence:.0f} s")
                awaited = steps.send(ready)
        except StopIteration as end:
            return end.value


class PostgresBackend:
    list_tables = "SELECT tablename FROM pg_tables WHERE schemaname = ANY (current_schemas(false))"

    def __init__(self, location: Location, may_create: bool) -> None:
        self._location = location
        self._first_patience = FIRST_WRITE_SECONDS if may_create else FIRST_READ_SECONDS
        share = lease_seconds() / TIMEOUTS_PER_LEASE
        self._timeout = round(min(max(share, MIN_TIMEOUT_SECONDS), MAX_TIMEOUT_SECONDS))
        self._silence: float = self._timeout
        self._has_waited_for_lock = False
        milliseconds = 1000 * self._timeout
        settings = {
            # Shorter than the silence that we bear, so that a server that waits for a lock is heard from.
            "lock_timeout": milliseconds // 2,
            "idle_in_transaction_session_timeout": milliseconds,
            "tcp_user_timeout": milliseconds,
            "tcp_keepalives_idle": self._timeout,
            "tcp_keepalives_interval": self._timeout,
        }
        self.begin = "BEGIN ISOLATION LEVEL READ COMMITTED" + "".join(
            f"; SET LOCAL {name} = {value}" for name, value in settings.items()
        )

    def acquire(self, held: sql.Connection | None, patience: float) -> sql.Connection:
        if held is not None:
            return held
        connection = self._take_idle() or _engine(self._location, self._timeout).connect()
        _answered.add(self._location)
        _driver(connection).silence = min(self._silence, max(patience, MIN_TIMEOUT_SECONDS))
        if self._has_waited_for_lock:
            self._has_waited_for_lock = False
            with suppress(psycopg.Error):
                _driver(connection).execute(END_STALLED_WRITERS.format(2 * self._timeout))
        return connection

    def can_release(self, connection: sql.Connection) -> bool:
        return bool(_driver(connection).pgconn.transaction_status == TransactionStatus.IDLE)

    def release(self, connection: sql.Connection) -> None:
        _idle[connection] = self._location
        _close_idle(keep=MAX_IDLE_CONNECTIONS)

    def is_busy(self, cause: BaseException) -> bool:
        return False

    def explained(self, cause: BaseException, message: str) -> StorageError:
        if state := getattr(cause, "sqlstate", None):
            is_transient = state.startswith(TRANSIENT_STATES)
        else:
            is_transient = isinstance(cause, psycopg.OperationalError) and not REFUSED.search(message)
        if not is_transient:
            return StorageError(f"cannot use {self._location}: {message}")
        # What befell one connection has probably befallen the idle ones.
        self.close()
        self._has_waited_for_lock = state == LOCK_TIMEOUT
        if isinstance(cause, SilenceError):
            # The statement may just be slow, and must get through in the end.
            self._silence *= 2
        if OCCUPIED.search(message):
            _answered.add(self._location)
        advice = "" if self._location in _answered else " (check the host and the port)"
        return TransientError(f"cannot use {self._location}{advice}: {message}")

    def patience(self, usual: float) -> float:
        return usual if self._location in _answered else min(usual, self._first_patience)

    def recover(self) -> None:
        self._silence = self._timeout

    def close(self) -> None:
        while (connection := self._take_idle()) is not None:
            close_connection(connection, os.getpid())

    def _take_idle(self) -> sql.Connection | None:
        for connection, location in reversed(_idle.copy().items()):
            # Another thread may take it first.
            if location == self._location and _idle.pop(connection, None) is not None:
                return connection
        return None


@lru_cache(maxsize=16)
def _engine(location: Location, timeout: int) -> sql.Engine:
    defaults = {
        "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", min(timeout, CONNECT_SECONDS)),
        "fallback_application_name": "paretune",
        # These also keep a firewall from forgetting the connection during a long trial.
        "keepalives_idle": timeout,
        "keepalives_interval": timeout,
    }
    # Without a client encoding, an SQL_ASCII database returns text as bytes.
    parameters: dict[str, Any] = {**defaults, **dict(location.parameters), "client_encoding": "utf8"}

    def connect() -> BoundedConnection:
        connection = BoundedConnection.connect(autocommit=True, prepare_threshold=None, **parameters)
        connection.silence = timeout
        connection.opener = os.getpid()
        return connection

    return sql.create_engine(
        "postgresql+psycopg://", creator=connect, use_native_hstore=False, **ENGINE_OPTIONS
    )


def _driver(connection: sql.Connection) -> Any:
    return connection.connection.dbapi_connection


@atexit.register
def _close_idle(keep: int = 0) -> None:
    for connection in list(_idle.copy())[::-1][keep:]:
        if _idle.pop(connection, None) is not None:
            close_connection(connection, os.getpid())


def _leave_to_parent() -> None:
    inherited.extend(_idle)
    _idle.clear()
    # An engine has locks, which another thread may have held.
    _engine.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_to_parent)
