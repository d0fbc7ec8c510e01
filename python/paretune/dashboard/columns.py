"""What a table can sort and filter by, and a figure can take as an axis."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from paretune.dashboard.live import LiveStudy
from paretune.dashboard.summary import error_line
from paretune.history import RUNNING, STATE_NAMES, TrialColumns
from paretune.history.estimates import mean_metrics
from paretune.kernels.arrays import Floats, Indices
from paretune.report.texts import MAX_COLUMNS
from paretune.report.variables import Variable, variable_of_column, variable_of_numbers, variable_of_setting


class Column(NamedTuple):
    #: "objective", "setting", "metric", or "trial" for what every trial has.
    kind: str
    name: str
    read: Callable[[Indices], Variable]

    @property
    def key(self) -> str:
        """Names it in the page's address. A setting and a metric may have the same name."""
        return (
            self.name
            if self.kind == "trial"
            else f"{'setting' if self.kind == 'setting' else 'metric'}.{self.name}"
        )


def columns_of(study: LiveStudy) -> dict[str, Column]:
    """Return the columns by their keys, in the table's order."""
    history, goal = study.columns, study.goal
    numeric = dict.fromkeys([*goal.required, *history.metrics.columns])
    metrics = [
        Column("objective" if name in goal.objectives else "metric", name, partial(_metric, history, name))
        for name in numeric
    ]
    width = len(goal.objectives)
    columns = [
        Column("trial", "trial", lambda rows: variable_of_numbers("trial", rows.astype(np.float64))),
        Column("trial", "state", partial(_states, history)),
        *metrics[:width],
        *(
            Column("setting", name, partial(_setting, history, name))
            for name in history.space.names[:MAX_COLUMNS]
        ),
        *metrics[width:],
        *(
            Column("metric", name, partial(_extra, history, name))
            for name in study.running_summary.extras
            if name not in numeric
        ),
    ]
    if history.curves:
        columns.append(Column("trial", "step", partial(_steps, history)))
    columns.append(
        Column(
            "trial", "seconds", lambda rows: variable_of_numbers("seconds", history.durations[rows].round(3))
        )
    )
    if study.running_summary.errors:
        columns.append(Column("trial", "error", partial(_errors, history)))
    return {column.key: column for column in columns}


def _metric(history: TrialColumns, name: str, rows: Indices) -> Variable:
    """A running trial has the value of its latest report, and one that was rerun has its mean."""
    metrics, curves = mean_metrics(history), history.curves
    values = metrics[name][rows] if name in metrics else np.full(len(rows), np.nan)
    running = np.flatnonzero(history.states[rows] == RUNNING).tolist() if curves else []
    last = {at: row for at in running if (row := curves.last_row(rows.item(at))) is not None}
    values[list(last)] = curves.metrics.numbers(name, np.array(list(last.values()), dtype=np.int64))
    return variable_of_numbers(name, values)


def _setting(history: TrialColumns, name: str, rows: Indices) -> Variable:
    space = history.space
    return variable_of_setting(name, space.settings[name], history.cells[rows, space.positions[name]])


def _extra(history: TrialColumns, name: str, rows: Indices) -> Variable:
    extras = history.metrics.extras
    values = (extras[row].get(name, "") if row in extras else "" for row in rows.tolist())
    return variable_of_column(
        name, np.array([v if isinstance(v, float) else str(v) for v in values], dtype=object)
    )


def _states(history: TrialColumns, rows: Indices) -> Variable:
    states = history.states[rows]
    names: list[float | str] = [STATE_NAMES[state] for state in states.tolist()]
    return Variable("state", states.astype(np.float64), names, list(STATE_NAMES))


def _steps(history: TrialColumns, rows: Indices) -> Variable:
    curves = history.curves
    steps: Floats = np.array([curves.last_step(row) if row in curves else np.nan for row in rows.tolist()])
    return variable_of_numbers("step", steps)


def _errors(history: TrialColumns, rows: Indices) -> Variable:
    lines = [error_line(history, row) if row in history.errors else "" for row in rows.tolist()]
    return variable_of_column("error", np.array(lines, dtype=object))
