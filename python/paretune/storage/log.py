"""The tables of a store, and one study's rows in them. docs/format.md describes the format."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy.schema import CreateTable

from paretune.errors import StorageError
from paretune.storage.database import Database, StoreGoneError, damaged

FORMAT_VERSION = 2
# Records are read a few at a time, which bounds both the memory and how long writers are kept out.
PAGE_BYTES = 16 * 2**20
PAGE_RECORDS = 4096

_schema = sql.MetaData()


def _table(name: str, *columns: sql.Column[Any]) -> sql.Table:
    return sql.Table(f"paretune_{name}", _schema, *columns)


def _column(name: str, kind: Any, *, is_key: bool = False) -> sql.Column[Any]:
    return sql.Column(name, kind, primary_key=is_key, nullable=False, autoincrement=False)


def _content() -> list[sql.Column[Any]]:
    kinds = {"kind": sql.Text, "owner": sql.Text, "checksum": sql.BigInteger, "header": sql.Text}
    return [*(_column(name, kind) for name, kind in kinds.items()), _column("data", sql.LargeBinary)]


FORMAT = _table("format", _column("version", sql.Integer))
STUDIES = _table(
    "studies",
    _column("study", sql.Integer, is_key=True),
    _column("name", sql.Text),
    _column("length", sql.BigInteger),
)
RECORDS = _table(
    "records",
    _column("study", sql.Integer, is_key=True),
    _column("position", sql.BigInteger, is_key=True),
    *_content(),
)
CHECKPOINTS = _table("checkpoints", _column("study", sql.Integer, is_key=True), *_content())
HEARTBEATS = _table(
    "heartbeats",
    _column("study", sql.Integer, is_key=True),
    _column("owner", sql.Text, is_key=True),
    _column("time", sql.Double),
)


class Record(NamedTuple):
    """One change to a study."""

    kind: str
    #: The process that wrote it.
    owner: str
    header: str
    data: bytes

    def checksum(self) -> int:
        return zlib.crc32(self.data, zlib.crc32(f"{self.kind}\n{self.owner}\n{self.header}".encode()))


class LogPosition(NamedTuple):
    """How many of a study's records a reader knows, and the checksum of the last."""

    length: int = 0
    checksum: int | None = None


def stored_studies(database: Database) -> dict[str, int] | None:
    """Return each study's name and key, or None for a store that is still empty."""
    tables = database.table_names()
    location = database.location
    if FORMAT.name not in tables:
        if database.is_file and tables:
            raise StorageError(f"{location} is some other SQLite database, not a paretune study")
        # SQLite takes a file of one byte for an empty one.
        if location.path is not None and location.path.stat().st_size == 1:
            raise StorageError(f"{location} is not a paretune study")
        return None
    versions = [version for (version,) in database.run(sql.select(FORMAT))]
    if len(versions) != 1 or type(versions[0]) is not int or versions[0] < 1:
        raise damaged(location, "it has no format version")
    if versions[0] > FORMAT_VERSION:
        raise StorageError(
            f"{location} has format {versions[0]}, from a newer paretune; this one reads up to "
            f"{FORMAT_VERSION}, so upgrade it"
        )
    if missing := _schema.tables.keys() - tables:
        raise damaged(location, f"it lacks the table {min(missing)}")
    return {name: key for key, name, _ in database.run(sql.select(STUDIES).order_by(STUDIES.c.study))}


def create_study(database: Database, name: str, records: Iterable[Record]) -> int:
    """Return the key of the study `name`, which is created from `records` unless it exists."""
    if name not in (studies := _begin_listing(database)):
        studies[name] = max(studies.values(), default=0) + 1
        database.run(STUDIES.insert(), {"study": studies[name], "name": name, "length": 0})
        log = Log(database, studies[name])
        for position, record in enumerate(records):
            log.append(position, [record])
    database.commit()
    return studies[name]


def _begin_listing(database: Database) -> dict[str, int]:
    """Start a transaction in which nobody else adds, renames or removes a study, and return the studies."""
    database.begin()
    database.lock_schema()
    if (studies := stored_studies(database)) is None:
        for table in _schema.tables.values():
            database.run(CreateTable(table))
        database.run(FORMAT.insert(), {"version": FORMAT_VERSION})
    return studies or {}


