"""A history kept in step with its log."""

from contextlib import suppress
from dataclasses import replace
from time import monotonic, time

import numpy as np

from paretune.errors import StorageError
from paretune.history import History, events
from paretune.history.event_log import EventLog
from paretune.storage.database import TransientError, damaged
from paretune.storage.definition import Definition
from paretune.storage.log import Log, LogPosition, Record
from paretune.storage.owners import BEATS_PER_LEASE, Owners, new_owner
from paretune.storage.records import Decoder, Encoder
from paretune.storage.serialization import Arrays, pack, unpack

# Past this a sampler's state is not saved, and a resumed study learns from its trials anew.
MAX_CHECKPOINT_BYTES = 2**29
# Records that number new rows. Two processes that write them unaware of each other use the same numbers.
NUMBERING_KINDS = ("start", "enqueue")


class ConflictError(StorageError):
    """Another process has started trials while this one had some that it had not committed."""


class Replica:
    """Reads others' records into a history, and writes the history's own events out.

    Events wait in an outbox until their commit is certain, so a failed commit loses nothing: the next
    one carries them.
    """

    def __init__(self, log: Log, history: History, definition: Definition) -> None:
        self.log = log
        self.history = history
        self.owner = new_owner()
        self.owners = Owners(history)
        self.position = LogPosition()
        #: How often `reload` has dropped trials that had only just started.
        self.dropped_starts = 0
        #: The sampler's state, to be saved with the next commit.
        self.checkpoint: Arrays | None = None
        #: When this process last committed a heartbeat.
        self.beat_at = -np.inf
        #: The process that may start trials without asking the store, if any. See `Journal`.
        self.group_owner: str | None = None
        self.encoder = Encoder(history, definition)
        self._decoder = Decoder(history)
        self._events = history.log = EventLog(history)
        self._outbox: list[Record] = []
        self.forget_others()

    def forget_others(self) -> None:
        """Count what has been read so far as the past, and not as the work of processes beside this one."""
        #: When another process was last seen to write, and whether one has started trials.
        self.shared_at = -np.inf
        self.has_other_starts = False
        #: The latest definition that another process has written.
        self.other_definition: Definition | None = None
        self.owners.forget_signs()

    @property
    def is_locked(self) -> bool:
        return self.log.database.is_in_transaction

    @property
    def has_unsaved(self) -> bool:
        return bool(self._outbox or self._events.pending())

    @property
    def is_redefined_elsewhere(self) -> bool:
        """Whether another process has added a setting or an objective that this history lacks."""
        other, history = self.other_definition, self.history
        return other is not None and (
            not other.fills.keys() <= history.space.settings.keys()
            or set(other.goal.objectives) != set(history.goal.objectives)
        )

    def saved_checkpoint(self) -> Arrays | None:
        if (record := self.log.database.with_retries(self.log.checkpoint)) is None:
            return None
        return {name: array.copy() for name, array in unpack(record.header, record.data)[1].items()}

    def catch_up(self, *, lock: bool) -> None:
        """Read what others have written. With `lock`, nobody else can write until `commit`."""
        self.collect()
        if not self.is_locked:
            self.log.database.with_retries(lambda: self._read_to(self.log.length(self.position, lock=lock)))

    def commit(self) -> None:
        """Make every event so far durable, and give up the lock."""

        def attempt() -> None:
            self.catch_up(lock=True)
            self._write()

        if self.is_locked:
            # `with_retries` repeats only whole transactions, and this one has begun already.
            with suppress(TransientError):
                return self.log.database.with_retries(attempt)
        return self.log.database.with_retries(attempt)

    def announce(self, group: str) -> None:
        """Add a record that opens or closes a group of this process, or asks another to close its own."""
        self.collect()
        self._outbox.append(Record("group", self.owner, *pack({"group": group}, {})))

    def collect(self) -> None:
        """Move the history's new events into the outbox."""
        pending = self._events.pending()
        while pending:
            records = self.encoder.encode(pending[0], self.owner)
            for record in records:
                if record.kind == "define":
                    self._decoder.learn(record)
            self._follow_owners(pending[0], self.owner)
            self._outbox += records
            del pending[0]
            self.encoder.confirm(records)

    def reload(self, definition: Definition | None = None) -> None:
        """Read the whole study again, and number this process's uncommitted trials after the others'."""
        self.collect()
        history = self.history
        with self._events.suspended():
            unsaved = [record for record in self._outbox if record.kind not in ("define", "group")]
            own = [event for record in unsaved for event in self._decoder.decode(record)]
            while own and isinstance(own[-1], events.Started):
                # Their caller has not been given these yet, and asks again.
                own.pop()
                self.dropped_starts += 1
            kept = definition or history
            history.apply(events.Cleared(kept.space, kept.goal, kept.fills))
        self.log.database.disconnect()
        self.position = LogPosition()
        self._outbox = []
        self.owners = Owners(history)
        self.catch_up(lock=False)
        if definition is not None:
            self.encoder.adopt(definition, None)
        first = next((event.first for event in own if isinstance(event, events.Started)), history.count)
        shift = history.count - first
        for event in own:
            history.apply(self._renumbered(event, first, shift))

    def _renumbered(self, event: events.StoredEvent, first: int, shift: int) -> events.StoredEvent:
        if isinstance(event, events.Started):
            return replace(event, first=event.first + shift)
        if isinstance(event, events.Enqueued):
            return replace(event, first=len(self.history.enqueued))
        if isinstance(event, events.TrialEvent):
            return replace(event, numbers=event.numbers + shift * (event.numbers >= first))
        return event

    def _follow_owners(self, event: events.StoredEvent, owner: str) -> None:
        if isinstance(event, events.Started):
            self.owners.assign(owner, np.arange(event.first, event.first + len(event.cells)), is_new=True)
        elif isinstance(event, events.Resumed):
            self.owners.assign(owner, event.numbers, is_new=False)
        elif isinstance(event, events.Released) or (
            isinstance(event, events.Amended) and event.change == "retry"
        ):
            self.owners.release(event.numbers)

    def _read_to(self, length: int) -> None:
        if length == self.position.length:
            return
        with self._events.suspended():
            for record in self.log.read(self.position.length, length):
                if self._outbox and record == self._outbox[0]:
                    # A commit whose answer never arrived did go through.
                    del self._outbox[0]
                elif record.kind in NUMBERING_KINDS and any(
                    own.kind in NUMBERING_KINDS for own in self._outbox
                ):
                    raise ConflictError(
                        f"other processes went on with {self.log.database.location} meanwhile"
                    )
                else:
                    self._apply(record)
                self.position = LogPosition(self.position.length + 1, record.checksum())
        self.encoder.follow(self.history.space, self.history.goal)

    def _apply(self, record: Record) -> None:
        try:
            if record.kind == "define":
                self.other_definition = self._decoder.learn(record)
            elif record.kind == "group":
                self._follow_group(unpack(record.header, record.data)[0]["group"], record.owner)
            else:
                for event in self._decoder.decode(record):
                    self.history.apply(event)
                    self._follow_owners(event, record.owner)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            location = self.log.database.location
            raise damaged(location, f"record {self.position.length} cannot be read: {error}") from None
        if record.kind == "start" and record.owner != self.group_owner:
            self.group_owner = None
        if record.owner != self.owner:
            self.shared_at = monotonic()
            self.has_other_starts |= record.kind == "start"
            self.owners.hear(record.owner)

    def _follow_group(self, group: str, owner: str) -> None:
        if group == "open" and owner != self.owner:
            self.group_owner = owner
        elif group == "close" and owner == self.group_owner:
            self.group_owner = None

    def _write(self) -> None:
        outbox, state = self._outbox, self.checkpoint
        position, beat_at = self.position, self.beat_at
        if outbox:
            self.log.append(position.length, outbox)
            position = LogPosition(position.length + len(outbox), outbox[-1].checksum())
        if state is not None and sum(array.nbytes for array in state.values()) <= MAX_CHECKPOINT_BYTES:
            self.log.save_checkpoint(Record("checkpoint", self.owner, *pack({}, state)))
        # With a beat in the commits that are made anyway, the background thread has to write less often.
        if outbox and monotonic() > beat_at + self.owners.lease / BEATS_PER_LEASE / 2:
            self.log.beat(self.owner, time())
            beat_at = monotonic()
        self.log.commit(bool(outbox))
        self.position = position
        self._outbox = []
        self.checkpoint = None
        self.beat_at = beat_at
