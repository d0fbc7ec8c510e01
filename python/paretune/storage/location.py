"""Where a store is, and how to speak of it without its password."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias
from urllib.parse import quote

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

Storage: TypeAlias = str | os.PathLike[str]

FORMS = "a file such as 'tune.db', or a URL such as 'postgresql://user:password@host/database'"
# Two letters or more before the colon, unlike a Windows drive.
LOOKS_LIKE_URL = re.compile(r"\s*[a-z][\w+]+:/|.*\bpassword\s*=|.*://", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class Location:
    url: URL
    #: None for a server.
    path: Path | None

    def __repr__(self) -> str:
        if self.path is not None:
            return str(self.path)
        return self.url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)

    def scrubbed(self, message: str) -> str:
        """Return a driver's message with every secret of the URL hidden."""
        secrets = [
            value
            for key, values in self.url.normalized_query.items()
            if "password" in key
            for value in values
        ]
        for secret in filter(None, [self.url.password, *secrets]):
            message = message.replace(secret, "***")
        return message

    def folder(self, name: str) -> Path:
        """Return the folder of a study's trial directories: beside the file, or in the current folder."""
        if self.path is not None:
            return self.path.with_name(f"{self.path.name}.trials") / _as_file_name(name)
        return Path(
            f"{_as_file_name(self.url.database or 'postgresql')}.trials", _as_file_name(name)
        ).absolute()


def locate(storage: Storage) -> Location:
    """Read `storage=`. No message repeats a URL, since a mistyped one may hide its password anywhere."""
    if not isinstance(storage, str | os.PathLike):
        raise TypeError(f"storage must be {FORMS}, not a {type(storage).__name__}")
    text = os.fspath(storage)
    if not LOOKS_LIKE_URL.match(text):
        return _file(text)
    try:
        url = make_url(text.strip())
    except (ArgumentError, ValueError):
        raise ValueError(f"storage is not a valid URL; give {FORMS}") from None
    if url.get_backend_name() == "sqlite":
        return _file(url.database or "")
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise ValueError(f"storage cannot be a {url.get_backend_name()!r} URL; give {FORMS}")
    if any("@" in (part or "") for part in (url.host, url.database)):
        raise ValueError("the storage URL has more than one '@'; write one in a password as %40")
    return Location(url.set(drivername="postgresql+psycopg"), None)


def _file(text: str) -> Location:
    if text.strip() in ("", ":memory:"):
        raise ValueError(f"storage must be {FORMS}; leave it out to keep the study in memory")
    path = Path(text).expanduser().absolute()
    return Location(URL.create("sqlite", database=str(path)), path)


def _as_file_name(name: str) -> str:
    return quote(name, safe="").replace(".", "%2E")
