"""The reference point of a study's hypervolume."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from paretune.history import Goal
from paretune.kernels.arrays import Floats, as_floats

Reference: TypeAlias = Mapping[str, float] | Sequence[float] | Floats | float | None

MARGIN = 0.1


def default_reference(losses: Floats) -> Floats:
    """Return the worst finite losses plus a tenth of their span, so that the front's ends count too."""
    reference = np.ones(losses.shape[1])
    for index, column in enumerate(losses.T):
        if len(finite := column[np.isfinite(column)]):
            worst = finite.max()
            margin = MARGIN * worst - MARGIN * finite.min() or MARGIN * abs(worst) or 1.0
            reference[index] = max(worst + margin, np.nextafter(worst, np.inf))
    return reference


def reference_losses(goal: Goal, reference: Reference, losses: Floats) -> Floats:
    """Return a reference in the metrics' own units as losses; without one, the default for `losses`."""
    if reference is None:
        return default_reference(losses)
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
        and not _has_volume(losses, goal.signs * point)
        and _has_volume(losses, goal.signs * swapped)
    ):
        raise ValueError(f"no trial beats a reference in the order {goal.objectives}; give it as a dict")
    return goal.signs * point


def _has_volume(losses: Floats, reference: Floats) -> bool:
    return bool((losses < reference).all(axis=1).any())
