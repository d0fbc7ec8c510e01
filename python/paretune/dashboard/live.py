"""Stored studies that are followed while other processes write them."""

import math
from collections import OrderedDict
from contextlib import nullcontext
from typing import TYPE_CHECKING

from paretune.arguments import suggestion
from paretune.dashboard.counts import StateCounts
from paretune.errors import StorageError
from paretune.results.view import StudyView
from paretune.storage import Journal, Storage
from paretune.storage.database import Database, StoreGoneError
from paretune.storage.location import locate
from paretune.storage.log import stored_studies
from paretune.study.earlier import trust_lines
from paretune.study.manager import load_manager

if TYPE_CHECKING:
    from paretune.dashboard.summary import RunningSummary

# A reader has nothing to lose, so it says that the store is busy, and does not wait as a search would.
WAIT_SECONDS = 3


class LiveStudy(StudyView):
    """A loaded study that does not change until `refresh`, so that all parts of a page agree."""

    def __init__(self, storage: Storage, name: str) -> None:
        manager, self.name = load_manager(storage, name)
        super().__init__(manager, nullcontext)
        assert manager.store is not None
        self.journal: Journal = manager.store
        self._running_summary: RunningSummary | None = None
        self._corrections = 0
        self.state_counts = StateCounts(self.columns)
        self._update_versions()

    @property
    def running_summary(self) -> "RunningSummary":
        """It is made when first asked for, since `paretune status` needs none."""
        from paretune.dashboard.summary import RunningSummary

        self._running_summary = self._running_summary or RunningSummary(self.columns)
        self._running_summary.update()
        return self._running_summary

    def summary(self) -> str:
        with self.reading():
            return "\n".join([super().summary(), *trust_lines(self.columns)])

    def refresh(self) -> None:
        """Read the records that are new."""
        replica = self.journal.replica
        database = replica.log.database
        database.patience = WAIT_SECONDS
        # Unlike `reading`, this raises if the study is gone.
        if database.with_retries(lambda: replica.log.length(replica.position)) != self.mark.length:
            with self.journal.reading():
                self._update_versions()

    def _update_versions(self) -> None:
        history = self.columns
        self.state_counts.update()
        #: How far the store has been read. It changes with every record.
        self.mark = self.journal.replica.position
        # An annotation changes a finished trial without resetting cursors, and so does a rerun, by its mean.
        corrections = sum(note["kind"] == "annotate" for note in history.notes)
        if corrections != self._corrections:
            self._corrections = corrections
            self._running_summary = None
        #: Changes when what finished trials say may have changed.
        self.edits_version = history.revision, corrections, history.ended if history.reruns else 0
        #: Changes with that, and with every result.
        self.results_version = self.edits_version, history.ended, len(history.updated), len(history.notes)


class Store:
    """The studies of one store, each read when first asked for. The latest `max_open` stay in memory."""

    def __init__(self, storage: Storage, max_open: float = math.inf) -> None:
        self._max_open = max_open
        self._storage = storage
        self.location = locate(storage)
        self._open: OrderedDict[str, LiveStudy] = OrderedDict()
        self._database: Database | None = None

    def names(self) -> list[str]:
        """Return the studies' names, the oldest first."""
        if self.location.path is not None and not self.location.path.is_file():
            raise StorageError(f"there is no file {self.location}")
        # After an error, the next call opens whatever file is there by then.
        database, self._database = self._database or Database(self.location, may_create=False), None
        database.patience = WAIT_SECONDS
        if not (studies := database.with_retries(lambda: stored_studies(database))):
            raise StorageError(f"{self.location} holds no paretune study")
        self._database = database
        for name in self._open.keys() - studies.keys():
            del self._open[name]
        return list(studies)

    def require(self, name: str | None) -> list[str]:
        """Like `names`, but a name that is given must be among them."""
        names = self.names()
        if name is not None and name not in names:
            raise StorageError(f"{self.location} has no study {name!r}; {suggestion(name, names)}")
        return names

    def study(self, name: str) -> LiveStudy:
        """Return a study as it is now. One that has been deleted and made anew is read anew."""
        try:
            if name in self._open:
                self._open[name].refresh()
        except StoreGoneError:
            del self._open[name]
        if name not in self._open:
            self._open[name] = LiveStudy(self._storage, name)
        self._open.move_to_end(name)
        if len(self._open) > self._max_open:
            self._open.popitem(last=False)
        return self._open[name]
