"""The thread that works for a journal while the objective runs."""

import threading
import weakref
from time import monotonic, time
from typing import TYPE_CHECKING

from paretune.storage.database import Database
from paretune.storage.log import Log
from paretune.storage.owners import BEATS_PER_LEASE
from paretune.storage.replica import Replica

if TYPE_CHECKING:
    from paretune.storage.journal import Journal

# How long it waits for the study, which a slow sampler may hold, before it sees to the heartbeat.
BUSY_SECONDS = 0.05


class FlushThread:
    """Commits what falls due, and shows other hosts that this process lives. It ends when nothing runs."""

    def __init__(self, journal: "Journal") -> None:
        # Only the running thread keeps the journal alive, so that a dropped study is freed at once.
        self._journal = weakref.ref(journal)
        #: Held while the thread uses a connection of its own, during which the process must not fork.
        self.lock = threading.Lock()
        self._wake = threading.Event()
        self._is_running = False
        self._flush_at = 0.0

    def flush_at(self, due: float) -> None:
        """Have the journal flushed at a time, unless this is called again before."""
        is_sooner = not self._flush_at or due < self._flush_at
        self._flush_at = due
        if is_sooner:
            self.start()
            self._wake.set()

    def start(self) -> None:
        """Make sure that the thread runs. The caller holds the journal's lock."""
        if not self._is_running:
            threading.Thread(
                target=self._work, args=(self._journal(),), name="paretune-journal", daemon=True
            ).start()
            self._is_running = True

    def _work(self, journal: "Journal") -> None:
        replica = journal.replica
        interval = replica.owners.lease / BEATS_PER_LEASE
        tried_at = monotonic()
        while True:
            until_beat = max(replica.beat_at, tried_at) + interval - monotonic()
            self._wake.wait(min(until_beat, self._flush_at - time() if self._flush_at else interval))
            self._wake.clear()
            is_beat_due = monotonic() >= max(replica.beat_at, tried_at) + interval
            if (is_beat_due or self._is_flush_due()) and journal.lock.acquire(timeout=BUSY_SECONDS):
                try:
                    if not self._flush_and_go_on(journal):
                        return
                finally:
                    journal.lock.release()
            if is_beat_due:
                tried_at = monotonic()
                self._beat(replica)

    def _is_flush_due(self) -> bool:
        return 0 < self._flush_at <= time()

    def _flush_and_go_on(self, journal: "Journal") -> bool:
        replica = journal.replica
        if self._is_flush_due():
            self._flush_at = 0.0
            journal.flush_in_background()
        self._is_running = bool(self._flush_at or len(replica.owners.running(replica.owner)))
        return self._is_running

    def _beat(self, replica: Replica) -> None:
        database = Database(replica.log.database.location, may_create=False)

        def beat() -> None:
            database.begin()
            Log(database, replica.log.key).beat(replica.owner, time())
            database.commit()

        with self.lock, database.best_effort():
            try:
                database.with_retries(beat)
            finally:
                database.disconnect()
