"""The trials' directories."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from paretune.history import RUNNING, History
from paretune.history.events import FolderClaimed

if TYPE_CHECKING:
    from paretune.storage import Journal

PREFIX = "trial-"


class TemporaryFiles:
    """The directories of a study in memory, in the system's temporary folder."""

    def __init__(self) -> None:
        self._folder: Path | None = None

    def path_of(self, number: int) -> Path:
        """Return where a trial's directory is or would be."""
        return self._own_folder() / f"{PREFIX}{number}"

    def directory_of(self, number: int) -> Path:
        """Like `path_of`, for a caller that is about to create it."""
        return self.path_of(number)

    def has_files(self, number: int) -> bool:
        return _has_files(self._folder and self.path_of(number))

    def existing(self) -> dict[int, Path]:
        return _directories_in([self._folder] if self._folder else [])

    def removable(self) -> dict[int, Path]:
        return self.existing()

    def remove(self, numbers: Iterable[int]) -> None:
        directories = self.removable()
        for number in numbers:
            shutil.rmtree(directories[number])

    def _own_folder(self) -> Path:
        if self._folder is None:
            import tempfile

            self._folder = Path(tempfile.gettempdir(), f"paretune-{os.urandom(8).hex()}")
        return self._folder


class StoredFiles(TemporaryFiles):
    """The directories of a stored study, in the folder that belongs to it."""

    def __init__(self, journal: "Journal", history: History) -> None:
        self._journal = journal
        self._history = history

    def path_of(self, number: int) -> Path:
        history, folder = self._history, self._journal.folder
        is_running = history.states[number] == RUNNING
        if found := folder.find(f"{PREFIX}{number}", is_new=is_running and number not in history.resumed):
            return found
        if not is_running:
            return folder.expected() / f"{PREFIX}{number}"
        if number in history.resumed and history.curves.length_of(number):
            folder.require_reachable(f"{PREFIX}{number}")
        own = folder.claim()
        if str(own) not in history.folders:
            with self._journal.transaction(keeps_changes=False):
                history.apply(FolderClaimed(str(own)))
        return own / f"{PREFIX}{number}"

    def directory_of(self, number: int) -> Path:
        if self._history.states[number] == RUNNING:
            self._journal.commit_starts()
        elif not self.path_of(number).is_dir():
            self._journal.folder.require_reachable(f"{PREFIX}{number}")
            self._journal.folder.claim()
        return self.path_of(number)

    def has_files(self, number: int) -> bool:
        return _has_files(self._journal.folder.find(f"{PREFIX}{number}", is_new=False))

    def existing(self) -> dict[int, Path]:
        return _directories_in(self._journal.folder.all())

    def removable(self) -> dict[int, Path]:
        return _directories_in(self._journal.folder.owned())


def _has_files(directory: Path | None) -> bool:
    return directory is not None and directory.is_dir() and any(directory.iterdir())


def _directories_in(folders: list[Path]) -> dict[int, Path]:
    """Of a trial's directories in several folders, that in the first counts."""
    paths = [path for folder in reversed(folders) for path in folder.glob(f"{PREFIX}*")]
    numbered = ((path.name.removeprefix(PREFIX), path) for path in paths)
    return {int(number): path for number, path in numbered if number.isdecimal() and path.is_dir()}
