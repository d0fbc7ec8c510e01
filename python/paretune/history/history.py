"""The one writer of a study's trials."""

from collections import OrderedDict
from collections.abc import Callable, Mapping
from time import time
from typing import Any, ClassVar

import numpy as np

from paretune.errors import TooLargeError
from paretune.history import events
from paretune.history.columns import DISCARDED, PAUSED, RUNNING, TrialColumns
from paretune.history.event_log import EventLog
from paretune.history.goal import Goal
from paretune.history.growth import grown, items_of
from paretune.history.metric_table import Row
from paretune.kernels.arrays import Indices, Mask
from paretune.kernels.metrics import write_floats
from paretune.space import Cells, Space

MAX_CELLS = 2**32
# Up to here spare room costs less than copying does, so the arrays grow faster.
SMALL_CELLS = 2**18
MAX_RESERVED_CELLS = 2**26
MAX_RESERVED_TRIALS = 2**20


class History(TrialColumns):
    """Applies events, as they happen and when a store replays them.

    Each handler makes its change visible in its last step, so that Ctrl-C leaves no event half applied.

    A fast trial cannot afford an event's arrays, so `start_staged`, `report_one` and `finish_one` write to
    the columns directly. `EventLog` makes events of those writes when a store asks for them.
    """

    def __init__(self, space: Space, goal: Goal, seed: int, fills: Mapping[str, Any] | None = None) -> None:
        super().__init__(space, goal, seed, fills)
        #: A store sets this, to learn what it has yet to write.
        self.log: EventLog | None = None
        #: Each process's latest call of `optimize`, by its name in the store.
        self.runs: dict[str, events.Optimizing] = {}
        self._capacity = 0
        self._step_at_death: dict[int, float] = {}
        self._grow(0)

    def apply(self, event: events.Event) -> None:
        """Carry out an event."""
        handler = self._HANDLERS[type(event)]
        if self.log is None:
            handler(self, event)
        else:
            self.log.record(event, handler)

    def start_staged(self) -> None:
        """Like `Started`, for the next staged row."""
        number = self.count
        self._started_items[number] = time()
        self.count = number + 1

    def report_one(self, number: int, step: float | None, step_kind: int, metrics: Row) -> None:
        """Like `Reported`, for one running trial. A step of None is one more than the trial's last."""
        seconds = time() - self._started_items[number]
        if self.earlier_seconds:
            seconds += self.earlier_seconds.get(number, 0.0)
        self.curves.append_row(number, step, step_kind, seconds, metrics)

    def finish_one(self, number: int, state: int, metrics: Row, error: str | None) -> None:
        """Like `Finished`, for one trial that is in its first attempt."""
        if self.halted or self.parked:
            self._end_attempts([number])
        if not write_floats(self.metrics.views, number, metrics):
            self.metrics.write_row(number, metrics)
        if error is not None:
            self.errors[number] = error
        self._duration_items[number] = time() - self._started_items[number]
        self._order_items[self.ended] = number
        self.state_items[number] = state
        self.ended += 1

    def stage(self, cells: Cells) -> None:
        """Put rows into the spare room after the last trial. They become trials through `start_staged`."""
        self._place(cells)
        self.staged_end = self.count + len(cells)

    def unstage(self) -> None:
        self.staged_end = min(self.staged_end, self.count)

    def reserve(self, total: int) -> None:
        """Make room for `total` trials, or for many of them, to spare the copies of growing step by step."""
        wanted = min(total, MAX_RESERVED_CELLS // len(self.space), MAX_RESERVED_TRIALS)
        if wanted > self._capacity:
            self._grow(wanted)

    def _enqueue(self, event: events.Enqueued) -> None:
        self.unstage()
        self.enqueued[event.first :] = list(event.cells[:, None].copy())

    def _start(self, event: events.Started) -> None:
        self.unstage()
        known = self.count - event.first
        end = self._place(event.cells[known:])
        self.started[self.count : end] = event.times[known:]
        self.dequeued = max(self.dequeued, event.dequeued)
        self.may_be_outside |= event.may_be_outside
        self.count = end

    def _override(self, event: events.Overridden) -> None:
        self.cells[event.number] = event.cells[0]
        self.may_be_outside = self.may_be_outside or not self.space.contains(event.cells)[0]

    def _report(self, event: events.Reported) -> None:
        # A process that was given up for lost may report on after its trial has ended elsewhere.
        keep = self.states[event.numbers] == RUNNING
        numbers, steps, kinds = event.numbers[keep], event.steps[keep], event.step_kinds[keep]
        self.curves.append(numbers, steps, kinds, event.seconds[keep], event.metrics.where(keep))

    def _halt(self, event: events.Halted) -> None:
        for number in event.numbers.tolist():
            if self.state_items[number] == RUNNING:
                self.halted[number] = event.state

    def _release(self, event: events.Released) -> None:
        self.unstage()
        is_running = self.states[event.numbers] == RUNNING
        numbers = event.numbers[is_running].tolist()
        if event.reason == "park":
            self.parked.update(number for number in numbers if number not in self.waiting)
            return
        for number, seconds in zip(numbers, event.seconds[is_running].tolist(), strict=True):
            if number not in self.waiting:
                self.earlier_seconds[number] = seconds if seconds >= 0 else self.reported_seconds(number)
                if event.reason == "lose":
                    self._count_death(number)
        self._make_wait(numbers)

    def _count_death(self, number: int) -> None:
        """A trial that gets further between deaths is being pre-empted, and is not their cause."""
        step = self.curves.last_step(number)
        furthest = self._step_at_death.get(number, 0.0)
        self.deaths[number] = 1 if step > furthest else self.deaths.get(number, 0) + 1
        self._step_at_death[number] = max(step, furthest)

    def _pause(self, event: events.Paused) -> None:
        self.unstage()
        states = np.full(len(event.numbers), PAUSED, dtype=np.uint8)
        self._finish(events.Finished(event.numbers, states, event.seconds, event.metrics, {}))

    def _resume(self, event: events.Resumed) -> None:
        is_open = self._is_unfinished(event.numbers)
        numbers = event.numbers[is_open]
        self.curves.clear(event.numbers[is_open & ~event.keeps_curve].tolist())
        for number in numbers.tolist():
            if number in self.paused:
                self.earlier_seconds[number] = self.durations.item(number)
                self.paused.remove(number)
            self.waiting.pop(number, None)
            self.parked.discard(number)
            self.halted.pop(number, None)
            self.resumed.add(number)
        self.started[numbers] = event.times[is_open]
        self.durations[numbers] = np.nan
        self.states[numbers] = RUNNING

    def _finish(self, event: events.Finished) -> None:
        numbers, states, seconds, metrics = event.numbers, event.states, event.seconds, event.metrics
        is_open = self._is_unfinished(numbers)
        self.errors.update({numbers.item(at): error for at, error in event.errors.items() if is_open[at]})
        if not is_open.all():
            numbers, states, seconds = numbers[is_open], states[is_open], seconds[is_open]
            metrics = metrics.where(is_open)
        if self.earlier_seconds or self.halted or self.parked:
            self._end_attempts(numbers.tolist())
        new = numbers
        if self.interim or states.max(initial=0) == PAUSED:
            new = self._replace_interim(numbers, numbers[states == PAUSED].tolist())
        self.metrics.write(numbers, metrics)
        self.durations[numbers] = seconds
        end = self.ended + len(new)
        self.order[self.ended : end] = new
        self.states[numbers] = states
        self.ended = end

    def _replace_interim(self, numbers: Indices, pausing: list[int]) -> Indices:
        """Drop the results that trials had at their last pause, and return the trials that had none."""
        is_again = np.array([number in self.interim for number in numbers.tolist()], dtype=bool)
        again = numbers[is_again].tolist()
        self.metrics.clear(numbers[is_again])
        self.updated += again
        for members in (self.interim, self.paused):
            members.difference_update(again)
            members.update(pausing)
        return numbers.compress(~is_again)

    def _amend(self, event: events.Amended) -> None:
        numbers = event.numbers[self.states[event.numbers] != DISCARDED]
        listed = numbers.tolist()
        if event.change == "annotate":
            for number in listed:
                row = self.metrics.row(number) | event.metrics
                self.metrics.clear(np.array([number]))
                self.metrics.write_row(number, row)
            if event.metrics.keys().isdisjoint(self.goal.recorded):
                return
        elif event.change == "excuse":
            self.excused.update(listed)
        else:
            self._withdraw(numbers)
            (self._discard if event.change == "discard" else self._reopen)(numbers)
        self.amendments += 1
        self._revise()

    def _withdraw(self, numbers: Indices) -> None:
        """Take trials out of everything that lists the trials with a result, or those at work."""
        listed = numbers.tolist()
        self._end_attempts(listed)
        for members in (self.interim, self.paused, self.excused):
            members.difference_update(listed)
        ended = self.order[: self.ended]
        kept = ended[~np.isin(ended, numbers)]
        self.order[: len(kept)] = kept
        self.ended = len(kept)

    def _discard(self, numbers: Indices) -> None:
        self.states[numbers] = DISCARDED
        self.discarded += len(numbers)

    def _reopen(self, numbers: Indices) -> None:
        listed = numbers.tolist()
        self.metrics.clear(numbers)
        self.curves.clear(listed)
        for number in listed:
            for by_number in (self.errors, self.deaths, self._step_at_death):
                by_number.pop(number, None)
        self.durations[numbers] = np.nan
        self.states[numbers] = RUNNING
        self.earlier_seconds.update(dict.fromkeys(listed, 0.0))
        self._make_wait(listed)

    def _redefine(self, event: events.Redefined) -> None:
        space, goal = event.space, event.goal
        added = space.names[len(self.space) :]
        if added:
            fills = [space.settings[name].cell(event.fills[name]) for name in added]

            def widened(cells: Cells) -> Cells:
                return space.apply_conditions(np.hstack([cells, np.tile(fills, (len(cells), 1))]))

            self.cells = grown(widened(self.cells[: self.count]), self._capacity)
            self.enqueued = [widened(row) for row in self.enqueued]
            self.fills.update(event.fills)
        if added or goal is not self.goal:
            self.metrics.require(goal.recorded)
            self.curves.metrics.require(goal.recorded)
            self._revise()
        self.space = space
        self.goal = goal
        self.may_be_outside = True

    def _note(self, event: events.Noted) -> None:
        self.latest_notes.update({note["kind"]: note for note in event.notes})
        self.notes.extend(event.notes)

    def _repeat(self, event: events.Repeated) -> None:
        self.reruns.update(zip(event.numbers.tolist(), event.originals.tolist(), strict=True))

    def _learn(self, event: events.Learned) -> None:
        self.sources = event.sources

    def _claim_folder(self, event: events.FolderClaimed) -> None:
        if event.folder not in self.folders:
            self.folders.append(event.folder)

    def _optimize(self, event: events.Optimizing) -> None:
        self.runs[event.owner] = event

    def _clear(self, event: events.Cleared) -> None:
        empty = History(event.space, event.goal, self.seed, event.fills)
        for name, value in (vars(empty) | {"log": self.log, "revision": self.revision + 1}).items():
            setattr(self, name, value)

    def _is_unfinished(self, numbers: Indices) -> Mask:
        states = self.states[numbers]
        is_running: Mask = states == RUNNING
        return is_running | (states == PAUSED) if self.paused else is_running

    def _make_wait(self, numbers: list[int]) -> None:
        self.parked.difference_update(numbers)
        for number in self.halted.keys() & set(numbers):
            del self.halted[number]
        self.waiting = OrderedDict.fromkeys(sorted({*self.waiting, *numbers}))

    def _end_attempts(self, numbers: list[int]) -> None:
        # A waiting trial always has `earlier_seconds`, so callers need not look at `waiting` too.
        for number in numbers:
            self.waiting.pop(number, None)
            self.earlier_seconds.pop(number, None)
            self.halted.pop(number, None)
            self.parked.discard(number)

    def _revise(self) -> None:
        self.unstage()
        self.updated = []
        self.revision += 1

    def _place(self, cells: Cells) -> int:
        end = self.count + len(cells)
        if end > self._capacity:
            self._grow(end)
        self.cells[self.count : end] = cells
        return end

    def _grow(self, needed: int) -> None:
        if needed * len(self.space) > MAX_CELLS:
            raise TooLargeError(f"a study holds at most {MAX_CELLS:,} values (trials times settings)")
        factor = 4 if self.cells.size < SMALL_CELLS else 2
        capacity = max(needed, factor * self._capacity, 64)
        self.metrics.grow(capacity)
        self.cells = grown(self.cells, capacity)
        columns = [grown(column, capacity) for column in (self.states, self.order, self.started)]
        columns.append(grown(self.durations, capacity, np.nan))
        views = [items_of(column) for column in columns]
        self.states, self.order, self.started, self.durations = columns
        self.state_items, self._order_items, self._started_items, self._duration_items = views
        self._capacity = capacity

    _HANDLERS: ClassVar[dict[type, Callable[["History", Any], None]]] = {
        events.Enqueued: _enqueue,
        events.Started: _start,
        events.Overridden: _override,
        events.Reported: _report,
        events.Halted: _halt,
        events.Released: _release,
        events.Paused: _pause,
        events.Resumed: _resume,
        events.Finished: _finish,
        events.Amended: _amend,
        events.Redefined: _redefine,
        events.Noted: _note,
        events.Repeated: _repeat,
        events.Learned: _learn,
        events.FolderClaimed: _claim_folder,
        events.Optimizing: _optimize,
        events.Cleared: _clear,
    }
