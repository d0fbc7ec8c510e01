"""From what an objective returned, and what it had reported, to its trial's state and metrics."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from paretune.errors import MetricError
from paretune.history import COMPLETE, FAILED, TrialColumns
from paretune.history.metric_table import Row
from paretune.history.metrics import fail_nan_rows, find_fault, read_columns, read_metrics
from paretune.kernels.arrays import Indices
from paretune.samplers.base.problem import Known, known_columns
from paretune.space import Column


class Outcome(NamedTuple):
    state: int
    metrics: Row
    error: str | None


class Outcomes:
    """Reads results for a history, and adds the metrics that a formula gives."""

    def __init__(self, history: TrialColumns, known: Known) -> None:
        self._history = history
        self.known = known

    def report(self, number: int, metrics: Any) -> Row:
        """Return a report as a row. None stands for a metric that was not measured at this step."""
        row = read_metrics(metrics, self._history.goal)
        for value in row.values():
            if value is None:
                row = {name: value for name, value in row.items() if value is not None}
                break
        return self._with_known(number, row) if self.known else row

    def read(self, number: int, result: Any) -> Row | None:
        """Return what an objective returned. None stands for its last report."""
        returned = None if result is None else read_metrics(result, self._history.goal)
        return self._with_known(number, returned) if self.known and returned is not None else returned

    def of_result(self, number: int, state: int, returned: Row | None, last_row: Row | None) -> Outcome:
        """A result completes the last report. Raises `MetricError` if the two lack a metric."""
        goal = self._history.goal
        if returned is None and last_row is None:
            raise MetricError(f"the objective must return a dict with {list(goal.recorded)}, not None")
        metrics = (last_row or {}) | (returned or {})
        if last_row is not None:
            # An earlier step's value must never stand as a result, but a trial that was cut short is none.
            is_result = state == COMPLETE or goal.keep_stopped
            self._add_latest(number, metrics, [goal.cost] if is_result else goal.recorded)
        # A trial that was cut short need not have come far enough to measure everything.
        needed = [name for name in goal.recorded if state == COMPLETE or type(metrics.get(name)) is float]
        fault = find_fault(metrics, needed)
        return Outcome(state if fault is None else FAILED, metrics, fault)

    def of_error(self, number: int, error: str, returned: Any) -> Outcome:
        """A failed trial keeps any metrics that it returned, and what it had cost."""
        goal = self._history.goal
        metrics = read_metrics(returned, goal) if isinstance(returned, Mapping) else {}
        self._add_latest(number, metrics, [goal.cost])
        return Outcome(FAILED, metrics, error)

    def of_batch(self, numbers: Indices, result: Any) -> tuple[Column, dict[str, Column], dict[int, str]]:
        """Return a batch's states, its metrics, and the errors by row."""
        goal = self._history.goal
        columns = read_columns(result, goal, len(numbers), self._known_columns(numbers))
        if goal.cost is not None and (goal.cost not in columns or columns[goal.cost].dtype != np.float64):
            raise MetricError(f"the result needs a column of numbers for {goal.cost!r}, which holds the cost")
        states = np.full(len(numbers), COMPLETE, dtype=np.uint8)
        return states, columns, fail_nan_rows(states, columns, goal)

    def _add_latest(self, number: int, metrics: Row, names: Iterable[str | None]) -> None:
        for name in names:
            if (
                name is not None
                and name not in metrics
                and not np.isnan(value := self._history.latest(number, name))
            ):
                metrics[name] = value

    def _with_known(self, number: int, metrics: Row) -> Row:
        for name, column in self._known_columns(np.array([number])).items():
            metrics.setdefault(name, column.item())
        return metrics

    def _known_columns(self, numbers: Indices) -> dict[str, Column]:
        history = self._history
        return dict(known_columns(self.known, history.space, history.cells[numbers])) if self.known else {}
