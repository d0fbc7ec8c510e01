"""One call of `optimize`: when it ends, and what becomes of each trial's outcome."""

import logging
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from time import monotonic
from typing import Any

import numpy as np

from paretune.errors import ExhaustedError, MetricError
from paretune.execution.evaluate import describe_error
from paretune.history import FAILED, Batch, Trial
from paretune.study.failures import Failures
from paretune.study.hints import hint_for
from paretune.study.ledger import Ledger

logger = logging.getLogger("paretune")


class Run:
    """Hands out trials until the budget or the time is spent, and records what comes back."""

    def __init__(
        self,
        ledger: Ledger,
        trials: int | None,
        timeout: float | None,
        listeners: Sequence[Callable[[Any], None]],
    ) -> None:
        self.ledger = ledger
        self.total = np.inf if trials is None else trials
        self.deadline = None if timeout is None else monotonic() + timeout
        self._listeners = listeners
        #: Once set, no further trial starts.
        self.is_stopped = False
        self.exhaustion: ExhaustedError | None = None
        self._failures = Failures(ledger)

    def drive(self, evaluate_all: Callable[[], None]) -> None:
        """Call `evaluate_all`, and again for as long as processes that have died leave trials behind."""
        journal = self.ledger.journal
        try:
            with nullcontext() if journal is None else journal.optimizing(self.ledger.proposer.plan.workers):
                evaluate_all()
                while journal is not None and journal.orphans.wait_for_any(journal, self.is_over):
                    evaluate_all()
        except KeyboardInterrupt as interrupt:
            kept, call = self.ledger.history.finished, "optimize" if journal is None else "the script"
            interrupt.add_note(f"paretune has kept the finished trials ({kept:,}); run {call} again to go on")
            raise
        if self.exhaustion is not None:
            logger.info("the search ends early: %s", self.exhaustion)
        self._failures.check_at_end()
        self._warn_of_idling()

    def is_over(self) -> bool:
        """Tell whether the call has been stopped or its time is up."""
        return self.is_stopped or (self.deadline is not None and monotonic() >= self.deadline)

    def next_trial(self) -> Trial | None:
        """Return a trial to evaluate, or None if there is none to start now."""
        if self.is_over():
            return None
        try:
            number = self.ledger.start_one(self.total)
        except ExhaustedError as error:
            self.exhaustion = error
            return None
        return None if number is None else Trial(self.ledger, number)

    def next_batch(self) -> Batch | None:
        """Like `next_trial`, for a vectorised objective."""
        if self.is_over():
            return None
        try:
            numbers = self.ledger.start_many(None, self.total)
        except ExhaustedError as error:
            self.exhaustion = error
            return None
        return Batch(self.ledger.history, numbers) if len(numbers) else None

    def returned(self, trial: Trial, result: Any) -> None:
        """Record what the objective returned."""
        try:
            state = self.ledger.finish_one(trial.number, result)
        except MetricError as error:
            self.raised(trial, error, returned=result)
            return
        if state == FAILED:
            self._failures.add(f"trial {trial.number}", trial.error or "", None)
        elif state is not None:
            self._failures.has_succeeded = True
        # Listeners get a view of their own, since the objective may have changed its `params`.
        for listener in self._listeners:
            listener(Trial(self.ledger, trial.number))

    def raised(
        self, trial: Trial, error: BaseException, text: str | None = None, returned: Any = None
    ) -> None:
        """Record a trial's error; `text` describes one that was raised elsewhere."""
        text = text or describe_error(error)
        if hint := hint_for(error, self.ledger.history.space):
            error.add_note(hint)
            message, newline, traceback = text.partition("\n")
            text = f"{message} ({hint}){newline}{traceback}"
        self.ledger.fail_one(trial.number, text, returned)
        self._failures.add(f"trial {trial.number}", text, error)
        self._failures.check_for_dead_end(trial.number, error)
        for listener in self._listeners:
            listener(Trial(self.ledger, trial.number))

    def batch_returned(self, batch: Batch, result: Any) -> None:
        """Record what a vectorised objective returned."""
        try:
            failures = self.ledger.finish_many(batch.numbers, result)
        except MetricError as error:
            self.batch_raised(batch, error)
            return
        if failures < len(batch):
            self._failures.has_succeeded = True
        else:
            self._failures.add(
                "a whole batch", self.ledger.history.errors[batch.numbers.item(0)], None, failures
            )
        for listener in self._listeners:
            listener(batch)

    def batch_raised(self, batch: Batch, error: BaseException, text: str | None = None) -> None:
        """Record the error of a vectorised objective, which fails its whole batch."""
        if not self._failures.has_succeeded:
            # Most likely a fault in the code: a whole batch of the budget is too much to lose to it.
            self.ledger.abandon(batch.numbers.tolist())
            raise error
        text = text or describe_error(error)
        self.ledger.fail_many(batch.numbers, text)
        self._failures.add("a whole batch", text, error, len(batch))
        for listener in self._listeners:
            listener(batch)

    def _warn_of_idling(self) -> None:
        history = self.ledger.history
        if self._failures.has_succeeded:
            if self.ledger.stopper is not None and not history.curves:
                logger.warning("the stopper had nothing to judge: yield the metrics after each epoch")
        elif not self._failures.count and 0 < self.total <= len(history.numbers_in(FAILED)) == history.count:
            logger.warning(
                "no trial was run: the study's failed trials use up trials=%d; raise it", self.total
            )
