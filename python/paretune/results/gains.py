"""What a study has gained over its baseline, in words."""

import math
from collections.abc import Collection

import numpy as np

from paretune.history import Goal
from paretune.history.goal import MetricColumns
from paretune.kernels.arrays import Indices
from paretune.results.front import within_limits

MAX_OBJECTIVES = 10
# A maximised metric that grows by less than this factor, as an accuracy does, is given as a difference.
MIN_FACTOR = 1.5


def gains_over(
    baseline: int,
    goal: Goal,
    metrics: MetricColumns,
    front: Indices,
    noun: str = "trial",
    finalists: Collection[int] = (),
) -> list[str]:
    """Return a line for each objective that some trial gains in without losing in another."""
    losses = goal.losses(metrics, front)
    own = goal.losses(metrics, np.array([baseline]))[0]
    rivals = np.flatnonzero((losses <= own).all(axis=1))
    lines = []
    for index, name in enumerate(goal.objectives[:MAX_OBJECTIVES] if len(rivals) else ()):
        best = rivals[losses[rivals, index].argmin()]
        if losses[best, index] < own[index]:
            others = [other for other in goal.objectives if other != name]
            kept = " and ".join(others) if len(others) < 4 else "results otherwise"
            joint, change = _change(name, metrics[name].item(front[best]), metrics[name].item(baseline))
            same = f"the same {kept} or better, {joint} " if others else ""
            basis = " (not rerun)" if finalists and front[best] not in finalists else ""
            lines.append(f"{noun} {front[best]} has {same}{change}{basis}")
    if not lines and not len(within_limits(goal, metrics, np.array([baseline]))):
        lines = [f"none; it breaks a limit, and no {noun} within the limits is better in every objective"]
    elif not lines:
        how = " in one objective and as good in the rest" if len(own) > 1 else ""
        lines = [f"none; no {noun} is better{how}"]
    return [f"Gain over the baseline: {line}" for line in lines]


def _change(name: str, value: float, before: float) -> tuple[str, str]:
    factor = value / before if 0 < value < math.inf and 0 < before < math.inf else 1.0
    if factor < 1 or factor >= MIN_FACTOR:
        # So many digits that 0.997 is not rounded to 1.
        digits = 2 if abs(factor - 1) > 0.05 else 1 - math.floor(math.log10(1 - factor))
        return "at", f"{float(f'{factor:.{digits}g}'):.12g} times the {name}"
    return "with", f"{name} {'higher' if value > before else 'lower'} by {abs(value - before):.3g}"
