"""One `storage` fixture for both databases. PostgreSQL is a real server on loopback, started here."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.storage.proxy import Proxy
from tests.waiting import wait_until

PASSWORD = "s3cret-word"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    def __init__(self, programs, folder):
        self._programs, self.folder = programs, folder
        self._names = (f"study{index}" for index in itertools.count())
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.name == "posix" and os.geteuid() == 0 else None
        (folder / "password").write_text(PASSWORD)
        if self.user:
            shutil.chown(folder, self.user)
        self.port = free_port()
        self._call("initdb", "-U", "tuner", "--pwfile=password", "-A", "password", "-E", "UTF8", "--no-sync")

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -c shared_buffers=16MB -c max_connections=30"
        self._call("pg_ctl", "start", "-w", "-l", "log", "-o", options)

    def stop(self):
        self._call("pg_ctl", "stop", "-w", "-m", "immediate")

    def url(self, database="postgres", port=None):
        return f"postgresql://tuner:{PASSWORD}@127.0.0.1:{port or self.port}/{database}"

    def execute(self, statement):
        import psycopg

        with psycopg.connect(self.url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_store(self):
        name = next(self._names)
        self.execute(f"CREATE SCHEMA {name}")
        return f"{self.url()}?options=-csearch_path%3D{name}"

    def new_database(self, options=""):
        name = next(self._names)
        self.execute(f"CREATE DATABASE {name} TEMPLATE template0 {options}")
        return name

    def _call(self, program, *arguments):
        command = [self._programs / program, *arguments, "-D", "data"]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL)


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg", reason="the extra 'postgres' is not installed")
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found is None:
        pytest.skip("PostgreSQL's initdb is not installed")
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(found).resolve().parent, Path(folder))
        server.start()
        yield server
        server.stop()


@pytest.fixture
def proxy(postgres):
    with closing(Proxy(postgres.port)) as proxy:
        yield proxy


@pytest.fixture
def pgbouncer(postgres):
    """The port of a PgBouncer that shares two sessions among its clients, a transaction at a time."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if program is None:
        pytest.skip("PgBouncer is not installed")
    port = free_port()
    (postgres.folder / "users").write_text(f'"tuner" "{PASSWORD}"')
    (postgres.folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = plain\nauth_file = users\n"
        "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
    )

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(
        [program, "-q", "pgbouncer.ini"], cwd=postgres.folder, user=postgres.user
    ) as process:
        try:
            wait_until(is_listening)
            yield port
        finally:
            process.kill()


@pytest.fixture(params=["sqlite", "postgres"])
def storage(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if request.param == "sqlite":
        return str(tmp_path / "tune.db")
    return request.getfixturevalue("postgres").new_store()
