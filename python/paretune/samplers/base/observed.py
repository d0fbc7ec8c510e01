"""Finished trials as samplers see them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paretune.history import COMPLETE, FAILED, Goal, TrialColumns
from paretune.kernels.arrays import Floats, Indices, Mask


@dataclass(frozen=True)
class Results:
    """A row per finished or paused trial within the space, in the order in which they first got so far."""

    numbers: Indices
    #: (n, d) codes in [0, 1]; NaN where a setting is inactive.
    unit: Floats
    #: (n, m) objectives to minimise. They may be infinite, and are all NaN where `failed`.
    losses: Floats
    #: (n, limits) how far each limit is passed, as a share of it; 0 or less means within.
    excesses: Floats
    #: The sum of the positive excesses; infinite where `failed`.
    violations: Floats
    failed: Mask
    #: Stopped early or paused, so that the losses are those of an unfinished run.
    stopped: Mask
    #: The step of each trial's last report; 0 if it made none.
    steps: Floats
    #: What was proposed with each trial; a NaN row if the sampler did not propose exactly that trial.
    #: None if that holds for every row, and in `Problem.results()`.
    genes: Floats | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | Indices | Mask) -> "Results":
        return Results(**{name: column[rows] for name, column in self.columns().items()})

    def columns(self) -> dict[str, NDArray[Any]]:
        return {name: column for name, column in vars(self).items() if column is not None}


def results_of(history: TrialColumns, goal: Goal, numbers: Indices) -> Results:
    """Return the results of those finished trials that lie within the space."""
    if history.may_be_outside:
        numbers = numbers[history.space.contains(history.cells.take(numbers, axis=0))]
    states = history.states[numbers]
    losses, violations = goal.losses(history.metrics, numbers), goal.violations(history.metrics, numbers)
    failed = states == FAILED
    stopped = ~failed & (states != COMPLETE)
    if history.curves:
        # A stopped trial may not have come far enough to measure every objective.
        failed |= np.isnan(losses).any(axis=1)
        steps = np.array([history.curves.last_step(number) for number in numbers.tolist()])
    else:
        steps = np.zeros(len(numbers))
    losses[failed], violations[failed] = np.nan, np.inf
    unit = history.space.encode(history.cells.take(numbers, axis=0))
    excesses = goal.excesses(history.metrics, numbers)
    return Results(numbers, unit, losses, excesses, violations, failed, stopped, steps)


class GrowingResults:
    """Results that are appended to in amortised constant time a row."""

    def __init__(self, first: Results) -> None:
        self._buffer, self._count = replace(first, genes=None), len(first)

    def append(self, new: Results) -> None:
        end = self._count + len(new)
        if end > len(self._buffer):
            columns = self.view().columns().items()
            self._buffer = Results(
                **{name: np.empty((2 * end, *old.shape[1:]), old.dtype) for name, old in columns}
            )
            for name, old in columns:
                getattr(self._buffer, name)[: self._count] = old
        for name, column in self._buffer.columns().items():
            column[self._count : end] = getattr(new, name)
        self._count = end

    def update(self, later: Results) -> None:
        """Overwrite the rows of trials that have gone on after a pause."""
        rows = np.flatnonzero(np.isin(self.view().numbers, later.numbers))
        rows = rows[np.argsort(self._buffer.numbers[rows])]
        later = later[np.flatnonzero(np.isin(later.numbers, self._buffer.numbers[rows]))]
        for name, column in self._buffer.columns().items():
            column[rows] = getattr(later, name)[np.argsort(later.numbers)]

    def view(self) -> Results:
        return self._buffer[: self._count]
