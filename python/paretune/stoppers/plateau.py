"""A callback that ends a whole search."""

import numpy as np

from paretune.arguments import real_number, whole_number
from paretune.history import Cursor, TrialColumns
from paretune.history.cursor import Changes
from paretune.kernels.arrays import Floats, Mask
from paretune.kernels.pareto import is_nondominated
from paretune.results.front import finite_ends, within_limits
from paretune.results.view import StudyView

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
        self._history: TrialColumns | None = None

    def __call__(self, study: StudyView, finished: object = None) -> bool:
        history = study.columns
        if history is not self._history:
            self._history, self._cursor = history, Cursor(history)
        with self._cursor as changes, np.errstate(all="ignore"):
            if changes.is_reset:
                objectives = len(history.goal.objectives)
                # A column per improvement so far, and how far another must beat it in some objective.
                self._front: Floats = np.empty((objectives, 0))
                self._margins: Floats = np.zeros((objectives, 1))
                self._stalled = 0
            self._count_stalled(history, changes)
        return self._front.size > 0 and self._stalled >= self.patience

    def _count_stalled(self, history: TrialColumns, changes: Changes) -> None:
        rows = within_limits(history.goal, history.metrics, history.with_result(changes.with_outcome()))
        losses = history.goal.losses(history.metrics, rows)
        if len(rows) > 1:
            is_contender = is_nondominated(losses)
            rows, losses = rows[is_contender], losses[is_contender]
        is_many = len(rows) > MAX_ONE_BY_ONE
        improves = self._add_all(losses) if is_many else [self._add(point[:, None]) for point in losses]
        if any(improves):
            position = int((changes.with_outcome() == rows[improves][-1]).argmax())
            self._stalled = max(len(changes.ended) - position - 1, 0)
        else:
            self._stalled += len(changes.ended)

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
