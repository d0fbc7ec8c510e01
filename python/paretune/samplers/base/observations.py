"""Which trials a sampler has been shown."""

from collections.abc import Callable

import numpy as np

from paretune.history import RUNNING, Cursor, History
from paretune.history.budget import Budget
from paretune.history.costs import CostTracker
from paretune.kernels.arrays import Indices
from paretune.samplers.base.observed import GrowingResults, Results, results_of
from paretune.samplers.base.projection import with_final_limits
from paretune.surrogates.learning_curves.forecaster import Forecaster


class Observations:
    """Follows a history for one sampler, until the history is amended. The scheduler moves it on."""

    def __init__(
        self,
        history: History,
        budget: Callable[[], Budget],
        position: int = 0,
        max_steps: float | None = None,
    ) -> None:
        self.history = history
        self.budget = budget
        self.spending = CostTracker(history)
        self.forecaster = Forecaster(history, max_steps)
        self._shown = Cursor(history)
        self._shown.seek(position)
        self._kept: GrowingResults | None = None
        self._started = Cursor(history)
        self._running: Indices = np.empty(0, dtype=np.int64)

    @property
    def position(self) -> int:
        return self._shown.ended

    @property
    def is_stale(self) -> bool:
        """Whether what was shown no longer holds."""
        return self._shown.is_stale

    def advance(self, *, is_wanted: bool) -> Results | None:
        """Count the new results as shown, and return them if there are any and they are wanted."""
        with self._shown as changes:
            new = self.results_of(changes.ended) if len(changes.ended) and (is_wanted or self._kept) else None
            if self._kept is not None and new is not None:
                self._kept.append(new)
            if self._kept is not None and changes.updated:
                self._kept.update(self.results_of(np.unique(changes.updated)))
        return new if is_wanted and new is not None and len(new) else None

    def results(self) -> Results:
        if self._kept is None:
            self._kept = GrowingResults(self.results_of(self.history.order[: self.position].copy()))
        return with_final_limits(self.forecaster, self.history.goal, self._kept.view())

    def results_of(self, numbers: Indices) -> Results:
        history = self.history
        if history.excused:
            numbers = numbers[~np.isin(numbers, list(history.excused))]
        return results_of(history, history.goal, numbers)

    def forget(self) -> None:
        self._kept = None

    def pending(self) -> Indices:
        """Return the running trials that have no result yet, not even from a pause."""
        history = self.history
        with self._started as changes:
            earlier = self._running[: 0 if changes.is_reset else None]
            numbers: Indices = np.concatenate(
                [earlier, np.arange(changes.started.start, changes.started.stop)]
            )
            self._running = numbers.compress(history.states[numbers] == RUNNING)
        if not history.interim:
            return self._running
        pending: Indices = self._running[~np.isin(self._running, list(history.interim))]
        return pending
