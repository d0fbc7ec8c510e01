"""Telling a broken objective, which ends the search, from settings that fail now and then."""

import logging
from collections import Counter

from paretune.errors import MetricError
from paretune.history import COMPLETE
from paretune.study.ledger import Ledger

# With nothing but failures so far, this many end the call: the objective is broken, not the settings.
MAX_OPENING_ERRORS = 10
MAX_OPENING_NANS = 50
LOGGED_FAILURES = 3

logger = logging.getLogger("paretune")


class Failures:
    """The failures of one call of `optimize`. Its methods raise when the search should end."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._history = ledger, ledger.history
        #: Whether a trial of this call has completed or was stopped.
        self.has_succeeded = False
        self.count = 0
        self._errors = 0
        self._errors_by_step: Counter[int] = Counter()
        self._last_error: BaseException | None = None
        self._has_seen_complete = False

    def add(self, subject: str, text: str, error: BaseException | None, trials: int = 1) -> None:
        """Count the failure of a trial or a batch: an error, or else NaN."""
        if self.count < LOGGED_FAILURES:
            logger.warning("%s failed: %s", subject, text.partition("\n")[0])
        self.count += trials
        if self.has_succeeded:
            return
        if error is not None:
            self._errors += 1
            self._last_error = error
            if self._errors >= MAX_OPENING_ERRORS or (
                isinstance(error, MetricError) and not self._any_complete()
            ):
                raise self._give_up(error)
        elif self.count >= MAX_OPENING_NANS and not self._any_complete():
            raise self._give_up(MetricError(text))

    def check_for_dead_end(self, number: int, error: BaseException) -> None:
        """Raise a fault after the last epoch, as in saving the model, which stopped trials never meet."""
        curves = self._history.curves
        step = len(curves.get(number, ()))
        self._errors_by_step[step] += 1
        is_repeated = step > 0 and self._errors_by_step[step] == MAX_OPENING_ERRORS
        if is_repeated and not self._any_complete() and step == max(map(len, curves.values())):
            raise self._give_up(error)

    def check_at_end(self) -> None:
        """Raise the last error of a call that leaves the study without a result."""
        if self._last_error is not None and not self.has_succeeded and not self._any_complete():
            raise self._give_up(self._last_error)

    def _any_complete(self) -> bool:
        self._has_seen_complete = self._has_seen_complete or len(self._history.numbers_in(COMPLETE)) > 0
        return self._has_seen_complete

    def _give_up(self, error: BaseException) -> BaseException:
        with self._ledger.guard:
            if not self._any_complete():
                self._ledger.proposer.excuse_finished()
        error.add_note(f"paretune stopped the search: no trial succeeded, and {self.count:,} failed")
        return error
