"""The trial that has the settings to beat."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from paretune.history.columns import DISCARDED, TrialColumns
from paretune.space import Cells

SEARCH_BLOCK = 4096


def baseline_params(history: TrialColumns) -> Mapping[str, Any] | None:
    """Return the settings to beat; None if the study has no baseline."""
    note = history.latest_notes.get("baseline")
    return None if note is None else history.fills | note["params"]


def baseline_number(history: TrialColumns) -> int | None:
    """Return the first trial with the baseline's settings, if there is a baseline and it has started."""
    if (row := _baseline_cells(history)) is None:
        return None
    # It is nearly always among the first trials, so a large study is searched a block at a time.
    for first in range(0, history.count, SEARCH_BLOCK):
        block = history.cells[first : min(first + SEARCH_BLOCK, history.count)]
        numbers = first + np.flatnonzero((block == row).all(axis=1))
        if len(numbers := numbers[history.states[numbers] != DISCARDED]):
            return int(numbers[0])
    return None


def has_baseline_settings(history: TrialColumns, number: int) -> bool:
    return (row := _baseline_cells(history)) is not None and bool((history.cells[number] == row).all())


def _baseline_cells(history: TrialColumns) -> Cells | None:
    if (params := baseline_params(history)) is None:
        return None
    try:
        cells = [
            own.cell(params[name]) if name in params else 0 for name, own in history.space.settings.items()
        ]
    except ValueError:
        # A listed value of it was dropped before any trial had it.
        return None
    return history.space.apply_conditions(np.array([cells])).ravel()
