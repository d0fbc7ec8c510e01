"""The study's side of the stopper's contract: it shows the reports, and asks for decisions."""

from collections.abc import Callable
from functools import partial

from paretune.history import DISCARDED, PAUSED, RUNNING, STOPPED, Cursor, TrialColumns
from paretune.history.baseline import has_baseline_settings
from paretune.history.budget import Budget
from paretune.history.curves import UNALIGNED
from paretune.history.metric_table import Row
from paretune.history.views import plain_step
from paretune.stoppers import Decision, Stopper

# Looking up an enum's member takes as long as a call, and this one is needed at every report.
_CONTINUE = Decision.CONTINUE


class StopperRunner:
    """Keeps a stopper up to date. After an amendment, a new copy of it is shown every report again."""

    def __init__(
        self, history: TrialColumns, stopper: Stopper, budget: Callable[[], Budget], resumable: bool
    ) -> None:
        if not isinstance(stopper, Stopper):
            raise TypeError(f"stopper must be a stopper such as paretune.stoppers.Halving(), not {stopper!r}")
        self._history = history
        self._resumable = resumable
        self._started = partial(stopper.started, history, budget, resumable)
        self._cursor = Cursor(history)
        self.stopper = self._started()

    def state_after(self, number: int, metrics: Row) -> int:
        """Judge a trial by its last report: it stays `RUNNING`, or is to be `PAUSED` or `STOPPED`."""
        history = self._history
        row, step, kind = history.curves.last_report(number)
        if kind == UNALIGNED or number in history.reruns:
            return RUNNING
        step = plain_step(step)
        if self._cursor.skip_if_only_report(row):
            self.stopper.observe(number, step, metrics)
        else:
            self._catch_up()
        decision = self.stopper.decide(number, step, metrics)
        # Nothing can be compared with a baseline that did not reach its end.
        if decision is _CONTINUE or has_baseline_settings(history, number):
            return RUNNING
        return PAUSED if decision is Decision.PAUSE and self._resumable else STOPPED

    def next_to_resume(self, may_start: bool) -> int | None:
        """Return the paused trial that the stopper would go on with, if any."""
        self._catch_up()
        number = self.stopper.next_to_resume(may_start)
        if number is not None and number not in self._history.paused:
            raise ValueError(f"{self.stopper!r} would resume trial {number!r}, which is not paused")
        return number

    def _catch_up(self) -> None:
        history, curves = self._history, self._history.curves
        with self._cursor as changes:
            if changes.is_reset:
                self.stopper = self._started()
            for row in changes.reports:
                number = curves.trials.item(row)
                is_comparable = curves.step_kinds.item(row) != UNALIGNED and curves.is_current(row)
                if is_comparable and history.states[number] != DISCARDED:
                    self.stopper.observe(number, plain_step(curves.steps.item(row)), curves.metrics.row(row))
