"""A user's table as trials to add, or as candidates to choose among."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from paretune.history import COMPLETE, Goal
from paretune.history.bookkeeping import METRIC_PREFIX
from paretune.history.metrics import fail_nan_rows
from paretune.kernels.space import Seen
from paretune.space import Cells, Column, Space
from paretune.space.given import cells_of_columns, find_cells


class ImportedTrials(NamedTuple):
    """The rows of a table that are trials: complete, stopped or failed."""

    cells: Cells
    states: NDArray[np.uint8]
    #: float64 for numbers, and objects for anything else. The goal's metrics are always there.
    metrics: dict[str, Column]
    #: By position in `cells`.
    errors: dict[int, str]


def read_trials(table: Any, space: Space, goal: Goal) -> ImportedTrials:
    """Read a file or a table in memory.

    Left out are rows that have not ended, were discarded, or ended before they had every setting.
    """
    from paretune.tables import read_table
    from paretune.tables.states import ENDED, read_states

    numbers = [name for name in goal.required if name not in space.settings]
    columns = read_table(table, numbers, space.settings)
    if not len(next(iter(columns.values()), ())):
        metrics = {name: np.empty(0) for name in goal.required}
        return ImportedTrials(np.empty((0, len(space)), np.int64), np.empty(0, np.uint8), metrics, {})
    # A metric named like a setting has a column of its own in `Study.table`, or else is that setting.
    sources = {name: name if name in numbers else METRIC_PREFIX + name for name in goal.required}
    for name in space.settings.keys() & columns.keys() & sources.keys():
        columns |= read_table({sources[name]: columns.get(sources[name], columns[name])}, sources[name])
    taken = {*space.settings, *sources.values()}
    states, messages, bookkeeping = read_states(columns, taken)
    metrics = {name: columns.get(source, np.full(len(states), np.nan)) for name, source in sources.items()}
    errors = fail_nan_rows(states, metrics, goal, messages)
    cells, is_whole = find_cells(space, columns, needed=states == COMPLETE)
    for name in [name for name in columns if name not in taken and name not in bookkeeping]:
        metrics[name] = columns[name].astype(np.float64 if columns[name].dtype.kind in "fiub" else object)
    is_kept = is_whole & np.isin(states, ENDED)
    if is_kept.all():
        return ImportedTrials(cells, states, metrics, errors)
    positions = np.cumsum(is_kept) - 1
    return ImportedTrials(
        cells[is_kept],
        states[is_kept],
        {name: column[is_kept] for name, column in metrics.items()},
        {positions.item(row): error for row, error in errors.items() if is_kept[row]},
    )


def candidate_cells(space: Space, table: Any) -> Cells:
    """Return the distinct rows of a table of settings to choose among."""
    from paretune.tables import read_table

    columns = read_table(table, settings=space.settings)
    cells = cells_of_columns(space, columns, len(next(iter(columns.values()), ())))
    if not len(cells):
        raise ValueError("candidates has no rows")
    if len(outside := np.flatnonzero(~space.contains(cells))):
        row = outside.item(0)
        raise ValueError(f"row {row} of candidates lies outside the space: {space.params(cells, row)}")
    return cells[Seen(len(space)).insert_all(cells)]
