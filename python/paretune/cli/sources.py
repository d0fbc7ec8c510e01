"""What the reading commands read: a stored study, or any table of results."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from paretune.cli.options import LimitOptions, TableOptions
from paretune.cli.output import note
from paretune.connection_strings import is_store
from paretune.history import Goal, Trial
from paretune.history.bookkeeping import OUTCOME_COLUMNS
from paretune.kernels.arrays import Indices
from paretune.results.contenders import contenders_of
from paretune.results.table import table_of
from paretune.tables import Columns, has_result, read_table
from paretune.tables.files import read_with_options
from paretune.tables.options import ReadOptions

# Reading a table needs no sampler, so studies are imported on first use.
if TYPE_CHECKING:
    from paretune.study import Study

#: Takes the metrics and the rows with a whole result, and returns some of those rows.
Choose = Callable[[Columns, Indices], Indices]


def is_config(source: str) -> bool:
    return source.lower().endswith(".toml")


def is_study(source: str) -> bool:
    """Tell a store, or the TOML file that names one, from a table."""
    return is_config(source) or is_store(source)


def locate(source: str, name: str | None) -> tuple[Any, str | None]:
    """Return the storage and the name of a study."""
    if not is_config(source):
        return source, name
    from paretune.cli.config import read_config

    study = read_config(Path(source)).study
    return study["storage"], name or study.get("name")


def load_study(source: str, name: str | None) -> Study:
    from paretune.study import Study

    return Study.load(*locate(source, name))


def trial_numbered(study: Study, number: int) -> Trial:
    """Return a trial by a number that the user has typed, which never counts from the end."""
    if not 0 <= number < len(study.trials):
        raise ValueError(f"there is no trial {number}; the study has {len(study.trials):,}")
    return study.trials[number]


def open_source(
    source: str, name: str | None, table: TableOptions, limits: LimitOptions
) -> tuple[Study | str, Goal]:
    """Return a study or a table's path, and the goal. A study brings its own objectives and limits."""
    if not is_study(source):
        if not any(table.objectives.values()):
            raise ValueError("name the table's objectives, as in --maximize accuracy --minimize latency")
        return source, Goal(**table.objectives, **limits.limits)
    study = load_study(source, name)
    arguments = study.goal.arguments() | (table.objectives if any(table.objectives.values()) else {})
    return study, Goal(**arguments).tightened(**limits.limits)


def all_rows(source: Study | str, goal: Goal, options: TableOptions) -> Columns:
    """Return every row and column."""
    return read_table(source if isinstance(source, str) else source.table(), goal.required, **options.dialect)


def chosen_rows(source: Study | str, goal: Goal, options: TableOptions, choose: Choose) -> Columns:
    """Return all columns of the rows that `choose` picks."""
    if not isinstance(source, str):
        return _chosen_trials(source, goal, choose)

    def select(named: Columns) -> Indices:
        rows = np.flatnonzero(has_result(named, goal.required))
        count = len(named[goal.required[0]])
        if len(rows) < count:
            note(f"{count - len(rows):,} of {count:,} rows are left out, having no whole result")
        return choose(named, rows)

    request = ReadOptions(
        list(goal.required), {}, options.decimal, options.encoding, select, keeps_spelling=True
    )
    return read_with_options(source, request)


def _chosen_trials(study: Study, goal: Goal, choose: Choose) -> Columns:
    history = study.columns
    named = {name: column[: history.count] for name, column in history.metrics.items()}
    if not named.keys() >= set(goal.required):
        # A goal may name settings too. Where a metric has a setting's name, it means the metric.
        named = read_table(study.table() | named, goal.required)
    metrics = {name: named[name] for name in goal.required}
    results = history.with_result()
    results = results[has_result(metrics, metrics)[results]]
    if history.reruns and history.metrics.keys() >= metrics.keys():
        judged, results = contenders_of(history, goal)
        metrics = {name: judged[name] for name in metrics}
    rows = choose(metrics, results)
    return without_bookkeeping(study, table_of(history, study.goal, rows))


def without_bookkeeping(study: Study, table: Columns) -> Columns:
    """Drop the state and the error, which say nothing of complete trials."""
    dropped = set(OUTCOME_COLUMNS) - {*study.space, *study.columns.metrics}
    return {name: column for name, column in table.items() if name not in dropped}
