"""A study's trials as growing arrays, and what can be read from them."""

from collections import OrderedDict
from collections.abc import Mapping
from time import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paretune.history.curves import Curves
from paretune.history.goal import Goal, MetricColumns
from paretune.history.metric_table import MetricTable, Row
from paretune.history.sources import Source
from paretune.kernels.arrays import Floats, Indices
from paretune.space import Cells, Space

RUNNING, COMPLETE, STOPPED, FAILED, PAUSED, DISCARDED = range(6)
STATE_NAMES = ("running", "complete", "stopped", "failed", "paused", "discarded")


def with_result(goal: Goal, states: NDArray[np.uint8], metrics: MetricColumns, rows: Indices) -> Indices:
    """Return the complete rows, and the stopped ones with every metric if the goal keeps those."""
    is_result = states[rows] == COMPLETE
    if goal.keep_stopped:
        has_all = ~np.isnan([metrics[name][rows] for name in goal.required]).any(axis=0)
        is_result |= (states[rows] == STOPPED) & has_all
    return rows.compress(is_result)


class TrialColumns:
    """Trials by number, to read. Only `History` changes them.

    The arrays have spare room: only the first `count` rows (`ended`, for `order`) mean anything.
    """

    def __init__(self, space: Space, goal: Goal, seed: int, fills: Mapping[str, Any] | None = None) -> None:
        self.space = space
        self.goal = goal
        self.seed = seed
        #: For each setting that was added later, the value that the trials before it had.
        self.fills = dict(fills or {})
        self.count = 0
        #: The rows from `count` to here are proposals, which `History.start_staged` starts one by one.
        self.staged_end = 0
        self.cells: Cells = np.empty((0, len(space)), dtype=np.int64)
        self.states: NDArray[np.uint8] = np.empty(0, dtype=np.uint8)
        self.metrics = MetricTable(goal.recorded)
        self.errors: dict[int, str] = {}
        self.curves = Curves(goal.recorded)
        #: When each trial's latest attempt began.
        self.started: Floats = np.empty(0)
        #: The seconds of all of a trial's attempts; NaN while it runs.
        self.durations: Floats = np.empty(0)
        #: The seconds of the running trials' earlier attempts.
        self.earlier_seconds: dict[int, float] = {}

        #: Trial numbers in the order in which they first paused or finished.
        self.order: Indices = np.empty(0, dtype=np.int64)
        self.ended = 0
        #: A trial that is in `order` already is added here each time that it pauses or finishes.
        self.updated: list[int] = []
        #: The trials in `order` that are paused, or have been resumed since.
        self.interim: set[int] = set()
        self.paused: set[int] = set()
        self.discarded = 0

        #: Running trials that nobody evaluates, by number. They are handed out before any new one.
        self.waiting: OrderedDict[int, None] = OrderedDict()
        #: Running trials whose program has ended, and whose results another may still tell.
        self.parked: set[int] = set()
        #: The state that awaits each running trial which has been told not to go on.
        self.halted: dict[int, int] = {}
        #: The trials that have had more than one attempt.
        self.resumed: set[int] = set()
        #: How often each trial's process has died since the trial last got further.
        self.deaths: dict[int, int] = {}
        #: Trials that a broken objective ended. They say nothing of their settings.
        self.excused: set[int] = set()

        #: Hand-picked settings, each (1, d), of which the first `dequeued` have been handed out.
        self.enqueued: list[Cells] = []
        self.dequeued = 0
        #: Events of the study as a whole, each plain data with a "kind".
        self.notes: list[dict[str, Any]] = []
        #: The latest note of each kind.
        self.latest_notes: dict[str, dict[str, Any]] = {}
        #: For each trial that repeats a finalist, that finalist.
        self.reruns: dict[int, int] = {}
        #: The earlier studies that guide this one.
        self.sources: tuple[Source, ...] = ()
        #: Where the trials' directories have been made.
        self.folders: list[str] = []
        #: Whether some trial may lie outside the space, as after an import or a change of ranges.
        self.may_be_outside = False
        #: How many stored edits have changed what finished trials say.
        self.amendments = 0
        #: Grows whenever what was read before no longer holds. See `Cursor`.
        self.revision = 0

    @property
    def counted(self) -> int:
        """How many trials count towards `trials`: all but the discarded."""
        return self.count - self.discarded

    @property
    def staged(self) -> int:
        """How many trials have been proposed, and can start without a word to the sampler."""
        return max(self.staged_end - self.count, 0)

    @property
    def finished(self) -> int:
        """How many trials are complete, stopped or failed."""
        return self.ended - len(self.interim)

    @property
    def active(self) -> int:
        """How many trials are being evaluated, here or elsewhere."""
        return self.counted - self.finished - len(self.paused) - len(self.waiting)

    def numbers_in(self, state: int) -> Indices:
        """Return the numbers of the trials in a state."""
        return np.flatnonzero(self.states[: self.count] == state)

    def with_result(self, numbers: Indices | None = None) -> Indices:
        """Return those of some trials, or of all, that may enter the front."""
        if numbers is None and not self.goal.keep_stopped:
            return self.numbers_in(COMPLETE)
        rows = np.arange(self.count) if numbers is None else numbers
        return with_result(self.goal, self.states, self.metrics, rows)

    def state_counts(self) -> dict[str, int]:
        """Return how many trials are in each state, by its name."""
        counts = np.bincount(self.states[: self.count], minlength=len(STATE_NAMES))
        return dict(zip(STATE_NAMES, counts.tolist(), strict=True))

    def metrics_of(self, number: int) -> Row:
        """Return what a trial returned, or its latest report while it runs."""
        if self.states[number] != RUNNING:
            return self.metrics.row(number)
        row = self.curves.last_row(number)
        return {} if row is None else self.curves.metrics.row(row)

    def seconds_until_now(self, numbers: Indices, *, sharing: int = 1) -> Floats:
        """Return how long running trials have run, over all attempts. A batch's trials share its time."""
        seconds = (time() - self.started[numbers]) / sharing
        if self.earlier_seconds:
            seconds[[number in self.waiting for number in numbers.tolist()]] = 0
            seconds += [self.earlier_seconds.get(number, 0.0) for number in numbers.tolist()]
        return seconds

    def reported_seconds(self, number: int) -> float:
        """Return how long a running trial is known to have run, even if its process is dead."""
        row = self.curves.last_row(number)
        seconds = 0.0 if row is None else self.curves.seconds.item(row)
        return float(np.fmax(self.earlier_seconds.get(number, 0.0), seconds))

    def costs(self, numbers: Indices) -> Floats:
        """Return what trials have cost so far: the cost metric, or else seconds. 0 stands for unknown."""
        name = self.goal.cost
        costs = self.durations[numbers] if name is None else self.metrics.numbers(name, numbers)
        for position in (self.states[numbers] == RUNNING).nonzero()[0].tolist():
            number = numbers.item(position)
            costs[position] = self.reported_seconds(number) if name is None else self.latest(number, name)
        return np.asarray(np.fmax(costs, 0.0))

    def latest(self, number: int, name: str) -> float:
        """Return the last number that a trial has reported for a metric; NaN if there is none."""
        values = self.curves.metrics.numbers(name, self.curves.rows_of(number))
        return float(np.append(np.nan, values[~np.isnan(values)])[-1])

    def describe_missing(self, name: str) -> str | None:
        """Say which complete trials have no number for a metric, if any."""
        complete = self.numbers_in(COMPLETE)
        if not len(lacking := complete[np.isnan(self.metrics.numbers(name, complete))]):
            return None
        others = f", nor have {len(lacking) - 1:,} more" if len(lacking) > 1 else ""
        return f"trial {lacking[0]} has no number for {name!r}{others}"

    def noted_sampler(self) -> str | None:
        """Return the description of the sampler that last proposed trials."""
        return self.latest_notes.get("sampler", {}).get("sampler")
