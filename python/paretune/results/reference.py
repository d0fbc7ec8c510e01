"""The reference point of a study's hypervolume."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from paretune.history import Cursor, Goal, TrialColumns
from paretune.kernels.arrays import Floats, as_floats
from paretune.results.front import finite_ends, within_limits

Reference: TypeAlias = Mapping[str, float] | Sequence[float] | Floats | float

MARGIN = 0.1


def default_reference(losses: Floats) -> Floats:
    """Return the worst finite losses plus a tenth of their span, so that the front's ends count too."""
    reference = np.ones(losses.shape[1])
    for index, (least, worst) in enumerate(finite_ends(losses).T):
        if least <= worst:
            margin = MARGIN * worst - MARGIN * least or MARGIN * abs(worst) or 1.0
            reference[index] = max(worst + margin, np.nextafter(worst, np.inf))
    return reference


class ReferenceTracker:
    """A history's default reference, brought up to date from the trials that finished since it was read."""

    def __init__(self, history: TrialColumns) -> None:
        self._history = history
        self._cursor = Cursor(history)

    def losses(self) -> Floats:
        history, goal = self._history, self._history.goal
        with self._cursor as changes:
            if changes.is_reset:
                # The least and the greatest finite loss of the complete trials within the limits.
                self._ends = np.empty((0, len(goal.objectives)))
            rows = within_limits(goal, history.metrics, history.with_result(changes.with_outcome()))
            self._ends = finite_ends(np.concatenate([self._ends, goal.losses(history.metrics, rows)]))
        return default_reference(self._ends)

    def point(self) -> dict[str, float]:
        """Return it in the metrics' own units."""
        goal = self._history.goal
        return dict(zip(goal.objectives, (self.losses() * goal.signs).tolist(), strict=True))


def reference_losses(goal: Goal, reference: Reference, front: Floats) -> Floats:
    """Return a user's reference, in the metrics' own units, as losses."""
    is_named = isinstance(reference, Mapping)
    if isinstance(reference, Mapping):
        if reference.keys() != set(goal.objectives):
            raise ValueError(f"reference must have the keys {goal.objectives}, not {list(reference)}")
        reference = [reference[name] for name in goal.objectives]
    point = as_floats(reference, "reference").reshape(-1)
    if len(point) != len(goal.objectives):
        raise ValueError(f"reference must have a value for each of {goal.objectives}, not {len(point)}")
    # A list that makes sense only with the maximised objectives first must not give a silent 0.
    swapped = np.roll(point, -len(goal.maximize))
    is_ambiguous = goal.minimize and goal.maximize and not is_named
    if (
        is_ambiguous
        and not _has_volume(front, goal.signs * point)
        and _has_volume(front, goal.signs * swapped)
    ):
        raise ValueError(f"no trial beats a reference in the order {goal.objectives}; give it as a dict")
    return goal.signs * point


def _has_volume(losses: Floats, reference: Floats) -> bool:
    return bool((losses < reference).all(axis=1).any())
