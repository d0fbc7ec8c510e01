"""A trial's life cycle: starts, reports, pauses and ends, as events of the history."""

from collections.abc import Callable, Sequence
from pathlib import Path
from time import monotonic, time
from typing import TYPE_CHECKING, Any

import numpy as np

from paretune.errors import ExhaustedError
from paretune.history import COMPLETE, DISCARDED, FAILED, RUNNING, STATE_NAMES, STOPPED
from paretune.history.budget import Budget
from paretune.history.curves import COUNTED
from paretune.history.events import Finished, Halted, Resumed
from paretune.history.metric_table import MetricRows, Row
from paretune.kernels.arrays import Indices
from paretune.kernels.metrics import is_floats, is_plain
from paretune.samplers import Random
from paretune.scheduling import Scheduler
from paretune.space import Column
from paretune.study import endings
from paretune.study.files import StoredFiles, TemporaryFiles
from paretune.study.memory import NoJournal
from paretune.study.outcomes import Outcome, Outcomes
from paretune.study.preemption import SigtermWatch
from paretune.study.starts import NO_TRIALS, Starter, StartRequest
from paretune.study.steps import Steps

if TYPE_CHECKING:
    from paretune.storage import Journal, Storage


class TrialManager:
    """Each public method is one step that threads and processes see whole.

    The store is never locked while a sampler, a stopper or a formula runs.
    """

    def __init__(self, scheduler: Scheduler, store: "Journal | None", step: str | None) -> None:
        self.history = history = scheduler.history
        self.scheduler = scheduler
        #: The metric that holds the step, if any.
        self.step = step
        self.resumable = scheduler.resumable
        #: None for a study in memory.
        self.store = store
        self.journal = NoJournal() if store is None else store
        self.files = TemporaryFiles() if store is None else StoredFiles(store, history)
        self._lock = self.journal.lock
        self._outcomes = Outcomes(history, scheduler.proposals.prototype.known)
        self._has_formulas = bool(self._outcomes.known)
        self._counts_steps = step is None
        self._steps = Steps(history, step, scheduler.resumable)
        self._starter = Starter(scheduler, self.journal, self.files, self._steps, self._outcomes)
        #: While this is set, each trial that reports is told not to go on, and is released when it returns.
        self.is_preempted = False
        self.sigterm = SigtermWatch()
        self._preempted: set[int] = set()

    def start_one(self, request: StartRequest) -> int | None:
        """Return the number of the next trial to evaluate, or None if the limits allow none."""
        history = self.history
        with self._lock:
            number = history.count
            if (
                number < history.staged_end
                and number - history.discarded < request.unchecked
                and (self.store is None or self.store.is_grouping(1))
            ):
                request.given = number
                history.start_staged()
                return number
        numbers = self.start_many(1, request)
        return numbers.item() if len(numbers) else None

    def start_many(self, count: int | None, request: StartRequest) -> Indices:
        """Like `start_one`, for up to `count` trials; None leaves their number to the sampler."""
        with self._lock:
            try:
                self._starter.start(count, request)
            except ExhaustedError:
                if not np.size(request.given):
                    raise
            except BaseException:
                self.release(request.given, is_batch=True)
                raise
            return np.asarray(request.given)

    def release(self, numbers: int | Sequence[int] | Indices, *, is_batch: bool = False) -> None:
        """Give up running trials, to be evaluated again. The next commit stores that."""
        history = self.history
        with self._lock:
            others = np.append(self.journal.held_by_others(), np.fromiter(history.waiting, np.int64))
            own = np.setdiff1d(np.array(numbers, np.int64), others)
            own = own[own < history.count]
            self._preempted.difference_update(own.tolist())
            endings.release(history, own[history.states[own] == RUNNING], is_batch)

    def report(self, number: int, metrics: Any, step: float | None, is_replayable: bool = False) -> bool:
        """Record a step of a running trial, and return whether it should go on."""
        history = self.history
        row = (
            metrics
            if is_floats(metrics) and not self._has_formulas
            else self._outcomes.report(number, metrics)
        )
        with self._lock:
            if self.store is not None and not self.store.is_deferring():
                with self.store.reporting(is_replayable):
                    is_recorded = self._record(number, row, step)
            elif step is None and self._counts_steps and number not in history.resumed:
                if is_recorded := history.state_items[number] == RUNNING:
                    history.report_one(number, None, COUNTED, row)
            else:
                is_recorded = self._record(number, row, step)
            if monotonic() >= self.sigterm.next_check:
                self.sigterm.was_intercepted()
            if self.scheduler.stopping is None and not self.is_preempted:
                return is_recorded
            return is_recorded and self._may_continue(number, dict(row))

    def report_all(
        self, reports: Sequence[tuple[int, Any, float | None]], are_replayable: bool
    ) -> list[bool]:
        """Like `report` for each, in one commit."""
        rows = [(number, self._outcomes.report(number, metrics), step) for number, metrics, step in reports]
        with self._lock:
            with self.journal.reporting(are_replayable):
                are_recorded = [self._record(*report) for report in rows]
            pairs = zip(are_recorded, rows, strict=True)
            return [
                is_recorded and self._may_continue(number, row) for is_recorded, (number, row, _) in pairs
            ]

    def record_late(self, reports: Sequence[tuple[int, Any, float | None]]) -> None:
        """Record steps that trials have already gone past, without judging them."""
        rows = [(number, self._outcomes.report(number, metrics), step) for number, metrics, step in reports]
        with self._lock, self.journal.reporting():
            for number, row, step in rows:
                if self.history.halted.get(number) != STOPPED:
                    self._record(number, row, step)

    def set_seconds(self, number: int, seconds: float) -> None:
        """Correct how long a running trial has run so far: its time in a queue is no cost."""
        history = self.history
        with self.journal.transaction():
            if history.states[number] == RUNNING:
                start = time() - seconds + history.earlier_seconds.get(number, 0.0)
                history.apply(Resumed(np.array([number]), np.array([start]), np.array([True])))

    def finish_one(self, number: int, result: Any) -> int | None:
        """End a run with what its objective returned, and return the state that this gives its trial.

        That is None if the trial had ended before, and `RUNNING` if it was pre-empted.
        """
        history = self.history
        with self._lock:
            if (
                is_plain(result, history.goal.recorded)
                and history.state_items[number] == RUNNING
                and not (history.curves.count or history.earlier_seconds or self._has_formulas)
                and (self.store is None or self.store.is_grouping(0))
            ):
                history.finish_one(number, COMPLETE, result, None)
                return COMPLETE
            return self._finish_slowly(number, result)

    def _finish_slowly(self, number: int, result: Any) -> int | None:
        if number in self._preempted:
            self.release(number)
            return RUNNING
        returned = self._outcomes.read(number, result)

        def outcome() -> Outcome:
            state = self.history.halted.get(number, COMPLETE)
            return self._outcomes.of_result(number, state, returned, self._steps.last_row(number))

        return self._end(number, outcome)

    def fail_one(self, number: int, error: str, returned: Any = None) -> int | None:
        """End a trial with an error, keeping any metrics that it returned. Returns as `finish_one` does."""
        with self._lock:
            outcome = self._outcomes.of_error(number, error, returned)
            return self._end(number, lambda: outcome)

    def finish_many(self, numbers: Indices, result: Any) -> int:
        """End trials with columns of metrics, and return how many failed. Any that had ended stay so."""
        states, columns, errors = self._outcomes.of_batch(numbers, result)
        self._end_many(numbers, states, MetricRows.of_columns(columns), errors)
        return len(errors)

    def fail_many(self, numbers: Indices, error: str) -> None:
        """End trials with one error."""
        states = np.full(len(numbers), FAILED, np.uint8)
        self._end_many(numbers, states, MetricRows({}, {}), dict.fromkeys(range(len(numbers)), error))

    def stop_paused(self, limits: Budget) -> Indices:
        """If `limits` let no paused trial go on and no trial runs, end them all as stopped; return them."""
        history = self.history
        with self.journal.reading():
            if not history.paused or history.active or history.waiting or not self.scheduler.is_spent(limits):
                return NO_TRIALS
            with self.journal.transaction():
                numbers = NO_TRIALS if history.active else np.array(sorted(history.paused), dtype=np.int64)
                endings.stop_paused(history, numbers)
            return numbers

    def start_step(self, number: int) -> float:
        return self._steps.start_step(number)

    def directory_of(self, number: int) -> Path:
        with self._lock:
            return self.files.directory_of(number)

    def path_of(self, number: int) -> Path:
        with self._lock:
            return self.files.path_of(number)

    def require_started(self, number: int) -> None:
        """Refuse a number that no trial has."""
        if not 0 <= number < self.history.count:
            with self.journal.reading():
                if not 0 <= number < self.history.count:
                    raise ValueError(f"there is no trial {number}; the study has {self.history.count:,}")

    def refuse_second_result(self, number: int) -> None:
        """Refuse to be told a trial twice, unless the caller could not know that it has ended."""
        state = self.history.states[number]
        if not (state == DISCARDED or number in self.history.deaths or self.journal.has_failed):
            raise ValueError(f"trial {number} is already {STATE_NAMES[state]}; tell it once")

    def _record(self, number: int, row: Row, step: float | None) -> bool:
        if self.history.state_items[number] != RUNNING:
            return False
        step, kind, row = self._steps.place(number, row, step)
        self.history.report_one(number, step, kind, row)
        return True

    def _may_continue(self, number: int, row: Row) -> bool:
        if number in self.history.halted:
            return False
        stopping = self.scheduler.stopping
        if stopping is not None and (state := stopping.state_after(number, row)) != RUNNING:
            # It is stored, since another process may be the one to tell the result.
            with self.journal.reporting():
                self.history.apply(Halted(np.array([number]), state))
            return False
        if self.is_preempted:
            self._preempted.add(number)
        return not self.is_preempted

    def _end(self, number: int, get_outcome: Callable[[], Outcome]) -> int | None:
        """End a trial's run, unless it has ended: here or in another process, the first result counts."""
        with self.journal.transaction():
            if self.history.state_items[number] != RUNNING:
                return None
            outcome = get_outcome()
            self._steps.end(number)
            self._preempted.discard(number)
            endings.end_run(self.history, number, outcome)
        return outcome.state

    def _end_many(
        self, numbers: Indices, states: Column, metrics: MetricRows, errors: dict[int, str]
    ) -> None:
        with self.journal.transaction():
            seconds = self.history.seconds_until_now(numbers, sharing=max(len(numbers), 1))
            self.history.apply(Finished(numbers.copy(), states, seconds, metrics, errors))


def load_manager(storage: "Storage", name: str | None) -> tuple[TrialManager, str]:
    """Open a stored study without a search, and return its manager and its name."""
    from paretune.storage.opening import load_journal

    opened = load_journal(storage, name)
    return TrialManager(Scheduler(opened.history, Random()), opened.journal, None), opened.name
