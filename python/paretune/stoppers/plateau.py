"""A callback that ends a whole search."""

from typing import Any

import numpy as np

from paretune.arguments import real_number, whole_number
from paretune.history import COMPLETE, Goal, History
from paretune.kernels.arrays import Floats
from paretune.kernels.pareto import is_nondominated
from paretune.results.front import within_limits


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
            self._front: Floats = np.empty((0, len(goal.objectives)))
        ended = history.order[self._position : history.finished]
        rows = within_limits(goal, history.metrics, ended[history.states[ended] == COMPLETE])
        losses = goal.losses(history.metrics, rows)
        latest = None
        for index in np.flatnonzero(is_nondominated(losses)):
            if self._improves(losses[index]):
                latest = rows[index]
        if latest is not None:
            self._improved_at = self._position + int(np.flatnonzero(ended == latest)[0]) + 1
        self._position += len(ended)
        return len(self._front) > 0 and self._position - self._improved_at >= self.patience

    def _improves(self, losses: Floats) -> bool:
        """Add a point to the front if it clears the tolerance. Smaller gains thus add up until one does."""
        front = self._front
        if len(front) and (front <= losses + self._margins).all(axis=1).any():
            return False
        self._front = front = np.vstack([front[~(losses <= front).all(axis=1)], losses])
        is_finite = np.isfinite(front)
        low = front.min(axis=0, where=is_finite, initial=np.inf)
        high = front.max(axis=0, where=is_finite, initial=-np.inf)
        # Halves cannot overflow.
        scale = np.where(high > low, high / 2 - low / 2, np.where(high == low, np.abs(low) / 2, 0.0))
        self._margins: Floats = 2 * self.tolerance * scale
        return True

    def __repr__(self) -> str:
        return f"Plateau({self.patience}, tolerance={self.tolerance})"