class Log:
    """One study's records, numbered from 0 and never changed, with its checkpoint and heartbeats."""

    def __init__(self, database: Database, key: int) -> None:
        self.database = database
        self.key = key
        self._is_upgraded = False
        # Building a statement costs more than running it, so those of every commit are built once.
        known = RECORDS.c.study == key, RECORDS.c.position == sql.bindparam("position")
        checksum = sql.select(RECORDS.c.checksum).where(*known).scalar_subquery()
        self._length = sql.select(STUDIES.c.length, checksum).where(STUDIES.c.study == key)
        self._locked_length = self._length.with_for_update(of=STUDIES)
        self._update = STUDIES.update().where(STUDIES.c.study == key)
        self._insert = RECORDS.insert()
        self._records = sql.select(*(RECORDS.c[name] for name in (*Record._fields, "checksum"))).where(
            RECORDS.c.study == key
        )
        span = RECORDS.c.position >= sql.bindparam("start"), RECORDS.c.position < sql.bindparam("end")
        self._page = self._records.where(*span).order_by(RECORDS.c.position)
        size = sql.func.length(RECORDS.c.data) + sql.func.length(RECORDS.c.header)
        self._sizes = sql.select(size).where(RECORDS.c.study == key, *span).order_by(RECORDS.c.position)

    def length(self, known: LogPosition, *, lock: bool = False) -> int:
        """Return how many records there are. `lock` starts a transaction in which nobody else adds any.

        Each record bears its writer's random name, so the last one that the caller knows shows whether this
        is still the same study, with all that was committed to it.
        """
        if lock:
            self.database.begin()
        location = self.database.location
        statement = self._locked_length if lock else self._length
        for length, checksum in self.database.run(statement, {"position": known.length - 1}):
            if type(length) is not int:
                raise damaged(location, "the study has no length")
            if checksum == known.checksum:
                return length
        raise StoreGoneError(
            f"the study in {location} was deleted or replaced while in use, or its store has lost commits"
        )

    def read(self, start: int, end: int) -> Iterator[Record]:
        while start < end:
            count, total = 0, 0
            if end - start > 1:
                for (size,) in self.database.run(
                    self._sizes, {"start": start, "end": min(end, start + PAGE_RECORDS)}
                ):
                    count += (total := total + (size or 0)) <= PAGE_BYTES
            count = max(count, 1)
            rows = self.database.run(self._page, {"start": start, "end": start + count})
            if len(rows) != count:
                raise damaged(self.database.location, "records are missing")
            yield from map(self._checked, rows)
            start += count

    def latest(self, kind: str) -> Record:
        newest = self._records.where(RECORDS.c.kind == kind).order_by(RECORDS.c.position.desc()).limit(1)
        for row in self.database.run(newest):
            return self._checked(row)
        raise damaged(self.database.location, f"the study has no {kind} record")

    def append(self, position: int, records: Sequence[Record]) -> None:
        if not self._is_upgraded:
            # Format 2 only adds to format 1, so the number is all that changes, along with the first records.
            self.database.run(FORMAT.update().where(FORMAT.c.version == 1), {"version": FORMAT_VERSION})
        rows = [{**self._row(record), "position": at} for at, record in enumerate(records, position)]
        self.database.run(self._insert, rows)
        self.database.run(self._update, {"length": position + len(records)})

    def commit(self, has_appended: bool) -> None:
        self.database.commit()
        self._is_upgraded |= has_appended

    def rename(self, known: LogPosition, name: str) -> None:
        if _begin_listing(self.database).get(name, self.key) != self.key:
            raise StorageError(f"{self.database.location} has a study {name!r} already")
        self.length(known)
        self.database.run(self._update, {"name": name})
        self.database.commit()

    def delete(self, known: LogPosition) -> None:
        self.length(known, lock=True)
        for table in (RECORDS, CHECKPOINTS, HEARTBEATS, STUDIES):
            self.database.run(table.delete().where(table.c.study == self.key))
        self.database.commit()

    def checkpoint(self) -> Record | None:
        columns = (CHECKPOINTS.c[name] for name in (*Record._fields, "checksum"))
        rows = self.database.run(sql.select(*columns).where(CHECKPOINTS.c.study == self.key))
        return self._checked(rows[0]) if rows else None

    def save_checkpoint(self, record: Record) -> None:
        self.database.run(_DELETE_CHECKPOINT, {"key": self.key})
        self.database.run(_INSERT_CHECKPOINT, self._row(record))

    def heartbeats(self) -> dict[str, float]:
        """Return when each owner last showed that it lives, by its own clock."""
        rows = self.database.run(sql.select(HEARTBEATS).where(HEARTBEATS.c.study == self.key))
        return {owner: time for _, owner, time in rows}

    def beat(self, owner: str, time: float) -> None:
        self.database.run(_BEAT, {"study": self.key, "owner": owner, "time": time})

    def _row(self, record: Record) -> dict[str, Any]:
        return {"study": self.key, "checksum": record.checksum(), **record._asdict()}

    def _checked(self, row: Sequence[Any]) -> Record:
        record = Record(*row[:-1])
        if not isinstance(record.data, bytes) or record.checksum() != row[-1]:
            raise damaged(self.database.location, "a record does not match its checksum")
        return record


_DELETE_CHECKPOINT = CHECKPOINTS.delete().where(CHECKPOINTS.c.study == sql.bindparam("key"))
# Both databases take this form, and two threads of one owner may send it at once.
_BEAT = sql.text(
    f"INSERT INTO {HEARTBEATS.name} (study, owner, time) VALUES (:study, :owner, :time) "
    "ON CONFLICT (study, owner) DO UPDATE SET time = excluded.time"
)
_INSERT_CHECKPOINT = CHECKPOINTS.insert()
