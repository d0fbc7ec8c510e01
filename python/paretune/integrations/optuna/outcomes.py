"""What became of an Optuna trial, in a study's terms."""

import math
from collections.abc import Iterable, Sequence

from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from paretune.history import COMPLETE, FAILED, STOPPED, Goal


def goal_of(names: Sequence[str], directions: Sequence[StudyDirection], constraints: Iterable[str]) -> Goal:
    maximized = [name for name, way in zip(names, directions, strict=True) if way == StudyDirection.MAXIMIZE]
    minimized = [name for name in names if name not in maximized]
    return Goal(minimized, maximized, {f"constraint_{key}": 0 for key in constraints})


def default_names(count: int) -> list[str]:
    """Name objectives as Optuna's data frames do."""
    return ["value"] if count == 1 else [f"values_{index}" for index in range(count)]


def curve_of(trial: FrozenTrial) -> list[float]:
    return [float(value) for _, value in sorted(trial.intermediate_values.items())]


def constraints_of(trial: FrozenTrial) -> dict[str, float]:
    """Optuna 4 has no named constraints: it stores the list that a sampler's `constraints_func` gave."""
    if hasattr(trial, "constraints"):
        return trial.constraints
    return {str(index): value for index, value in enumerate(trial.system_attrs.get("constraints") or ())}


def outcome_of(trial: FrozenTrial, names: Sequence[str], goal: Goal) -> tuple[int, dict[str, float]]:
    """Return a finished trial's state and metrics. One that was pruned before it reported has failed."""
    is_complete = trial.state == TrialState.COMPLETE
    values = trial.values if is_complete else curve_of(trial)[-1:] if trial.state == TrialState.PRUNED else []
    if len(values) != len(names) or any(map(math.isnan, values)):
        return FAILED, {}
    # To Optuna, a trial meets a constraint that it did not set.
    metrics = dict.fromkeys(goal.at_most, 0.0)
    metrics |= {f"constraint_{key}": float(value) for key, value in constraints_of(trial).items()}
    return COMPLETE if is_complete else STOPPED, metrics | dict(zip(names, map(float, values), strict=True))
