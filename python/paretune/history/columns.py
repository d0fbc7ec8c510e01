"""The growing arrays that hold every trial."""

from collections.abc import Mapping
from time import time
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from paretune.errors import TooLargeError
from paretune.kernels.arrays import Floats, Indices
from paretune.space import Cells, Column, Space

RUNNING, COMPLETE, STOPPED, FAILED = range(4)
STATE_NAMES = ("running", "complete", "stopped", "failed")

# A NaN with a payload of its own marks a metric that a trial did not return, unlike one returned as NaN.
_ABSENT_BITS = 0x7FF8_0000_0000_AB5E
ABSENT = float(np.int64(_ABSENT_BITS).view(np.float64))

MAX_CELLS = 2**32
# Up to here spare room costs less than copying does, so the arrays grow faster.
SMALL_CELLS = 2**18
MAX_RESERVED_CELLS = 2**26
MAX_RESERVED_TRIALS = 2**20

#: A running trial is given up, lost with its process, left to be told by another, or evaluated anew.
Handover: TypeAlias = Literal["release", "lose", "park", "restart"]


class History:
    """Trials by number. Everything is only appended to, so a reader catches up from a position.

    The arrays have spare room: only the first `count` rows (`finished`, for `order`) mean anything.
    """

    def __init__(self, space: Space, seed: int) -> None:
        self.space = space
        self.seed = seed
        self.count = 0
        self.cells: Cells = np.empty((0, len(space)), dtype=np.int64)
        self.states: NDArray[np.uint8] = np.empty(0, dtype=np.uint8)
        self.metrics: dict[str, Floats] = {}
        self.started: Floats = np.empty(0)
        self.durations: Floats = np.empty(0)
        self.finished = 0
        #: Trial numbers in the order in which they finished.
        self.order: Indices = np.empty(0, dtype=np.int64)
        self.errors: dict[int, str] = {}
        #: What trials returned besides numbers.
        self.extras: dict[int, dict[str, Any]] = {}
        self.curves: dict[int, list[dict[str, Any]]] = {}
        #: Every (number, step, metrics) in the order of arrival. Steps count from 1.
        self.reports: list[tuple[int, int, dict[str, Any]]] = []
        self.handovers: list[tuple[Handover, Indices]] = []
        #: Running trials that nobody is evaluating. They are handed out again before any new one.
        self.abandoned: set[int] = set()
        #: Running trials whose program has ended, and whose results another may still tell.
        self.parked: set[int] = set()
        #: Hand-picked settings, each (1, d), of which the first `dequeued` have been handed out.
        self.enqueued: list[Cells] = []
        self.dequeued = 0
        #: Events of the study as a whole, each plain data with a "kind".
        self.notes: list[dict[str, Any]] = []
        #: Whether some trial may lie outside the space, as after an import or a change of ranges.
        self.may_stray = False
        self._capacity = 0

    def stage(self, cells: Cells) -> int:
        """Put rows after the last trial, for `start_staged`, and return where they end."""
        end = self.count + len(cells)
        if end > self._capacity:
            self._grow(end)
        self.cells[self.count : end] = cells
        return end

    def start_staged(self) -> int:
        """Add the next staged row as a running trial, and return its number."""
        number = self.count
        self.started[number] = time()
        self.count = number + 1
        return number

    def start(self, cells: Cells, started: Floats | float | None = None) -> Indices:
        """Add running trials, and return their numbers."""
        first, end = self.count, self.stage(cells)
        self.started[first:end] = time() if started is None else started
        self.count = end
        return np.arange(first, end, dtype=np.int64)

    def hand_over(self, handover: Handover, numbers: Indices, started: Floats | None = None) -> None:
        """Record a change in who evaluates running trials."""
        is_running = self.states[numbers] == RUNNING
        numbers = numbers[is_running]
        if not (moved := set(numbers.tolist())):
            return
        self.abandoned -= moved
        self.parked -= moved
        if handover == "restart":
            self.started[numbers] = time() if started is None else started[is_running]
            for number in self.curves.keys() & moved:
                del self.curves[number]
        else:
            (self.parked if handover == "park" else self.abandoned).update(moved)
        self.handovers.append((handover, numbers))

    def finish_one(self, number: int, state: int, metrics: Mapping[str, Any], error: str | None) -> None:
        """Record the end of a running trial. Numbers among `metrics` must be floats."""
        columns = self.metrics
        for name, value in metrics.items():
            if type(value) is not float:
                self.extras.setdefault(number, {})[name] = value
            elif name in columns:
                columns[name][number] = value
            else:
                self._column(name)[number] = value
        if error is not None:
            self.errors[number] = error
        self.durations[number] = time() - self.started.item(number)
        self.order[self.finished] = number
        # No call lies between these two lines, so Ctrl-C cannot part them.
        self.states[number] = state
        self.finished += 1

    def finish(
        self,
        numbers: Indices,
        states: NDArray[np.uint8],
        metrics: Mapping[str, Column],
        errors: Mapping[int, str],
        durations: Floats,
        extras: Mapping[int, dict[str, Any]] | None = None,
    ) -> None:
        """Record the end of running trials. Numeric columns among `metrics` must be float64."""
        # A trial that was given up for lost can end twice. Its first result counts.
        if not (is_open := self.states[numbers] == RUNNING).all():
            numbers, states, durations = numbers[is_open], states[is_open], durations[is_open]
            metrics = {name: values[is_open] for name, values in metrics.items()}
            still_open = set(numbers.tolist())
            errors = {number: errors[number] for number in errors.keys() & still_open}
            extras = extras and {number: extras[number] for number in extras.keys() & still_open}
        self.extras.update(extras or {})
        for name, values in metrics.items():
            if values.dtype == np.float64:
                self._column(name)[numbers] = values
                continue
            for number, value in zip(numbers.tolist(), values.tolist(), strict=True):
                if value is not None:
                    self.extras.setdefault(number, {})[name] = value
        self.errors.update(errors)
        self.durations[numbers] = durations
        end = self.finished + len(numbers)
        self.order[self.finished : end] = numbers
        self.states[numbers] = states
        self.finished = end

    def report(self, number: int, step: int, metrics: dict[str, Any]) -> None:
        """Add a row to a trial's curve. A trial that is run again starts its curve anew."""
        self.curves.setdefault(number, [])[step - 1 :] = [metrics]
        self.reports.append((number, step, metrics))

    def noted_sampler(self) -> str | None:
        """Return the latest account that a sampler has given of itself."""
        return next((note["sampler"] for note in reversed(self.notes) if note["kind"] == "sampler"), None)

    def numbers_in(self, state: int) -> Indices:
        """Return the numbers of the trials in a state."""
        return np.flatnonzero(self.states[: self.count] == state)

    def completed_between(self, start: int, end: int) -> Indices:
        """Return the complete trials among those between two positions in `order`."""
        ended = self.order[start:end]
        return ended.compress(self.states[ended] == COMPLETE)

    def metrics_of(self, number: int) -> dict[str, Any]:
        """Return what a trial returned, or its latest report while it runs."""
        if self.states[number] == RUNNING:
            return dict(self.curves.get(number, [{}])[-1])
        returned = {
            name: value
            for name, column in self.metrics.items()
            if (value := column.item(number)) == value or column.view(np.int64)[number] != _ABSENT_BITS
        }
        return returned | self.extras.get(number, {})

    def _column(self, name: str) -> Floats:
        if name not in self.metrics:
            self.metrics[name] = np.full(self._capacity, ABSENT)
        return self.metrics[name]

    def reserve(self, total: int) -> None:
        """Make room for `total` trials, or for many of them, to spare the copies of growing step by step."""
        if (
            wanted := min(total, MAX_RESERVED_CELLS // len(self.space), MAX_RESERVED_TRIALS)
        ) > self._capacity:
            self._grow(wanted)

    def _grow(self, needed: int) -> None:
        if needed * len(self.space) > MAX_CELLS:
            raise TooLargeError(f"a study holds at most {MAX_CELLS:,} values (trials times settings)")
        factor = 4 if self.cells.size < SMALL_CELLS else 2
        capacity = max(needed, factor * self._capacity, 64)

        def grown(array: Column, fill: float | None = None) -> Column:
            # Spare rows of zeros take no memory until they are written.
            larger = np.zeros((capacity, *array.shape[1:]), dtype=array.dtype)
            larger[: len(array)] = array
            if fill is not None:
                larger[len(array) :] = fill
            return larger

        self.cells, self.states, self.order = grown(self.cells), grown(self.states), grown(self.order)
        self.started, self.durations = grown(self.started), grown(self.durations, np.nan)
        self.metrics = {name: grown(column, ABSENT) for name, column in self.metrics.items()}
        self._capacity = capacity
