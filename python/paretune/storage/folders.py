"""The folder of a stored study's trial directories. A marker in it says whose it is."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

from paretune.errors import StorageError
from paretune.history import TrialColumns
from paretune.storage.location import Location

MARKER_PREFIX = ".paretune-study-"
# Leaves room for the identity within a file name's 255 bytes.
MAX_STEM = 200


class StudyFolder:
    """Finds a study's own files, also after a rename, and never another study's."""

    def __init__(
        self, location: Location, name: str, identity: str, history: TrialColumns, *, is_unmarked: bool
    ) -> None:
        self._location = location
        self._usual = location.folder(name)
        self.identity = identity
        self._marker = MARKER_PREFIX + identity
        self._history = history
        # A study from format 1 has left no marker, so a folder of its name without one is its own.
        self._is_unmarked = is_unmarked
        self._own: Path | None = None

    def claim(self) -> Path:
        """Return the folder for new files, which is created if need be."""
        for target in (self._usual, self._spare(), None):
            if (own := self._find_own()) is not None:
                (own / self._marker).touch()
                return own
            if target is not None and not target.exists():
                self._create(target)
        raise StorageError(f"cannot create {self._spare()}, the folder for the trials' files")

    def expected(self) -> Path:
        """Like `claim`, but it creates nothing."""
        return self._find_own() or (self._spare() if self._usual.exists() else self._usual)

    def find(self, directory: str, *, is_new: bool) -> Path | None:
        """Return a trial's directory if it exists. A trial that `is_new` has none outside the own folder."""
        folders = [self._find_own()] if is_new else self.all()
        return next((path for folder in folders if folder and (path := folder / directory).is_dir()), None)

    def require_reachable(self, directory: str) -> None:
        """Refuse to make an empty directory for a trial whose files are somewhere else."""
        if self.all():
            return
        places = [folder for folder in self._history.folders if Path(folder).parent != self._usual.parent]
        if self._is_unmarked:
            alike = self._usual.parent.parent.glob(f"*.trials/*/{directory}")
            places += [str(path.parent) for path in alike if self._may_have_been_own(path.parent)]
        if places:
            raise StorageError(
                f"the files of {directory} are not in {self._usual}; they were in {places[-1]}. "
                "Move that folder, or create the new one to go on without them"
            )

    def has_trials(self) -> bool:
        with suppress(OSError), os.scandir(self._own or self._usual) as entries:
            return self._own is not None and any(entry.name.startswith("trial-") for entry in entries)
        return False

    def owned(self) -> list[Path]:
        """Return the folders that this study may remove files from. A copy of its store shares the others."""
        return [folder for folder in self.all() if folder == self._own or not self._has_store(folder)]

    def rename(self, name: str) -> None:
        """Follow the study to a new name. If that folder is taken, the marker still finds this one."""
        own, self._usual = self._find_own(), self._location.folder(name)
        if own is not None and not self._usual.exists():
            self._own = own.rename(self._usual)

    def mark(self) -> None:
        """Put the marker into a folder from format 1."""
        if self._find_own() is not None:
            with suppress(OSError):
                self.claim()

    def _find_own(self) -> Path | None:
        if self._own is None or not (self._own / self._marker).exists():
            self._own = None
            if (self._usual / self._marker).exists():
                self._own = self._usual
            elif marked := sorted(self._usual.parent.glob(f"*/{self._marker}")):
                self._own = next((path.parent for path in marked if path.parent.suffix != ".new"), None)
            elif self._usual.is_dir() and not _has_marker(self._usual) and self._is_unclaimed():
                self._own = self._usual
        return self._own

    def _is_unclaimed(self) -> bool:
        return self._is_unmarked or not any(self._usual.iterdir())

    def _spare(self) -> Path:
        return self._usual.with_name(f"{self._usual.name[:MAX_STEM]}.{self.identity}")

    def all(self) -> list[Path]:
        """Return every folder with the study's files, the own one first."""
        beside = [
            marker.parent for marker in sorted(self._usual.parent.parent.glob(f"*.trials/*/{self._marker}"))
        ]
        recorded = [Path(folder) for folder in self._history.folders if Path(folder, self._marker).exists()]
        return [folder for folder in dict.fromkeys([self._find_own(), *recorded, *beside]) if folder]

    def _create(self, target: Path) -> None:
        """Make a folder appear with its marker inside, so that of two studies only one gets it."""
        draft = target.with_name(f".{token_hex(8)}.new")
        draft.mkdir(parents=True)
        try:
            (draft / self._marker).touch()
            with suppress(OSError):
                draft.rename(target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _has_store(self, folder: Path) -> bool:
        return self._location.path is not None and folder.parent.with_suffix("").exists()

    def _may_have_been_own(self, folder: Path) -> bool:
        return folder.name == self._usual.name and not _has_marker(folder) and not self._has_store(folder)


def _has_marker(folder: Path) -> bool:
    return any(folder.glob(f"{MARKER_PREFIX}*"))
