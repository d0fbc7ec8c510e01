"""Which step each line of a program's metrics belongs to."""

from collections.abc import Collection

from paretune.cli.steps import Row


class Curve:
    """Joins the lines of one step, so that a run which is resumed goes on from a whole one.

    `last` is the row of `start_step`. Unless a metric holds the step, one ends when a metric comes again.
    """

    def __init__(
        self, metrics: Collection[str], step_metric: str | None, start_step: float, last: Row
    ) -> None:
        self._metrics = metrics
        self._step_metric = step_metric
        self._step: float | None = start_step or None
        self._row = last

    def place(self, line: Row, is_ending: bool) -> tuple[Row, float | None] | None:
        """Return the report that a line makes, and its step; None if there is nothing to report."""
        is_repeat = any(name in line and name in self._row for name in self._metrics)
        step = self._step
        if self._step_metric is None:
            step = (step or 0) + (is_repeat or step is None)
        else:
            step = line.get(self._step_metric, step)
            is_further = isinstance(step, int | float) and (self._step is None or step > self._step)
            # A summary that the program prints after SIGTERM must not replace its last step.
            if is_ending and is_repeat and not is_further:
                return None
        self._row = self._row | line if step == self._step or self._step is None else line
        self._step = step
        # Lines before the first step wait for it. If they go on, the report's error names what is missing.
        return None if step is None and not is_repeat else (self._row, step)
