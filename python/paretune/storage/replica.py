"""A history kept in step with its log."""

import logging
from time import monotonic, sleep
from typing import Protocol

import numpy as np

from paretune.errors import StorageError
from paretune.history import Goal, History
from paretune.space import Space
from paretune.storage.changes import Position, Replayer, definition_record, records_since
from paretune.storage.database import RECONNECT_SECONDS, TransientError, damaged
from paretune.storage.log import Log, Record
from paretune.storage.owners import Owners, new_owner
from paretune.storage.plain import Arrays, pack, unpack

# Past this a sampler's state is not saved, and a resumed study learns from its trials anew.
MAX_CHECKPOINT_BYTES = 2**29

logger = logging.getLogger("paretune")


class Search(Protocol):
    """What the storage needs of whatever proposes trials."""

    version: int
    saved: Arrays | None

    def checkpoint(self) -> Arrays | None: ...
    def diverge(self) -> None: ...


class Replica:
    """Reads others' records into a history, and writes the history's own changes out.

    Changes wait in an outbox until their commit is certain, so a failed commit loses nothing: the next
    one carries them.
    """

    def __init__(self, log: Log, history: History, goal: Goal, given: Space) -> None:
        self.log, self.history, self._goal, self._given = log, history, goal, given
        self.owner, self.owners = new_owner(), Owners(history)
        self.search: Search | None = None
        #: The sampler's state as it was last saved.
        self.checkpoint: Arrays | None = None
        #: Whether a transaction is open.
        self.is_locked = False
        #: When another process was last seen to write.
        self.shared_at = -np.inf
        self.position = Position.end_of(history)
        self._replayer = Replayer(history)
        self._length = 0
        self._outbox: list[Record] = []
        self._saved_version = 0
        self._defined_space, self._definition = history.space, 0

    def define(self, stored: Record | None) -> None:
        """Write later cells under `stored`, which describes this very study, or under a new definition."""
        record = stored or definition_record(self.history, self._goal, self._given, self.owner)
        self._defined_space, self._definition = self.history.space, record.checksum()
        if stored is None:
            self._outbox.append(record)
            self._replayer.apply(record)

    def read_checkpoint(self) -> None:
        if (record := self.log.checkpoint()) is not None:
            self.checkpoint = {
                name: array.copy() for name, array in unpack(record.header, record.data)[1].items()
            }

    def serve(self, search: Search) -> None:
        """Save `search` with each commit from now on, and let it continue from the last checkpoint."""
        self.search, search.saved, self.checkpoint = search, self.checkpoint, None

    def catch_up(self, *, lock: bool) -> None:
        """Read what others have written. With `lock`, nobody else can write until `commit`."""
        deadline = monotonic() + self.log.database.patience
        has_warned = False
        self._collect()
        while not self.is_locked:
            try:
                self._read_to(self.log.length(lock=lock))
            except BaseException as error:
                self.log.database.disconnect()
                if not isinstance(error, TransientError) or monotonic() > deadline:
                    raise
                if not has_warned:
                    logger.warning("%s; trying again for %d s", error, self.log.database.patience)
                    has_warned = True
                sleep(RECONNECT_SECONDS)
            else:
                self.is_locked = lock
                return

    def commit(self, heartbeat: float | None = None) -> None:
        """Make every change so far durable, and give up the lock."""
        deadline = monotonic() + self.log.database.patience
        while True:
            try:
                self.catch_up(lock=True)
                return self._write(heartbeat)
            except BaseException as error:
                self.is_locked = False
                self.log.database.disconnect()
                if not isinstance(error, TransientError) or monotonic() > deadline:
                    raise

    def _collect(self) -> None:
        """Move the history's new changes into the outbox."""
        history, start, end = self.history, self.position, Position.end_of(self.history)
        if history.space is not self._defined_space:
            self.define(None)
        if end == start:
            return
        records = records_since(history, start, self._definition, self.owner)
        self._outbox, self.position = self._outbox + records, end
        if end.started > start.started:
            self.owners.assign(self.owner, np.arange(start.started, end.started), is_new=True)
        self._follow_handovers(start.handovers, self.owner)

    def _follow_handovers(self, start: int, owner: str) -> None:
        for handover, numbers in self.history.handovers[start:]:
            if handover == "restart":
                self.owners.assign(owner, numbers, is_new=False)
            else:
                self.owners.release(numbers)

    def _read_to(self, length: int) -> None:
        if length < self._length:
            raise StorageError(
                f"{self.log.database.location} was replaced while in use; open the study again"
            )
        for record in self.log.read(self._length, length):
            if self._outbox and record == self._outbox[0]:
                # A commit whose answer never arrived did go through.
                del self._outbox[0]
            elif any(waiting.kind in ("start", "enqueue") for waiting in self._outbox):
                raise StorageError(
                    f"other processes went on with {self.log.database.location} while this one could not "
                    "write to it; open the study again"
                )
            else:
                self._apply(record)
            self._length += 1

    def _apply(self, record: Record) -> None:
        history = self.history
        count, handovers = history.count, len(history.handovers)
        try:
            self._replayer.apply(record)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise damaged(
                self.log.database.location, f"record {self._length} cannot be read: {error}"
            ) from None
        self.position = Position.end_of(history)
        if history.count > count:
            self.owners.assign(record.owner, np.arange(count, history.count), is_new=True)
        self._follow_handovers(handovers, record.owner)
        if self.search is not None:
            self.shared_at = monotonic()
            self.owners.hear(record.owner)
            if record.kind == "start":
                self.search.diverge()

    def _write(self, heartbeat: float | None) -> None:
        outbox, search = self._outbox, self.search
        version = self._saved_version if search is None else search.version
        if outbox:
            self.log.append(self._length, outbox)
        if search is not None and version != self._saved_version:
            state = search.checkpoint()
            if state is not None and sum(array.nbytes for array in state.values()) <= MAX_CHECKPOINT_BYTES:
                self.log.save_checkpoint(Record("checkpoint", self.owner, *pack({}, state)))
        if heartbeat is not None:
            self.log.beat(self.owner, heartbeat)
        self.log.database.commit()
        self._length, self._outbox, self._saved_version = self._length + len(outbox), [], version
        self.is_locked = False
