"""Every trial's reports, as columns."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from copy import copy

import numpy as np
from numpy.typing import NDArray

from paretune.history.growth import grown, items_of
from paretune.history.metric_table import MetricRows, MetricTable, Row
from paretune.kernels.arrays import Floats, Indices
from paretune.kernels.metrics import write_floats

# Where a report's step comes from. `UNALIGNED` steps were counted from 1 in a run that seems to have gone on
# from a checkpoint of its own, so they cannot be compared with other runs' steps.
COUNTED, GIVEN, UNALIGNED = range(3)


class Curves(Mapping[int, list[Row]]):
    """A row per report, in the order of arrival. As a mapping, it gives each trial's curve as dicts.

    Rows are only appended. One that a later report has replaced stays, and is no longer `is_current`.
    """

    def __init__(self, required: Iterable[str]) -> None:
        self.count = 0
        self.trials: Indices = np.empty(0, dtype=np.int64)
        self.steps: Floats = np.empty(0)
        #: How long the trial had run, over all its attempts.
        self.seconds: Floats = np.empty(0)
        self.step_kinds: NDArray[np.uint8] = np.empty(0, dtype=np.uint8)
        self.metrics = MetricTable(required)
        self._rows: dict[int, array[int]] = {}
        self._grow(0)

    def __getitem__(self, number: int) -> list[Row]:
        return [self.metrics.row(row) for row in self._rows[number]]

    def __contains__(self, number: object) -> bool:
        return number in self._rows

    def __iter__(self) -> Iterator[int]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def frozen(self) -> "Curves":
        """Return the curves as they are now, for a reader that goes on while the study does."""
        frozen = copy(self)
        frozen._rows = {number: rows[:] for number, rows in self._rows.items()}  # noqa: SLF001
        return frozen

    def rows_of(self, number: int) -> Indices:
        """Return the rows of a trial's curve, by step."""
        return np.array(self._rows.get(number, ()), dtype=np.int64)

    def length_of(self, number: int) -> int:
        return len(self._rows.get(number, ()))

    def last_row(self, number: int) -> int | None:
        return self._rows[number][-1] if number in self._rows else None

    def last_step(self, number: int) -> float:
        """Return the step of a trial's latest report; 0 if it has made none."""
        return self._step_items[self._rows[number][-1]] if number in self._rows else 0.0

    def last_report(self, number: int) -> tuple[int, float, int]:
        """Return the row, the step and the kind of step of a trial that has reported."""
        row = self._rows[number][-1]
        return row, self._step_items[row], self._kind_items[row]

    def step_kind(self, number: int) -> int | None:
        return self._kind_items[self._rows[number][-1]] if number in self._rows else None

    def is_current(self, row: int) -> bool:
        rows = self._rows.get(self._trial_items[row], ())
        return (position := bisect_left(rows, row)) < len(rows) and rows[position] == row

    def append_row(self, number: int, step: float | None, kind: int, seconds: float, metrics: Row) -> None:
        row = self.count
        rows = self._rows.get(number)
        if row == self._capacity:
            self._grow(2 * row)
        last_step = 0.0 if rows is None else self._step_items[rows[-1]]
        step = last_step + 1 if step is None else step
        if not write_floats(self.metrics.views, row, metrics):
            self.metrics.write_row(row, metrics)
        self._trial_items[row] = number
        self._step_items[row] = step
        self._kind_items[row] = kind
        self._second_items[row] = seconds
        self.count = row + 1
        if rows is not None and last_step < step:
            rows.append(row)
        else:
            self._link(number, row, step)

    def append(
        self, numbers: Indices, steps: Floats, kinds: NDArray[np.uint8], seconds: Floats, metrics: MetricRows
    ) -> None:
        first = self.count
        end = self.count + len(numbers)
        if end > self._capacity:
            self._grow(max(end, 2 * first))
        self.metrics.write(np.arange(first, end), metrics)
        self.trials[first:end] = numbers
        self.steps[first:end] = steps
        self.step_kinds[first:end] = kinds
        self.seconds[first:end] = seconds
        self.count = end
        for row, (number, step) in enumerate(zip(numbers.tolist(), steps.tolist(), strict=True), first):
            self._link(number, row, step)

    def clear(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            self._rows.pop(number, None)

    def _link(self, number: int, row: int, step: float) -> None:
        """Make a row the end of its trial's curve, in place of those at and after its step."""
        rows = self._rows.get(number)
        steps = self._step_items
        if rows is None:
            self._rows[number] = array("q", (row,))
        else:
            rows[bisect_left(rows, step, key=steps.__getitem__) :] = array("q", (row,))

    def _grow(self, capacity: int) -> None:
        capacity = max(capacity, 64)
        self.metrics.grow(capacity)
        old = (self.trials, self.steps, self.step_kinds, self.seconds)
        columns = [grown(column, capacity) for column in old]
        views = [items_of(column) for column in columns]
        # No call lies between these two lines, so Ctrl-C cannot part them.
        self.trials, self.steps, self.step_kinds, self.seconds = columns
        self._trial_items, self._step_items, self._kind_items, self._second_items = views
        self._capacity = capacity
