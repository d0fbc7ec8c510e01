import json
import os
import socket
import sqlite3
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode

import pytest

import paretune as pt
from paretune.dashboard import live, server
from tests.dashboard.visitor import tuned

pytestmark = pytest.mark.slow

SCRIPT = b"<html><script>alert(1)</script></html>"


@pytest.fixture
def study(storage):
    study = pt.Study({"x": pt.Float(0, 1)}, minimize="loss", storage=storage, sampler=pt.samplers.Random())
    for _ in range(3):
        study.tell(study.ask(), 1.0)
    return study


@pytest.fixture
def fetch(study, serve):
    port = serve()

    def call(path, method="GET", host=None, **query):
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request(method, f"{path}?{urlencode(query)}", headers={"Host": host} if host else {})
            response = connection.getresponse()
            response.body = response.read()
            return response

    return call


def test_only_its_own_names_are_answered(fetch):
    for path in ("/", "/update", "/file"):
        for host in ("example.test", "localhost.example.test:80", "127.0.0.1.example.test"):
            assert fetch(path, host=host).status == 400
    assert [fetch("/", host=host).status for host in (None, "localhost:9000", "[::1]:9000")] == [200] * 3


def test_further_names_are_answered_only_when_asked_for():
    assert set(server.host_names("127.0.0.1", ())) == {"127.0.0.1", "localhost", "[::1]"}
    assert {"lab.test", socket.gethostname().lower()} <= set(server.host_names("0.0.0.0", ["Lab.test"]))


def test_it_only_reads(fetch, study, storage, tmp_path):
    def contents():
        return {
            path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns)
            for path in tmp_path.rglob("*")
        }

    study.ask()
    before = contents()
    for address in ("", "trial=0", "trial=3", "view=settings", "view=trials", "view=compare"):
        assert fetch("/update", address=address).status == 200
    assert fetch("/file", study="default", trial=3, name="a").status == 404
    assert [fetch("/update", method).status for method in ("POST", "PUT", "DELETE")] == [405] * 3
    assert contents() == before


def test_no_file_outside_a_trials_directory_is_served(fetch, study, storage, tmp_path):
    own, other = study.trials[0].directory, study.trials[1].directory
    for path in (tmp_path / "secret.log", other / "secret.log"):
        path.write_text("private")
    (own / "inner").mkdir()
    (own / "inner" / "a b&c.txt").write_text("public")
    (own / "alias.txt").symlink_to(own / "inner" / "a b&c.txt")
    (own / "link.log").symlink_to(tmp_path / "secret.log")
    (own / "folder").symlink_to(tmp_path)
    (own / "loop").symlink_to(own / "loop")
    own.with_name("trial-2").symlink_to(tmp_path)
    os.mkfifo(own / "pipe.log")
    refused = ["link.log", "folder/secret.log", "../trial-1/secret.log", "../../../tune.db", str(storage)]
    for name in [*refused, "loop", "pipe.log", "inner", "", "a\0b", "x" * 5000]:
        assert fetch("/file", study="default", trial=0, name=name).status == 404, name
    for study_name, trial in (("default", 2), ("default", "0/../trial-1"), ("default", 99), ("..", 1)):
        assert fetch("/file", study=study_name, trial=trial, name="secret.log").status == 404
    for name in ("inner/a b&c.txt", "alias.txt"):
        assert fetch("/file", study="default", trial=0, name=name).body == b"public"
    for trial in (0, 2):
        shown = fetch("/update", address=f"trial={trial}").body
        assert b"private" not in shown
        assert b"secret" not in shown


@pytest.mark.parametrize(
    ("name", "content", "media_type"),
    [
        ("page.html", SCRIPT, "text/plain"),
        ("picture.svg", SCRIPT, "text/plain"),
        ("picture.png", SCRIPT, "image/png"),
        ("model.html", b"\0" * 600_000 + SCRIPT, "application/octet-stream"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_trials_file_is_never_a_page(name, content, media_type, fetch, study):
    (study.trials[0].directory / name).write_bytes(content)
    response = fetch("/file", study="default", trial=0, name=name)
    assert (response.headers.get_content_type(), response.body) == (media_type, content)
    assert response.headers["X-Content-Type-Options"] == "nosniff"
    assert "sandbox" in response.headers["Content-Security-Policy"]


def test_it_holds_no_lock_and_says_when_another_does(fetch, storage, monkeypatch):
    monkeypatch.setattr(live, "WAIT_SECONDS", 0.05)
    assert fetch("/update").status == 200
    with closing(sqlite3.connect(storage, timeout=0)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        response = fetch("/update")
    assert (response.status, "locked" in json.loads(response.body)["error"]) == (503, True)
    assert fetch("/update").status == 200


def test_a_tab_that_missed_an_answer_gets_the_whole_page(storage, serve):
    tuned(storage, 5)
    with closing(HTTPConnection("127.0.0.1", serve())) as connection:

        def update(serial):
            connection.request("GET", f"/update?tab=a&serial={serial}")
            return json.load(connection.getresponse())

        first = update("")
        assert update(first["serial"])["patch"] == {"keys": {}, "drop": []}
        assert update(first["serial"])["patch"] == first["patch"]
