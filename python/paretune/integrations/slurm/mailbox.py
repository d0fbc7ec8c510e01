"""The files through which a study and one job talk.

Each has one writer, is only appended to, and is opened anew for each use. NFS keeps that much coherent.
"""

import pickle
import shutil
from base64 import b64decode, b64encode
from pathlib import Path
from secrets import token_hex
from typing import Any, NamedTuple

CONTINUE, HALT = b"+", b"-"


class SlurmTask(NamedTuple):
    """All that a job needs."""

    pickled_job: bytes
    packed: bytes
    import_paths: list[str]
    trial_timeout: float | None
    #: How long the trial had run before.
    earlier_seconds: float


class Mailbox:
    """It is there from before the job is submitted until its outcome is stored, so a later run finds it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.key = folder.name
        self.number = int(self.key.partition(".")[0])
        self.logs = folder.parents[1] / "logs" / self.key
        self._read_bytes = 0

    @classmethod
    def create(cls, root: Path, number: int, task: SlurmTask) -> "Mailbox":
        key = f"{number}.{token_hex(6)}"
        draft = root / "jobs" / f".{key}"
        draft.mkdir(parents=True)
        (draft / "task").write_bytes(pickle.dumps(task))
        (draft / "news").touch()
        (draft / "verdicts").touch()
        return cls(draft.rename(draft.with_name(key)))

    @classmethod
    def existing(cls, root: Path, number: int | None = None) -> list["Mailbox"]:
        pattern = "[0-9]*.*" if number is None else f"{number}.*"
        return [cls(folder) for folder in (root / "jobs").glob(pattern)]

    def task(self) -> SlurmTask:
        task: SlurmTask = pickle.loads((self.folder / "task").read_bytes())
        return task

    def send(self, news: object) -> None:
        # The first line break sets it apart from a line that a kill has cut off.
        self._append("news", b"\n" + b64encode(pickle.dumps(news)) + b".\n")

    def receive(self) -> list[Any]:
        """Return the news that has not been returned before."""
        with (self.folder / "news").open("rb") as file:
            file.seek(self._read_bytes)
            # NFS shows zeros for what is still on its way.
            whole = file.read().partition(b"\0")[0].rpartition(b"\n")[0]
        self._read_bytes += len(whole)
        return [pickle.loads(b64decode(line[:-1])) for line in whole.split() if line.endswith(b".")]

    def answer(self, may_continue: bool) -> None:
        self._append("verdicts", CONTINUE if may_continue else HALT)

    def verdicts(self) -> bytes:
        """Return a byte for each report that has been answered."""
        return (self.folder / "verdicts").read_bytes().partition(b"\0")[0]

    def remove(self) -> None:
        # After the renaming, a kill cannot leave half a mailbox to be found.
        if self.folder.exists():
            shutil.rmtree(self.folder.rename(self.folder.with_name(f".{self.key}")), ignore_errors=True)

    def _append(self, name: str, data: bytes) -> None:
        with (self.folder / name).open("ab") as file:
            file.write(data)
