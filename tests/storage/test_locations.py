"""Which store a text names, where its trials' folders go, and that its password stays hidden."""

import pytest

from paretune.cli import main
from paretune.connection_strings import is_server
from paretune.storage.location import locate
from tests.storage.test_contract import stored


@pytest.mark.parametrize("text", ["tune.db", "C:/runs/tune.db", "user=ann/tune.db", "lr=0.1", "a@b.db"])
def test_file_names(text):
    assert not is_server(text)


@pytest.mark.parametrize("text", ["postgres://h/d", "dbname=d", "service=s", "sslmode=require host=a.db"])
def test_servers(text):
    assert is_server(text)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("u:a/b?c#%zz@h/d", {"user": "u", "password": "a/b?c#%zz", "host": "h", "dbname": "d"}),
        ("u@x:a%40b@[::1]:7", {"user": "u@x", "password": "a@b", "host": "::1", "port": "7"}),
        ("u@h:7?password=a@b+c", {"user": "u", "password": "a@b+c", "host": "h", "port": "7"}),
        ("h?options=-c+search_path=s", {"host": "h", "options": "-c search_path=s"}),
        ("", {}),
    ],
)
def test_urls_as_people_type_them(url, expected):
    pytest.importorskip("psycopg")
    assert dict(locate(f"postgresql://{url}").parameters) == expected


def test_a_name_of_any_script_has_a_folder_of_its_own(tmp_path):
    names = ["学" * 30, "学" * 31, "😀" * 80, "😀" * 79 + "é", "." * 80]
    folders = {stored(tmp_path / "tune.db", name=name).ask().directory for name in names}
    assert len(folders) == len(names) and all(folder.is_dir() for folder in folders)


def test_a_name_that_fits_keeps_its_folder():
    assert locate("tune.db").folder("学" * 28 + ".").name == "%E5%AD%A6" * 28 + "%2E"


@pytest.mark.slow
@pytest.mark.parametrize(
    "storage",
    [
        "postgresql://tuner:SECRET@127.0.0.1:port/db",
        "postgresql://tuner:SECRET/SECRET SECRET@SECRET@127.0.0.1/db",
        "postgresql://tuner:SECRET'\"\\SECRET@127.0.0.1:port/db",
        "postgresql://127.0.0.1:port/db?password=SECRET",
        "postgresql:/tuner:SECRET@127.0.0.1/db",
        "tuner:SECRET@127.0.0.1/db",
        "host=127.0.0.1 port=port password='SECRET SECRET'",
    ],
)
def test_the_command_line_prints_no_password(storage, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands = ["", "run", "demo", "status", "best", "front", "report", "export", "compare", "stats"]
    lines = [[*command.split(), storage] for command in commands]
    lines += [["status", f"--storage={storage}"], ["status", "a.db", storage]]
    lines += [["status", "--format", storage], ["best", "a.csv", "--at-most", storage]]
    for line in lines:
        assert main(line) != 0
        assert "SECRET" not in "".join(capsys.readouterr()), line
