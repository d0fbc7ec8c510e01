"""One call of `optimize`: when it ends, and what becomes of each trial's outcome."""

import logging
import math
from collections.abc import Callable, Sequence
from time import monotonic
from typing import Any

from paretune.errors import ExhaustedError, MetricError
from paretune.execution.evaluate import describe_error
from paretune.history import FAILED, PAUSED, RUNNING, Batch, Trial
from paretune.history.budget import Budget
from paretune.study.announcement import announced
from paretune.study.diagnostics import hint_for
from paretune.study.failures import Failures
from paretune.study.manager import TrialManager
from paretune.study.preemption import SigtermWatch
from paretune.study.starts import StartRequest

logger = logging.getLogger("paretune")


class Run:
    """Hands out trials until the budget or the time is spent, and records what comes back.

    `callbacks` get each trial or batch that has finished. `on_progress` is also called at a pause.
    """

    def __init__(
        self,
        manager: TrialManager,
        budget: Budget,
        timeout: float | None,
        callbacks: Sequence[Callable[[Any], None]],
        on_progress: Callable[[], None] | None,
        *,
        once: bool,
    ) -> None:
        self.manager = manager
        self.budget = budget
        self.deadline = None if timeout is None else monotonic() + timeout
        self._callbacks = callbacks
        self._on_progress = on_progress
        #: Once set, no further trial starts.
        self.is_stopped = False
        #: Whether SIGTERM is passed on to workers, which know for themselves if their trials can save.
        self.relays_sigterm = False
        #: How many more trials or batches this call may start or resume.
        self.starts_left = 1.0 if once else math.inf
        self.exhaustion: ExhaustedError | None = None
        self._request = StartRequest(budget)
        self._failures = Failures(manager)

    def drive(self, evaluate_all: Callable[[], None]) -> None:
        """Call `evaluate_all`, and again for as long as trials turn up that are left to evaluate."""
        manager = self.manager
        manager.sigterm = SigtermWatch()
        try:
            with manager.scheduler.following(self.budget), manager.sigterm.handling(self.preempt):
                self._evaluate_until_done(evaluate_all)
        finally:
            manager.is_preempted = False

    def _evaluate_until_done(self, evaluate_all: Callable[[], None]) -> None:
        manager = self.manager
        try:
            with (
                # A report that was lost in a group would leave a checkpoint ahead of its `start_step`.
                manager.journal.optimizing(self.budget.workers, may_group=not manager.resumable),
                announced(manager, self.budget, self.deadline),
            ):
                try:
                    evaluate_all()
                    while self._finds_more_work():
                        evaluate_all()
                except BaseException:
                    manager.release(self._request.given, is_batch=True)
                    raise
                self._stop_paused()
        except KeyboardInterrupt as interrupt:
            kept = manager.history.finished
            call = "optimize" if manager.store is None else "the script"
            interrupt.add_note(f"paretune has kept the finished trials ({kept:,}); run {call} again to go on")
            raise
        if self.exhaustion is not None:
            logger.info("the search ends early: %s", self.exhaustion)
        if not manager.is_preempted:
            self._failures.check_at_end()
            self._warn_if_useless()

    def preempt(self) -> bool:
        """Wind the run down, and tell whether a running trial may reach a report, and so save its work."""
        manager, history = self.manager, self.manager.history
        self.is_stopped = manager.is_preempted = True
        return self.relays_sigterm or manager.scheduler.resumable or history.curves.count > 0

    def is_over(self) -> bool:
        """Tell whether the call has been stopped, or has no time or no start left."""
        return (
            self.is_stopped
            or not self.starts_left
            or (self.deadline is not None and monotonic() >= self.deadline)
        )

    def next_trial(self) -> Trial | None:
        """Return a trial to evaluate, or None if there is none to start now."""
        if self.is_over():
            return None
        try:
            number = self.manager.start_one(self._request)
        except ExhaustedError as error:
            self.exhaustion = error
            return None
        if number is None:
            return None
        self.starts_left -= 1.0
        if self._failures.awaits_success:
            self._failures.drop_error()
        return Trial(self.manager, number)

    def next_batch(self) -> Batch | None:
        """Like `next_trial`, for a vectorised objective."""
        if self.is_over():
            return None
        try:
            numbers = self.manager.start_many(None, self._request)
        except ExhaustedError as error:
            self.exhaustion = error
            return None
        if not len(numbers):
            return None
        self.starts_left -= 1.0
        return Batch(self.manager.history, numbers)

    def returned(self, trial: Trial, result: Any) -> None:
        """Record what the objective returned."""
        try:
            state = self.manager.finish_one(trial.number, result)
        except MetricError as error:
            self.raised(trial, error, returned=result)
            return
        if state == FAILED:
            self._failures.add(f"trial {trial.number}", [trial.number], trial.error or "", None)
        elif state is not None and state != RUNNING and self._failures.awaits_success:
            self._failures.add_success()
        if self._callbacks or self._on_progress:
            # Callbacks get a view of their own, since the objective may have changed its `params`.
            self._notify(None if state in (PAUSED, RUNNING) else Trial(self.manager, trial.number))

    def raised(
        self, trial: Trial, error: BaseException, text: str | None = None, returned: Any = None
    ) -> None:
        """Record a trial's error; `text` describes one that was raised elsewhere."""
        if self.manager.is_preempted:
            # The same signal has most likely ended what the objective depends on.
            self.manager.release(trial.number)
            return
        text = text or describe_error(error)
        if hint := hint_for(error, self.manager.history.space):
            error.add_note(hint)
            message, newline, traceback = text.partition("\n")
            text = f"{message} ({hint}){newline}{traceback}"
        self.manager.fail_one(trial.number, text, returned)
        self._failures.add(f"trial {trial.number}", [trial.number], text, error)
        self._failures.check_last_step(trial.number, error)
        self._notify(Trial(self.manager, trial.number))

    def batch_returned(self, batch: Batch, result: Any) -> None:
        """Record what a vectorised objective returned."""
        try:
            failures = self.manager.finish_many(batch.numbers, result)
        except MetricError as error:
            self.batch_raised(batch, error)
            return
        if failures == len(batch):
            text = self.manager.history.errors.get(batch.numbers.item(0), "")
            self._failures.add("a whole batch", batch.numbers.tolist(), text, None)
        elif self._failures.awaits_success:
            self._failures.add_success()
        self._notify(batch)

    def batch_raised(self, batch: Batch, error: BaseException, text: str | None = None) -> None:
        """Record the error of a vectorised objective, which fails its whole batch."""
        if not self._failures.has_succeeded or self.manager.is_preempted:
            # Most likely a fault in the code: a whole batch of the budget is too much to lose to it.
            self.manager.release(batch.numbers, is_batch=True)
            raise error
        text = text or describe_error(error)
        self.manager.fail_many(batch.numbers, text)
        self._failures.add("a whole batch", batch.numbers.tolist(), text, error)
        self._notify(batch)

    def _notify(self, finished: Trial | Batch | None) -> None:
        for callback in () if finished is None else self._callbacks:
            callback(finished)
        if self._on_progress is not None:
            self._on_progress()

    def _finds_more_work(self) -> bool:
        """Wait until every other process with running trials has proved alive or dead."""
        while not self.is_over():
            if (has_found := self.manager.journal.finds_more_work()) is not None:
                # If excused trials have used up the budget, no new one could show that the objective works.
                return has_found or (not self._failures.count and self._failures.retry_excused())
        return False

    def _stop_paused(self) -> None:
        limits = self.budget if self.exhaustion is None else Budget(trials=0)
        for number in self.manager.stop_paused(limits).tolist():
            self._notify(Trial(self.manager, number))

    def _warn_if_useless(self) -> None:
        history = self.manager.history
        total = self.budget.trials or 0
        if self._failures.has_succeeded:
            if self.manager.scheduler.stopping is not None and not history.curves:
                logger.warning("the stopper had nothing to judge: yield the metrics after each epoch")
        elif not self._failures.count and 0 < total <= len(history.numbers_in(FAILED)) == history.counted:
            logger.warning(
                "no trial was run: the study's failed trials use up trials=%d; raise it, or retry them",
                total,
            )
