"""Where a store is, and how to speak of it without its password."""

import os
import re
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TypeAlias
from urllib.parse import quote, unquote

from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from paretune.connection_strings import is_server
from paretune.extras import needs_extra

Storage: TypeAlias = str | os.PathLike[str]

FORMS = "a file such as 'tune.db', or a URL such as 'postgresql://user:password@host/database'"
MAX_FILE_NAME_BYTES = 255
# Unlike libpq, this takes a password with `/` or `%` in it, and a user with `@`, as they are typed.
URL_PARTS = re.compile(
    r"""(?P<scheme>\w+)(?:\+\w+)?://
    (?:(?P<user>[^:/?]*)(?::(?!\d+(?:[/,][^@]*)?\?\w+=)(?P<password>[^@]*))?@)?
    (?P<hosts>[^/?]*)(?:/(?P<database>[^?]*))?(?:\?(?P<query>.*))?""",
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True, repr=False)
class Location:
    #: None for a server.
    path: Path | None
    #: libpq's keywords and their values.
    parameters: tuple[tuple[str, str], ...] = ()
    #: What a server's folder of trial directories is named after.
    database: str = ""

    def __repr__(self) -> str:
        if self.path is not None:
            return str(self.path)
        given = dict(self.parameters)
        user = given.get("user", "") + (":***" if "password" in given else "")
        hosts = given.get("host", given.get("hostaddr", "")).split(",")
        ports = given.get("port", "").split(",")
        addresses = ",".join(
            (f"[{host}]" if ":" in host else quote(host, safe="")) + (port and f":{port}")
            for host, port in zip(hosts, ports * len(hosts), strict=False)
        )
        return f"postgresql://{user and f'{user}@'}{addresses}/{given.get('dbname', '')}"

    def folder(self, name: str) -> Path:
        """Return the folder of a study's trial directories: beside the file, or in the current folder."""
        if self.path is not None:
            return self.path.with_name(f"{self.path.name}.trials") / _as_file_name(name)
        return Path(_as_file_name(self.database or "postgresql", ".trials"), _as_file_name(name)).absolute()


def locate(storage: Storage) -> Location:
    """Read `storage=`. No message repeats a URL, since a mistyped one may hide its password anywhere."""
    if not isinstance(storage, str | os.PathLike):
        raise TypeError(f"storage must be {FORMS}, not a {type(storage).__name__}")
    text = os.fspath(storage)
    if not is_server(text):
        return _file(text)
    if (url := URL_PARTS.fullmatch(text.strip())) is None:
        parameters = _parameters(text)
        return Location(None, tuple(parameters.items()), parameters.get("dbname", ""))
    if url["scheme"] == "sqlite":
        try:
            return _file(make_url(url[0]).database or "")
        except ArgumentError:
            raise ValueError(f"storage is not a valid URL; give {FORMS}") from None
    if url["scheme"] not in ("postgres", "postgresql"):
        raise ValueError(f"storage cannot be a {url['scheme']!r} URL; give {FORMS}")
    return _server(url)


def _file(text: str) -> Location:
    if text.strip() in ("", ":memory:"):
        raise ValueError(f"storage must be {FORMS}; leave it out to keep the study in memory")
    return Location(Path(text).expanduser().absolute())


def _server(url: re.Match[str]) -> Location:
    hosts = url["hosts"]
    database = url["database"] or ""
    if "@" in hosts + database:
        raise ValueError("the storage URL has more than one '@'; write one in a password as %40")
    pairs = [pair.partition("=")[::2] for pair in (url["query"] or "").split("&") if pair]
    # SQLAlchemy's URLs spell several hosts as `host=a:1&host=b:2`, and a space among options as `+`.
    listed = [unquote(value) for key, value in pairs if key == "host"]
    if len(listed) > 1 or any(re.fullmatch(r"[\w.-]+:\d+", host) for host in listed):
        hosts = ",".join(quote(host, safe=":[]") for host in listed)
        pairs = [(key, value) for key, value in pairs if key != "host"]
    query = "&".join(
        f"{key}={_escaped(value.replace('+', ' ') if key == 'options' else value)}" for key, value in pairs
    )
    login = {key: unquote(url[key]) for key in ("user", "password") if url[key]}
    parameters = login | _parameters(f"postgresql://{hosts}/{_escaped(database)}?{query}")
    return Location(None, tuple(parameters.items()), unquote(database))


def _escaped(part: str) -> str:
    return quote(unquote(part), safe="")


def _parameters(text: str) -> dict[str, str]:
    with needs_extra("postgres", "PostgreSQL storage"):
        from psycopg import ProgrammingError
        from psycopg.conninfo import conninfo_to_dict

    try:
        return {key: str(value) for key, value in conninfo_to_dict(text).items()}
    except (ProgrammingError, UnicodeError) as error:
        # libpq quotes what it cannot read, which may be part of a password.
        reason = re.split(r"[\":]", str(error))[0].strip()
    raise ValueError(f"storage is not a valid URL or connection string ({reason}); give {FORMS}")


def _as_file_name(name: str, suffix: str = "") -> str:
    escaped = quote(name, safe="").replace(".", "%2E")
    if len(escaped + suffix) > MAX_FILE_NAME_BYTES:
        # No name that fits has a dot, so none can have this form.
        escaped = f"{_as_file_name(name[:16])}.{sha256(name.encode()).hexdigest()[:32]}"
    return escaped + suffix
