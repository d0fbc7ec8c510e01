"""Every change to a study's trials: starts, reports and ends."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from threading import RLock
from time import time
from typing import TYPE_CHECKING, Any

import numpy as np

from paretune.history import COMPLETE, FAILED, RUNNING, STATE_NAMES, STOPPED, Goal, History
from paretune.history.metrics import fail_nan_rows, find_fault, is_plain, read_columns, read_metrics
from paretune.kernels.arrays import Indices
from paretune.samplers.base import Known
from paretune.samplers.base.problem import known_columns
from paretune.samplers.base.proposer import Proposer
from paretune.space import Column
from paretune.stoppers import Stopper

if TYPE_CHECKING:
    from paretune.storage import Journal, Opened


class Ledger:
    """Keeps a history consistent. Each public method is one step that threads and processes see whole."""

    def __init__(self, proposer: Proposer, goal: Goal, known: Known, stopper: Stopper | None) -> None:
        if stopper is not None and not isinstance(stopper, Stopper):
            raise TypeError(f"stopper must be a stopper such as paretune.stoppers.Halving(), not {stopper!r}")
        self.history: History = proposer.history
        self.proposer, self.goal, self._known = proposer, goal, known
        self.stopper = stopper and stopper.started(self.history, goal)
        #: Held during every change. A stored study's also catches up before it and commits after it.
        self.guard: AbstractContextManager[Any] = RLock()
        self.journal: Journal | None = None
        self._folder: Path | None = None
        # The step and row of each running trial's last report in this process.
        self._last_reports: dict[int, tuple[int, dict[str, Any]]] = {}
        self._told_to_stop: set[int] = set()
        self._reports_shown = 0
        # The abandoned trials in order, as they were after so many handovers.
        self._waiting: Indices = np.empty(0, dtype=np.int64)
        self._handovers = 0

    def store_in(self, opened: "Opened") -> None:
        self.guard = self.journal = opened.journal
        self._folder = opened.folder

    def reading(self) -> AbstractContextManager[Any]:
        """Return the guard for what only reads."""
        return self.guard if self.journal is None else self.journal.reading()

    def start_one(self, total: float = np.inf) -> int | None:
        """Return the number of the next trial to evaluate, or None if the study has `total` trials."""
        with self.guard:
            if self.journal is not None:
                self.journal.orphans.reclaim()
            if self.history.abandoned and len(numbers := self._take_abandoned(1)):
                return int(numbers[0])
            return self.proposer.start_one() if self.history.count < total else None

    def start_many(self, count: int | None, total: float = np.inf) -> Indices:
        """Like `start_one`, for up to `count` trials; None leaves their number to the sampler."""
        with self.guard:
            if self.journal is not None:
                self.journal.orphans.reclaim()
            numbers = self._take_abandoned(count)
            if len(numbers) or (room := total - self.history.count) <= 0:
                return numbers
            return self.proposer.start_many(int(min(count or self.proposer.batch_size(), room)))

    def abandon(self, numbers: list[int]) -> None:
        """Give up running trials, to be evaluated anew."""
        with self.guard:
            self.history.hand_over("release", np.array(numbers, dtype=np.int64))

    def report(self, number: int, metrics: Any) -> bool:
        """Record a step of a running trial, and return whether it should go on."""
        row = read_metrics(metrics, self.goal)
        with self.guard:
            if self.history.states[number] != RUNNING:
                return False
            step = self._last_reports[number][0] + 1 if number in self._last_reports else 1
            self._last_reports[number] = step, row
            self.history.report(number, step, self._with_known(number, row) if self._known else row)
            if self.stopper is None:
                return True
            for report in self.history.reports[self._reports_shown :]:
                self.stopper.observe(*report)
                self._reports_shown += 1
            if number in self._told_to_stop or not self.stopper.may_continue(number, step, row):
                self._told_to_stop.add(number)
            return number not in self._told_to_stop

    def finish_one(self, number: int, result: Any) -> int | None:
        """End a trial with what its objective returned, and return its state; None if it had ended before."""
        with self.guard:
            history = self.history
            if history.states.item(number) != RUNNING:
                return None
            state = COMPLETE
            if is_plain(result, self.goal.required) and not (self._known or number in self._last_reports):
                history.finish_one(number, state, result, None)
                return state
            if number in self._last_reports:
                result = self._last_reports[number][1] if result is None else result
                state = STOPPED if number in self._told_to_stop else COMPLETE
            metrics = read_metrics(result, self.goal)
            if self._known:
                self._with_known(number, metrics)
            # A stopped trial need not have come far enough to measure everything.
            fault = find_fault(
                metrics, self.goal.required if state == COMPLETE else metrics.keys() & self.goal.required
            )
            if fault is not None:
                state = FAILED
            history.finish_one(number, state, metrics, fault)
            if self._last_reports:
                self._forget(number)
            return state

    def fail_one(self, number: int, error: str, returned: Any = None) -> int | None:
        """End a trial with an error, keeping any metrics that it returned. Returns as `finish_one` does."""
        metrics = read_metrics(returned, self.goal) if isinstance(returned, Mapping) else {}
        with self.guard:
            if self.history.states.item(number) != RUNNING:
                return None
            self.history.finish_one(number, FAILED, metrics, error)
            self._forget(number)
            return FAILED

    def finish_many(self, numbers: Indices, result: Any) -> int:
        """End trials with columns of metrics, and return how many failed. Any that had ended stay so."""
        columns = read_columns(result, self.goal, len(numbers), self._known_columns(numbers))
        states = np.full(len(numbers), COMPLETE, dtype=np.uint8)
        errors = {
            numbers.item(row): error for row, error in fail_nan_rows(states, columns, self.goal).items()
        }
        self._end_many(numbers, states, columns, errors)
        return len(errors)

    def fail_many(self, numbers: Indices, error: str) -> None:
        """End trials with one error."""
        self._end_many(
            numbers, np.full(len(numbers), FAILED, np.uint8), {}, dict.fromkeys(numbers.tolist(), error)
        )

    def require_started(self, number: int) -> None:
        """Refuse a number that no trial has."""
        if not 0 <= number < self.history.count:
            with self.reading():
                if not 0 <= number < self.history.count:
                    raise ValueError(f"there is no trial {number}; the study has {self.history.count:,}")

    def refuse_second_result(self, number: int) -> None:
        """Refuse to be told a trial twice, unless it was given up for lost or a commit has failed."""
        was_lost = any(
            handover == "lose" and number in numbers for handover, numbers in self.history.handovers
        )
        if not was_lost and not (self.journal and self.journal.has_failed):
            raise ValueError(
                f"trial {number} is already {STATE_NAMES[self.history.states[number]]}; tell it once"
            )

    def directory_of(self, number: int) -> Path:
        if self._folder is None:
            import tempfile

            self._folder = Path(tempfile.gettempdir(), f"paretune-{os.urandom(8).hex()}")
        return self._folder / f"trial-{number}"

    def _end_many(
        self, numbers: Indices, states: Column, columns: Mapping[str, Column], errors: dict[int, str]
    ) -> None:
        with self.guard:
            durations = (time() - self.history.started[numbers]) / max(len(numbers), 1)
            self.history.finish(numbers, states, columns, errors, durations)

    def _take_abandoned(self, count: int | None) -> Indices:
        history = self.history
        is_stale = self._handovers != len(history.handovers)
        if is_stale or (history.states[self._waiting[:count]] != RUNNING).any():
            waiting = np.sort(np.fromiter(history.abandoned, np.int64))
            is_running = history.states[waiting] == RUNNING
            history.abandoned -= set(waiting[~is_running].tolist())
            self._waiting = waiting[is_running]
        numbers = self._waiting[:count]
        history.hand_over("restart", numbers)
        self._waiting, self._handovers = self._waiting[len(numbers) :], len(history.handovers)
        for number in self._last_reports.keys() & set(numbers.tolist()):
            self._forget(number)
        return numbers

    def _forget(self, number: int) -> None:
        self._last_reports.pop(number, None)
        self._told_to_stop.discard(number)

    def _with_known(self, number: int, metrics: dict[str, Any]) -> dict[str, Any]:
        for name, column in self._known_columns(np.array([number])).items():
            metrics.setdefault(name, column.item())
        return metrics

    def _known_columns(self, numbers: Indices) -> dict[str, Column]:
        if not self._known:
            return {}
        return known_columns(self._known, self.history.space, self.history.cells[numbers])
