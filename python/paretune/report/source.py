"""What a report is made from. A study and a plain table both become `ReportData`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from paretune.errors import NoResultError
from paretune.history import COMPLETE, Goal, TrialColumns
from paretune.history.bookkeeping import OUTCOME_COLUMNS, own_column
from paretune.history.columns import with_result
from paretune.history.curves import Curves
from paretune.history.estimates import mean_metrics
from paretune.history.goal import Limits, Names
from paretune.history.metrics import fail_nan_rows
from paretune.kernels.arrays import Floats, Indices
from paretune.report.variables import Variable, variable_of_column, variable_of_setting
from paretune.results.best import best_of
from paretune.results.edges import Edge, open_edges_of
from paretune.results.front import front_of, within_limits
from paretune.results.picks import Picks, picks_of
from paretune.results.view import StudyView
from paretune.space import Column
from paretune.tables import read_table
from paretune.tables.names import marked_settings
from paretune.tables.states import read_states


@dataclass(frozen=True)
class ReportData:
    """Trials by number. Settings are read only for the trials that are shown, which keeps a million cheap."""

    goal: Goal
    states: NDArray[np.uint8]
    metrics: Mapping[str, Floats]
    front: Indices
    settings: Callable[[Indices], list[Variable]]
    errors: Mapping[int, str]
    noun: str = "trial"
    #: Columns that the table shows and no figure does.
    others: Callable[[Indices], list[Variable]] = lambda _: []
    edges: Callable[[int], list[Edge]] = lambda _: []
    durations: Floats | None = None
    curves: Curves = field(default_factory=lambda: Curves(()))
    notes: Sequence[Mapping[str, Any]] = ()
    picks: Picks = field(default_factory=Picks)
    spent: float | None = None
    #: The only trials that figures look at, in order. With it, drawing takes no longer in a larger study.
    subset: Indices | None = None

    def __len__(self) -> int:
        return len(self.states)

    @cached_property
    def numbers(self) -> Indices:
        return np.arange(len(self)) if self.subset is None else self.subset

    @cached_property
    def complete(self) -> Indices:
        """The trials with a result, which stopped ones have if the goal keeps them."""
        rows = with_result(self.goal, self.states, self.metrics, self.numbers)
        return np.setdiff1d(rows, self.picks.reruns) if self.picks.reruns else rows

    @cached_property
    def eligible(self) -> Indices:
        """The complete trials within the limits."""
        return within_limits(self.goal, self.metrics, self.complete)

    @cached_property
    def pick(self) -> int | NoResultError:
        """The recommended trial, or why there is none."""
        try:
            rows = self.front if len(self.front) else self.complete
            best = self.picks.best
            return (
                best_of(self.goal, self.metrics, rows, None, self.noun, self.complete)
                if best is None
                else best
            )
        except NoResultError as error:
            return error


#: A study, or what `from_table` returns.
Reportable: TypeAlias = StudyView | ReportData


def report_data(source: Reportable) -> ReportData:
    if isinstance(source, StudyView):
        with source.reading():
            # Reading the front may take in further trials, so it comes last.
            spent = source.spent
            front = source.front.numbers
            live = from_history(source.columns, front, picks_of(source.columns, front), spent)
            # The study may go on while the report is made.
            return replace(
                live,
                states=live.states.copy(),
                errors=dict(live.errors),
                curves=live.curves.frozen(),
                notes=list(live.notes),
            )
    if not isinstance(source, ReportData):
        raise TypeError(f"expected a Study, or a table passed through report.from_table, not {source!r:.80}")
    return source


def from_history(history: TrialColumns, front: Indices, picks: Picks, spent: float) -> ReportData:
    """Return the trials without copying any, for use while the history holds still."""
    count, space, cells, goal = history.count, history.space, history.cells, history.goal
    extras = history.metrics.extras
    means = mean_metrics(history)
    metrics = {name: np.broadcast_to(np.nan, count) for name in goal.required}
    metrics |= {name: means[name][:count] for name in history.metrics.columns}

    def settings(rows: Indices) -> list[Variable]:
        columns = zip(space.settings.items(), cells.take(rows, axis=0).T.copy(), strict=True)
        return [variable_of_setting(name, setting, column) for (name, setting), column in columns]

    def others(rows: Indices) -> list[Variable]:
        returned = [extras.get(row, {}) for row in rows.tolist()]
        names = dict.fromkeys(name for values in returned for name in values)
        return [
            variable_of_column(
                name, np.array([str(values.get(name, "")) for values in returned], dtype=object)
            )
            for name in names
        ]

    return ReportData(
        goal,
        history.states[:count],
        metrics,
        front,
        settings,
        history.errors,
        others=others,
        edges=lambda row: open_edges_of(space, cells[row : row + 1]),
        durations=history.durations[:count],
        curves=history.curves,
        notes=history.notes,
        picks=picks,
        spent=spent,
    )


def from_table(
    table: Any,
    *,
    minimize: Names = None,
    maximize: Names = None,
    at_most: Limits = None,
    at_least: Limits = None,
) -> ReportData:
    """Make any table of results, a file or in memory, fit for the functions that take a study.

    The settings are the columns that another tool marks as such, or else all that are neither objectives nor
    limited. Rows count from 0, and keep their states and errors. One with an empty objective has failed.

    Args:
        table: A file or a table in memory, as `paretune.tables.read_table` takes it.
        minimize: The columns to minimise: a name, or a list of names.
        maximize: The columns to maximise, likewise.
        at_most: Upper limits on columns, by name.
        at_least: Lower limits, likewise.
    """
    goal = Goal(minimize, maximize, at_most, at_least)
    columns = read_table(table, goal.required)
    states, messages, bookkeeping = read_states(columns, goal.required)
    marked = marked_settings(columns)
    metrics = {name: columns.pop(name) for name in goal.required}
    errors = fail_nan_rows(states, metrics, goal, messages)
    settings = {
        name: columns[name] for name in marked or columns if name in columns and name not in bookkeeping
    }
    # The page shows the outcome in its own way.
    hidden = {own_column(name, bookkeeping) for name in OUTCOME_COLUMNS}.intersection(bookkeeping)
    others = {name: column for name, column in columns.items() if name not in settings and name not in hidden}
    front = front_of(goal, metrics, np.flatnonzero(states == COMPLETE))
    return ReportData(goal, states, metrics, front, _reader(settings), errors, "row", _reader(others))


def _reader(columns: Mapping[str, Column]) -> Callable[[Indices], list[Variable]]:
    return lambda rows: [variable_of_column(name, column[rows]) for name, column in columns.items()]
