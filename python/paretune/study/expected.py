"""The front of a noisy study, by a model's means."""

import numpy as np

from paretune.history import Goal, TrialColumns
from paretune.results.front import front_of
from paretune.results.table import table_of
from paretune.space import Column
from paretune.surrogates.denoise import denoised


def expected_front(history: TrialColumns, goal: Goal) -> dict[str, Column]:
    """Return the table of the settings whose expected metrics are within the limits and non-dominated."""
    space = history.space
    numbers = history.with_result()
    numbers = numbers[space.contains(history.cells[numbers])]
    cells = history.cells[numbers]
    expected = {}
    for name in goal.required:
        sign = goal.sign_of(name)
        values = history.metrics[name][numbers] if len(numbers) else np.empty(0)
        expected[name] = sign * denoised(space, space.encode(cells), sign * values)
    rows = front_of(goal, expected, np.unique(cells, axis=0, return_index=True)[1])
    table = table_of(history, goal, numbers[rows], False)
    return table | {f"expected_{name}": column[rows] for name, column in expected.items()}
