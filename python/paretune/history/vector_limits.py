"""Many limits as one metric: a limit on a vector holds for each of its entries.

A trial keeps the entries as metrics of their own, `g[0]`, `g[1]` and so on, and its worst entry as `g`.
"""

from typing import Any

import numpy as np

from paretune.history.goal import Goal, MetricColumns
from paretune.kernels.arrays import Floats, Indices
from paretune.values import as_array, as_numbers


def entry_columns(name: str, values: Any, goal: Goal, count: int | None = None) -> dict[str, Floats]:
    """Return the metrics that stand for a limited vector, or none if `values` is something else.

    `values` is one trial's vector or, with `count`, a matrix with a row for each trial of a batch.
    """
    if name in goal.objectives or (name not in goal.at_most and name not in goal.at_least):
        return {}
    try:
        array = as_array(values)
    except (TypeError, ValueError):
        return {}
    rows = array[None] if count is None else array
    if rows.ndim != 2 or len(rows) != (count or 1) or rows.shape[1] < 2:
        return {}
    if (numbers := as_numbers(rows.T.ravel())) is None:
        return {}
    entries = numbers.reshape(rows.shape[1], -1)
    lowest, highest = entries.min(axis=0), entries.max(axis=0)
    if name not in goal.at_least or name not in goal.at_most:
        worst = highest if name in goal.at_most else lowest
    else:
        with np.errstate(invalid="ignore", over="ignore"):
            is_low = goal.at_least[name] - lowest > highest - goal.at_most[name]
        worst = np.where(
            is_low | (lowest < goal.at_least[name]) & (highest <= goal.at_most[name]), lowest, highest
        )
    return {name: worst} | {f"{name}[{index}]": entry for index, entry in enumerate(entries)}


def entry_excesses(goal: Goal, metrics: MetricColumns, rows: Indices, excesses: Floats) -> Floats:
    """Return `excesses`, which has a column per limit, with one for each entry of a vector instead."""
    if not any(f"{limit.metric}[0]" in metrics for limit in goal.limits):
        return excesses
    blocks = []
    for limit, whole in zip(goal.limits, excesses.T, strict=True):
        entries: list[Floats] = []
        while (name := f"{limit.metric}[{len(entries)}]") in metrics:
            entries.append(metrics[name][rows])
        block = limit.excess(np.array(entries)) if entries else whole[None]
        # A trial with a shorter vector, or a single number, is judged by what it has.
        blocks.append(np.where(np.isnan(block), whole, block))
    return np.ascontiguousarray(np.concatenate(blocks).T)
