"""What the reading commands read: a stored study, or any table of results."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from paretune.cli.config import read_config
from paretune.cli.options import LimitOptions, TableOptions
from paretune.cli.output import note
from paretune.history import Goal
from paretune.kernels.arrays import Indices
from paretune.study import Study
from paretune.tables import Columns, has_result, read_table

STORE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
SQLITE_START = b"SQLite format 3\0"


def is_study(source: str) -> bool:
    """Tell a store, or the TOML file that names one, from a table."""
    path = Path(source).expanduser()
    if "://" in source or path.suffix.lower() in (*STORE_SUFFIXES, ".toml"):
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(SQLITE_START)) == SQLITE_START


def locate(source: str, name: str | None) -> tuple[Any, str | None]:
    """Return the storage and the name of a study."""
    if not source.lower().endswith(".toml"):
        return source, name
    study = read_config(Path(source)).study
    return study["storage"], name or study.get("name")


def load_study(source: str, name: str | None) -> Study:
    return Study.load(*locate(source, name))


def table_and_goal(
    source: str, name: str | None, table: TableOptions, limits: LimitOptions
) -> tuple[Any, Goal]:
    """Return what `read_table` takes, and the goal. A study brings its own objectives and limits."""
    if not is_study(source):
        table.require_objectives()
        return source, Goal(**table.objectives, **limits.limits)
    study = load_study(source, name)
    arguments = study._goal.arguments() | (table.objectives if any(table.objectives.values()) else {})
    return study.table(), Goal(**arguments).tightened(**limits.limits)


def chosen_rows(
    table: Any, goal: Goal, options: TableOptions, choose: Callable[[Columns, Indices], Indices]
) -> Columns:
    """Return all columns of the rows that `choose` picks, given the metrics and the rows with a result."""

    def select(named: Columns) -> Indices:
        rows, count = np.flatnonzero(has_result(named, goal.required)), len(named[goal.required[0]])
        if isinstance(table, str) and len(rows) < count:
            note(f"{count - len(rows):,} of {count:,} rows are left out, having no whole result")
        return choose(named, rows)

    return read_table(table, goal.required, ["state"], select=select, **options.dialect)
