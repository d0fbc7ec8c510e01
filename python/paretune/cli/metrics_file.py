"""A file in which a program keeps its metrics, read while it grows or is written anew."""

import csv
import json
import os
from collections.abc import Iterator
from pathlib import Path
from time import monotonic

from paretune.cli.literals import value_of

POLL_SECONDS = 0.1
# So much of what was last read shows whether the file has only grown.
COMPARED_BYTES = 4096
DELIMITERS = {".csv": ",", ".tsv": "\t"}
#: Files of these kinds name their metrics, and so need no pattern.
STRUCTURED = (*DELIMITERS, ".json")


class MetricsFile:
    """Gives the file's new lines, with a table's rows as JSON."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._suffix = path.suffix.lower()
        self._stamp: tuple[int, int, int] | None = None
        self._offset = 0
        self._tail = b""
        self._header: list[str] | None = None
        #: The lines that were given, as hashes, and how many of them the file has shown since it was written.
        self._given: list[int] = []
        self._position = 0
        self._next_poll = 0.0

    def skip(self, is_resumed: bool) -> None:
        """Pass over what the file holds. If that is the trial's own, it is not new when written again."""
        self.finish()
        if not is_resumed:
            self._given, self._position = [], 0

    def poll(self) -> bytes:
        """Return the whole lines that are new. A JSON document is only read at the end."""
        if self._suffix == ".json" or monotonic() < self._next_poll:
            return b""
        self._next_poll = monotonic() + POLL_SECONDS
        return self._read(is_final=False)

    def finish(self) -> bytes:
        """Return all that is new, once the program has ended."""
        return self._read(is_final=True)

    def _read(self, *, is_final: bool) -> bytes:
        try:
            file = self._path.open("rb")
        except FileNotFoundError:
            return b""
        with file:
            status = os.fstat(file.fileno())
            before, self._stamp = self._stamp, (status.st_ino, status.st_size, status.st_mtime_ns)
            file.seek(self._offset - len(self._tail))
            is_kept = file.read(len(self._tail)) == self._tail and (before or self._stamp)[0] == status.st_ino
            if not is_kept or (before != self._stamp and self._is_whole(before, status.st_size)):
                self._offset, self._tail, self._header, self._position = 0, b"", None, 0
            file.seek(self._offset)
            data = file.read()
        data = data if is_final else data[: data.rfind(b"\n") + 1]
        self._offset += len(data)
        self._tail = (self._tail + data)[-COMPARED_BYTES:]
        return "".join(f"{line}\n" for line in self._lines(data) if self._is_new(line)).encode()

    def _is_whole(self, before: tuple[int, int, int] | None, size: int) -> bool:
        """Tell whether a changed file, which still has what was last read, was all the same written anew."""
        return self._suffix == ".json" or (before is not None and before[1] == size)

    def _is_new(self, line: str) -> bool:
        position, self._position = self._position, self._position + 1
        if self._given[position : position + 1] == [hash(line)]:
            return False
        self._given[position:] = [hash(line)]
        return True

    def _lines(self, data: bytes) -> Iterator[str]:
        text = data.decode("utf-8-sig", errors="replace")
        if self._suffix in DELIMITERS:
            return self._rows(text)
        if self._suffix == ".json":
            try:
                document = json.loads(text)
            except (ValueError, RecursionError):
                pass
            else:
                return map(json.dumps, _records(document))
        return iter(text.splitlines())

    def _rows(self, text: str) -> Iterator[str]:
        try:
            rows = list(
                csv.reader(text.splitlines(), delimiter=DELIMITERS[self._suffix], skipinitialspace=True)
            )
        except csv.Error as error:
            raise ValueError(f"{self._path} cannot be read: {error}") from None
        for cells in filter(None, rows):
            if self._header in (None, cells):
                self._header = cells
                continue
            pairs = zip(self._header or (), cells, strict=False)
            line = json.dumps({name: value_of(cell) for name, cell in pairs if cell})
            # A row that does not fit the header is passed on as cut off, and so is never taken for a step.
            yield line if len(cells) == len(self._header or ()) else '{"' + ",".join(cells).replace('"', "")


def _records(document: object) -> list[object]:
    """Take a list for the steps, and so too an object of equally long lists, as Keras's history is."""
    if isinstance(document, dict):
        lengths = {len(values) if isinstance(values, list) else None for values in document.values()}
        if len(lengths) == 1 and None not in lengths:
            return [dict(zip(document, row, strict=True)) for row in zip(*document.values(), strict=True)]
    return document if isinstance(document, list) else [document]
