"""Stored studies that are followed while other processes write them."""

import math
from collections import OrderedDict
from contextlib import nullcontext
from typing import TYPE_CHECKING, cast

from paretune.arguments import suggestion
from paretune.dashboard.tally import Tally
from paretune.errors import StorageError
from paretune.storage import Journal, Storage
from paretune.storage.database import Database, StoreGoneError
from paretune.storage.location import locate
from paretune.storage.log import stored_studies
from paretune.study import Study
from paretune.study.manager import TrialManager

if TYPE_CHECKING:
    from paretune.dashboard.digest import Digest

# A reader has nothing to lose, so it says that the store is busy, and does not wait as a search would.
PATIENCE_SECONDS = 3


class LiveStudy(Study):
    """A loaded study that holds still until `refresh`, so that all parts of a page agree."""

    journal: Journal

    def _assemble(self, manager: TrialManager, name: str | None) -> None:
        super()._assemble(manager, name)
        assert manager.store is not None
        self.journal = manager.store
        self._reading = nullcontext
        self._digest: Digest | None = None
        self._corrections = 0
        self.tally = Tally(self.columns)
        self._take_stock()

    @property
    def digest(self) -> "Digest":
        """It is made when first asked for, since `paretune status` needs none."""
        from paretune.dashboard.digest import Digest

        self._digest = self._digest or Digest(self.columns)
        self._digest.catch_up()
        return self._digest

    def refresh(self) -> None:
        """Read the records that are new."""
        replica = self.journal.replica
        database = replica.log.database
        database.patience = PATIENCE_SECONDS
        # Unlike `reading`, this raises if the study is gone.
        if database.with_retries(lambda: replica.log.length(replica.position)) != self.mark.length:
            with self.journal.reading():
                self._take_stock()

    def _take_stock(self) -> None:
        history = self.columns
        self.tally.catch_up()
        #: How far the store has been read. It changes with every record.
        self.mark = self.journal.replica.position
        # An annotation changes a finished trial without resetting cursors, and so does a rerun, by its mean.
        corrections = sum(note["kind"] == "annotate" for note in history.notes)
        if corrections != self._corrections:
            self._corrections = corrections
            self._digest = None
        #: Changes when what finished trials say may have changed.
        self.edition = history.revision, corrections, history.ended if history.reruns else 0
        #: Changes with that, and with every result.
        self.outcomes = self.edition, history.ended, len(history.updated), len(history.notes)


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
        database.patience = PATIENCE_SECONDS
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
            self._open[name] = cast(LiveStudy, LiveStudy.load(self._storage, name))
        self._open.move_to_end(name)
        if len(self._open) > self._max_open:
            self._open.popitem(last=False)
        return self._open[name]
