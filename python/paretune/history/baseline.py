"""The trial that has the settings to beat."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from paretune.history.columns import DISCARDED, TrialColumns
from paretune.space import Cells


def baseline_params(history: TrialColumns) -> Mapping[str, Any] | None:
    note = history.latest_notes.get("baseline")
    return None if note is None else history.fills | note["params"]


def baseline_number(history: TrialColumns) -> int | None:
    """Return the first trial with the baseline's settings, if there is a baseline and it has started."""
    if (row := _baseline_cells(history)) is None:
        return None
    numbers = np.flatnonzero(history.cells[: history.count, 0] == row[0])
    numbers = numbers[(history.cells[numbers] == row).all(axis=1) & (history.states[numbers] != DISCARDED)]
    return numbers.item(0) if len(numbers) else None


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
