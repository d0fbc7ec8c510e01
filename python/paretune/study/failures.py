"""Telling a broken objective, which ends the search, from settings that fail now and then."""

import logging
import math
from collections import Counter

import numpy as np

from paretune.errors import MetricError, ParetuneError
from paretune.history import COMPLETE, FAILED, PAUSED, STOPPED
from paretune.history.events import Amended
from paretune.kernels.arrays import Indices
from paretune.study.endings import amend
from paretune.study.manager import TrialManager

# So many failures in a row can end the call: the objective is broken, not the settings.
MAX_ERRORS_IN_A_ROW = 10
MAX_NANS_IN_A_ROW = 50
# After some successes it takes a run that chance would bring, in a whole search, about this rarely.
FALSE_ALARMS = 0.01
# A run that has been put down to its settings is looked at again when it is this much longer.
RECHECK_FACTOR = 1.5
MAX_COMPARED = 1000
LOGGED_FAILURES = 3

logger = logging.getLogger("paretune")


class Failures:
    """The failures of one call of `optimize`. Its methods raise when the search should end.

    The trials that a broken objective has failed are excused: samplers ignore them, and they run again once
    a later call shows that the objective works.
    """

    def __init__(self, manager: TrialManager) -> None:
        self._manager = manager
        self._history = manager.history
        #: Whether a trial of this call has completed, paused or was stopped.
        self.has_succeeded = False
        #: Whether `add_success` has anything to do.
        self.awaits_success = True
        self.count = 0
        # The failures since the last success, and their length, in which an error counts as 1.
        self._run: list[int] = []
        self._run_length = 0.0
        self._next_check = float(MAX_ERRORS_IN_A_ROW)
        self._retried: set[int] = set()
        self._errors_by_step: Counter[float] = Counter()
        self._last_error: BaseException | str | None = None
        self._has_seen_complete = False

    def add_success(self) -> None:
        self.has_succeeded, self.awaits_success = True, False
        self._run = []
        self._run_length = 0.0
        self._next_check = MAX_ERRORS_IN_A_ROW
        self._last_error = None
        self.retry_excused()

    def add(self, subject: str, numbers: list[int], text: str, error: BaseException | None) -> None:
        """Count the failure of a trial or a batch: an error, or else NaN."""
        if self.count < LOGGED_FAILURES:
            logger.warning("%s failed: %s", subject, text.partition("\n")[0])
        self.count += len(numbers)
        # Settings that fail again after the objective was mended fail on their own account.
        if self.has_succeeded and numbers[0] in self._retried:
            return
        self.awaits_success = True
        self._run += numbers
        if error is not None and not self.has_succeeded:
            self._last_error = error
        nans = 1 if self.has_succeeded else len(numbers)
        self._run_length += 1 if error is not None else nans * MAX_ERRORS_IN_A_ROW / MAX_NANS_IN_A_ROW
        is_misread = isinstance(error, MetricError) and not self.has_succeeded and not self._any_complete()
        if is_misread or (round(self._run_length, 6) >= self._next_check and self._is_broken(error)):
            raise self._abort_search(error or MetricError(text))

    def check_last_step(self, number: int, error: BaseException) -> None:
        """Raise a fault after the last epoch, as in saving the model, which stopped trials never meet."""
        curves = self._history.curves
        step = curves.last_step(number)
        self._errors_by_step[step] += 1
        is_repeated = number in curves and self._errors_by_step[step] == MAX_ERRORS_IN_A_ROW
        if is_repeated and not self._any_complete() and step == max(map(curves.last_step, curves)):
            raise self._abort_search(error)

    def check_at_end(self) -> None:
        """Raise the last error of a call that leaves the study without a result."""
        if (error := self._last_error) is not None and not self._any_complete():
            raise self._abort_search(ParetuneError(error) if isinstance(error, str) else error)

    def drop_error(self) -> None:
        """Let go of the last error before the next trial runs: its traceback holds a model."""
        if isinstance(error := self._last_error, BaseException):
            self._last_error = f"{type(error).__name__}: {error}"

    def retry_excused(self) -> bool:
        """Queue the trials that a broken objective failed in earlier calls; tell if there were any."""
        history = self._history
        if not history.excused or self._retried:
            return False
        with self._manager.journal.transaction():
            numbers = np.array(sorted(history.excused), dtype=np.int64)
            # One that has all its numbers failed on a misspelt objective, and keeps what it returned.
            lacks_metric = np.isnan(
                [history.metrics.numbers(name, numbers) for name in history.goal.required]
            )
            if len(numbers := numbers[(history.states[numbers] == FAILED) & lacks_metric.any(axis=0)]):
                amend(history, Amended(numbers, "retry"))
        self._retried.update(numbers.tolist())
        return len(numbers) > 0

    def _is_broken(self, error: BaseException | None) -> bool:
        history = self._history
        if not self.has_succeeded and (error is not None or not self._any_complete()):
            return True
        states = history.states[: history.count]
        succeeded = np.flatnonzero(np.isin(states, (COMPLETE, STOPPED, PAUSED)))
        failed_before = max(int((states == FAILED).sum()) - len(self._run) - len(history.excused), 0)
        run = round(self._run_length)
        if _log_chance(run, failed_before, len(succeeded)) > math.log(
            FALSE_ALARMS / (len(succeeded) + 1) ** 2
        ):
            self._next_check = run + max(1, run // MAX_ERRORS_IN_A_ROW)
            return False
        self._next_check = RECHECK_FACTOR * run
        return not self._is_separable(np.array(self._run), succeeded)

    def _is_separable(self, failed: Indices, succeeded: Indices) -> bool:
        """Tell whether one setting parts the failures from the successes, as a bad value in a grid does."""
        history, space = self._history, self._history.space
        samples = (numbers[:: max(len(numbers) // MAX_COMPARED, 1)] for numbers in (failed, succeeded))
        bad, good = (np.nan_to_num(space.encode(history.cells[numbers]), nan=-1) for numbers in samples)
        is_beyond = (bad.min(axis=0) > good.max(axis=0)) | (bad.max(axis=0) < good.min(axis=0))
        choices = np.flatnonzero(space.is_choice).tolist()
        return bool(is_beyond.any()) or any(
            not np.isin(bad[:, index], good[:, index]).any() for index in choices
        )

    def _any_complete(self) -> bool:
        self._has_seen_complete = self._has_seen_complete or len(self._history.numbers_in(COMPLETE)) > 0
        return self._has_seen_complete

    def _abort_search(self, error: BaseException) -> BaseException:
        history = self._history
        with self._manager.journal.transaction():
            # While no trial is complete, even the stopped ones may owe their numbers to the fault.
            numbers = np.array(self._run) if self._any_complete() else np.arange(history.count)
            amend(history, Amended(numbers[np.isin(history.states[numbers], (FAILED, STOPPED))], "excuse"))
        what = (
            f"the last {len(self._run):,} trials failed"
            if self._any_complete()
            else f"no trial succeeded, and {self.count:,} failed"
        )
        error.add_note(f"paretune stopped the search: {what}. They run again once the objective works")
        return error


def _log_chance(run: int, failures: int, successes: int) -> float:
    """Return the log of the chance of so many failures in a row, by Laplace's rule of succession."""
    total = failures + successes + 2
    return (
        math.lgamma(failures + 1 + run)
        - math.lgamma(failures + 1)
        + math.lgamma(total)
        - math.lgamma(total + run)
    )
