"""Which step a report belongs to."""

from dataclasses import dataclass
from typing import Any

from paretune.history import PAUSED, TrialColumns
from paretune.history.curves import COUNTED, GIVEN, UNALIGNED
from paretune.history.metric_table import Row
from paretune.history.metrics import missing_step_error, read_step


@dataclass
class _Attempt:
    """A trial's second or later run in this process."""

    start_step: float
    #: Of the curve that it had before, if any.
    first_row: Row | None
    step_kind: int | None
    has_files: bool
    has_reported: bool = False


class Steps:
    """Numbers the reports: by the step that is given, by the study's step metric, or by counting."""

    def __init__(self, history: TrialColumns, metric: str | None, resumable: bool) -> None:
        self._history = history
        self._metric = metric
        self._resumable = resumable
        self._attempts: dict[int, _Attempt] = {}

    def begin_again(self, number: int, has_files: bool) -> bool:
        """Take note of a trial that is about to run again, and tell whether it keeps its curve."""
        curves = self._history.curves
        kind = curves.step_kind(number)
        first_row = None if kind is None else curves.metrics.row(curves.rows_of(number).item(0))
        start_step = curves.last_step(number) if self._resumable else 0
        self._attempts[number] = _Attempt(start_step, first_row, kind, has_files)
        # Given steps replace the rows that they repeat, and no others.
        return self._resumable or kind == GIVEN

    def end(self, number: int) -> None:
        self._attempts.pop(number, None)

    def start_step(self, number: int) -> float:
        if self._history.states[number] == PAUSED:
            return self._history.curves.last_step(number)
        return self._attempts[number].start_step if number in self._attempts else 0

    def last_row(self, number: int) -> Row | None:
        """Return the report that a trial's result builds on. One from a run that was abandoned is none."""
        curves = self._history.curves
        attempt = self._attempts.get(number)
        row = curves.last_row(number)
        is_abandoned = attempt is not None and not (attempt.has_reported or self._resumable)
        return None if row is None or is_abandoned else curves.metrics.row(row)

    def place(self, number: int, row: Row, step: Any) -> tuple[float | None, int, Row]:
        """Return a report's step, None for the next by count; the kind of step; and the row to record."""
        curves = self._history.curves
        if step is None and self._metric is not None:
            step = row.get(self._metric)
            if step is None:
                step = curves.last_step(number)
                row = self._joined_to_last(number, row, self._metric)
        given = None if step is None else read_step(step)
        attempt = self._attempts.get(number)
        if attempt is not None and not attempt.has_reported:
            attempt.has_reported = True
            if given is None and not self._resumable:
                return 1.0, UNALIGNED if self._seems_to_go_on(attempt, row) else COUNTED, row
        return given, GIVEN if given is not None else curves.step_kind(number) or COUNTED, row

    def _joined_to_last(self, number: int, row: Row, metric: str) -> Row:
        """A report without the step metric, such as a latency measured at the end, adds to the last step."""
        if (last := self.last_row(number)) is None:
            raise missing_step_error(metric, row)
        return last | row

    def _seems_to_go_on(self, attempt: _Attempt, row: Row) -> bool:
        """Tell whether a run that should start afresh may have loaded a checkpoint of its own.

        It would then look better at each counted step than it was, and rivals would be stopped for nothing.
        """
        if attempt.first_row is None:
            return attempt.has_files
        goal = self._history.goal
        signed = [
            *zip(goal.objectives, goal.signs.tolist(), strict=True),
            *(limit[:2] for limit in goal.limits),
        ]
        pairs = [(sign, attempt.first_row.get(name), row.get(name)) for name, sign in signed]
        is_ahead = any(
            type(new) is float and (type(old) is not float or sign * new < sign * old)
            for sign, old, new in pairs
        )
        is_comparable = any(type(new) is float for _, _, new in pairs)
        return is_ahead or attempt.step_kind == UNALIGNED or (attempt.has_files and not is_comparable)
