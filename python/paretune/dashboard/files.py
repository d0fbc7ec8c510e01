"""A trial's files. Nothing here creates any, or follows a link out of the trial's directory."""

import os
import re
import stat
from collections import deque
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from paretune.dashboard.live import LiveStudy
from paretune.study.files import PREFIX

# A trial's file is one of these pictures, or else text or a download. HTML and SVG could run scripts.
IMAGE_TYPES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}
MAX_ENTRIES = 300
# The tail of a log starts at a multiple of this, so that it mostly just grows.
TAIL_BYTES = 2**15
_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


class File(NamedTuple):
    #: Its path within the trial's directory.
    name: str
    size: int


def directory_of(study: LiveStudy, number: int) -> Path | None:
    """Return a trial's directory, if it has one that is no link."""
    if not 0 <= number < study.columns.count:
        return None
    found = study.journal.folder.find(f"{PREFIX}{number}", is_new=False)
    return None if found is None or found.is_symlink() else found.resolve()


def open_file(directory: Path, name: str) -> BinaryIO | None:
    """Open an ordinary file inside `directory`; None for any other name."""
    with suppress(OSError, ValueError, RuntimeError):
        path = (directory / name).resolve()
        # Opening a pipe would wait for a writer.
        if path.is_relative_to(directory) and path.is_file():
            return path.open("rb")
    return None


def list_files(directory: Path) -> list[File]:
    """Return the ordinary files among the first `MAX_ENTRIES` entries, taking the upper levels first."""
    files = []
    folders = deque([directory])
    room = MAX_ENTRIES
    while folders and room:
        # A running trial may remove its files at any time.
        with suppress(OSError), os.scandir(folders.popleft()) as entries:
            for entry in islice(entries, room):
                room -= 1
                status = entry.stat(follow_symlinks=False)
                if stat.S_ISDIR(status.st_mode):
                    folders.append(Path(entry.path))
                elif stat.S_ISREG(status.st_mode):
                    files.append(File(Path(entry.path).relative_to(directory).as_posix(), status.st_size))
    return sorted(files, key=lambda file: (file.name.count("/"), file.name))


def tail_of(directory: Path, name: str) -> str:
    """Return the end of a log as a terminal would leave it: without colours or overwritten progress bars."""
    if (file := open_file(directory, name)) is None:
        return ""
    with file:
        start = file.seek(max(os.fstat(file.fileno()).st_size // TAIL_BYTES - 1, 0) * TAIL_BYTES)
        text = _ESCAPE_SEQUENCE.sub("", file.read(2 * TAIL_BYTES).decode(errors="replace"))
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return ("…" if start else "") + "\n".join(lines)
