"""A callback that ends a whole search."""

from typing import Any

import numpy as np

from paretune.arguments import real_number, whole_number
from paretune.history import Goal, History
from paretune.kernels.arrays import Floats, Mask
from paretune.kernels.pareto import is_nondominated
from paretune.results.front import finite_ends, within_limits

# Past this many contenders at once, as in a large batch, they are not compared with each other.
MAX_ONE_BY_ONE = 500


class Plateau:
    """Ends `optimize` when the front has not improved for `patience` trials: `callbacks=Plateau(50)`.

    Trials from before a resume count. While no trial is complete and within the limits, the search goes on.

    Args:
        patience: How many trials in a row may end without an improvement.
        tolerance: An improvement beats each earlier one, in some objective, by more than this share of the
            front's extent there; of the value itself where the front has no extent, as with one objective.
    """

    def __init__(self, patience: int = 50, *, tolerance: float = 1e-3) -> None:
        self.patience = whole_number(patience, "patience", 1)
        self.tolerance = real_number(tolerance, "tolerance", 0)
        self._history: History | None = None

    def __call__(self, study: Any, finished: object = None) -> bool:
        history: History = study._history
        goal: Goal = study._goal
        if history is not self._history:
            self._history, self._position, self._improved_at = history, 0, 0
            # A column per improvement so far, and how far another must beat it in some objective.
            self._front: Floats = np.empty((len(goal.objectives), 0))
            self._margins: Floats = np.zeros((len(goal.objectives), 1))
        start, end = self._position, history.finished
        rows = within_limits(goal, history.metrics, history.completed_between(start, end))
        losses = goal.losses(history.metrics, rows)
        if len(rows) > 1:
            is_contender = is_nondominated(losses)
            rows, losses = rows[is_contender], losses[is_contender]
        is_many = len(rows) > MAX_ONE_BY_ONE
        improves = self._add_all(losses) if is_many else [self._add(point[:, None]) for point in losses]
        if any(improves):
            self._improved_at = start + int((history.order[start:end] == rows[improves][-1]).argmax()) + 1
        self._position = end
        return self._front.size > 0 and end - self._improved_at >= self.patience

    def _add(self, point: Floats) -> bool:
        """Add a point to the front if it clears the tolerance. Smaller gains thus add up until one does."""
        front = self._front
        if (front <= point + self._margins).all(axis=0).any():
            return False
        self._keep(np.hstack([front.compress((front < point).any(axis=0), axis=1), point]))
        return True

    def _add_all(self, losses: Floats) -> Mask:
        """Like `_add` for rows of which none dominates another."""
        known = self._front.T
        # Moved apart by one float, a point that only matches an earlier one is dominated by it.
        apart = np.nextafter(known, -np.inf), np.nextafter(losses + self._margins.T, np.inf)
        improves = is_nondominated(np.concatenate(apart))[len(known) :]
        joined = np.concatenate([known, losses[improves]])
        self._keep(np.ascontiguousarray(joined[is_nondominated(joined)].T))
        return improves

    def _keep(self, front: Floats) -> None:
        low, high = finite_ends(front.T)
        # Halves cannot overflow.
        scale = np.where(high > low, high / 2 - low / 2, np.where(high == low, np.abs(low) / 2, 0.0))
        self._front, self._margins = front, 2 * self.tolerance * scale[:, None]

    def __repr__(self) -> str:
        return f"Plateau({self.patience}, tolerance={self.tolerance})"
