"""Finished trials as samplers see them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paretune.history import FAILED, STOPPED, Goal, History
from paretune.kernels.arrays import Floats, Indices, Mask

# How many of the latest complete curves say what a stopped trial would have gained.
GUIDE_CURVES = 9


@dataclass(frozen=True)
class Results:
    """A row per finished trial that lies within the space, in the order in which they finished."""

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
    #: Stopped early, so that the losses are those of an unfinished run.
    stopped: Mask
    #: How many steps each reported.
    steps: Indices
    #: What was proposed with each trial; a NaN row if the sampler did not propose exactly that trial.
    #: None if that holds for every row, and in `Problem.results()`.
    genes: Floats | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | Indices | Mask) -> "Results":
        return Results(**{name: column[rows] for name, column in self._columns().items()})

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {name: column for name, column in vars(self).items() if column is not None}


def results_of(history: History, goal: Goal, numbers: Indices) -> Results:
    """Return the results of those finished trials that lie within the space."""
    if history.may_stray:
        numbers = numbers[history.space.contains(history.cells.take(numbers, axis=0))]
    states = history.states[numbers]
    losses, violations = goal.losses(history.metrics, numbers), goal.violations(history.metrics, numbers)
    failed = states == FAILED
    stopped = states == STOPPED
    if history.curves:
        # A stopped trial may not have come far enough to measure every objective.
        failed |= np.isnan(losses).any(axis=1)
        steps = np.array([len(history.curves.get(number, ())) for number in numbers.tolist()], dtype=np.int64)
    else:
        steps = np.zeros(len(numbers), dtype=np.int64)
    losses[failed], violations[failed] = np.nan, np.inf
    unit = history.space.encode(history.cells.take(numbers, axis=0))
    excesses = goal.excesses(history.metrics, numbers)
    return Results(numbers, unit, losses, excesses, violations, failed, stopped, steps)


def projected_losses(history: History, goal: Goal, results: Results) -> Floats:
    """Return the losses with which the trials would have ended, so that all compare whatever their length."""
    if not results.stopped.any():
        return results.losses
    losses = results.losses.copy()
    has_curve = (results.steps > 0) & ~results.stopped & ~results.failed
    guides = results[np.flatnonzero(has_curve)[-GUIDE_CURVES:]]
    curves = [history.curves[number] for number in guides.numbers.tolist()]
    for step in np.unique(results.steps[results.stopped]).tolist() if curves else ():
        rows = [curve[min(step, len(curve)) - 1] for curve in curves]
        at_step = np.array([[row.get(name, np.nan) for name in goal.objectives] for row in rows], dtype=float)
        with np.errstate(invalid="ignore", over="ignore"):
            gains = guides.losses - at_step * goal.signs
            losses[results.stopped & (results.steps == step)] += np.median(
                np.where(np.isfinite(gains), gains, 0), axis=0
            )
    return losses


class GrowingResults:
    """Results that are appended to in amortised constant time a row."""

    def __init__(self, first: Results) -> None:
        self._buffer, self._count = replace(first, genes=None), len(first)

    def append(self, new: Results) -> None:
        end = self._count + len(new)
        if end > len(self._buffer):
            columns = self.view()._columns().items()
            self._buffer = Results(
                **{name: np.empty((2 * end, *old.shape[1:]), old.dtype) for name, old in columns}
            )
            for name, old in columns:
                getattr(self._buffer, name)[: self._count] = old
        for name, column in self._buffer._columns().items():
            column[self._count : end] = getattr(new, name)
        self._count = end

    def view(self) -> Results:
        return self._buffer[: self._count]
