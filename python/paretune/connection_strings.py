"""Telling a server's address from a file name, and hiding its password. This loads no database library."""

import re
from pathlib import Path

STORE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
SQLITE_START = b"SQLite format 3\0"
# Two letters or more before the colon, unlike a Windows drive. Mistyped URLs count, to be refused unseen.
URL = re.compile(r"\s*[a-z][\w+]+:/|.*://|\s*[\w.-]{2,}:[^/\\\s]+@", re.IGNORECASE | re.DOTALL)
KEYWORDS = re.compile(r"\s*(\w+\s*=.*\s)?(host|hostaddr|port|dbname|user|service)\s*=", re.DOTALL)
# Sweeps name files such as `user=ann/tune.db`.
FILE_NAME = re.compile(r"\S+\.(db|sqlite3?|toml|[ct]sv|jsonl?|parquet)(\.\w+)?", re.IGNORECASE)
PASSWORD_KEYWORD = re.compile(r"(password\s*=\s*)(?:\\?'.*'|(?:\\.|\S)+)?", re.IGNORECASE | re.DOTALL)
# Up to the last `@`, since a password may hold any character. Our own examples say `user:password@`.
PASSWORD_IN_URL = re.compile(r"(\w:/+[^:/\s]*:|(?<![\w.-])[\w.-]+:(?=[^/\s]+@))(?!password@).*@", re.DOTALL)


def is_server(text: str) -> bool:
    """Tell whether `text` is meant as a URL or as libpq's `host=... dbname=...`, not as a file name."""
    if URL.match(text) or PASSWORD_KEYWORD.search(text):
        return True
    return bool(KEYWORDS.match(text)) and not FILE_NAME.fullmatch(text)


def is_store(text: str) -> bool:
    """Tell a store from a table, by its address, its suffix or its first bytes."""
    path = Path(text).expanduser()
    if is_server(text) or path.suffix.lower() in STORE_SUFFIXES:
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(SQLITE_START)) == SQLITE_START


def hide_passwords(message: str) -> str:
    """Return a message with stars for the password of each URL or connection string in it."""
    return PASSWORD_IN_URL.sub(r"\1***@", PASSWORD_KEYWORD.sub(r"\1***", message))
