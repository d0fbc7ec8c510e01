"""The trials that a model learns from, once there are too many for all."""

import numpy as np

from paretune.kernels.arrays import Floats, Indices
from paretune.kernels.pareto import crowding_distance, pareto_rank
from paretune.samplers.base.observed import Results

# The earliest trials outline the whole space, and the latest keep the search from going back. The best
# fill the rest.
EARLIEST_SHARE = 0.125
LATEST_SHARE = 0.25
# Ranking by fronts is kept to about so many rows.
MAX_RANKED = 2000


def working_set(results: Results, rows: Indices, size: int) -> Indices:
    """Return at most `size` of the ascending `rows`, in order."""
    if len(rows) <= size:
        return rows
    first, last = int(EARLIEST_SHARE * size), len(rows) - int(LATEST_SHARE * size)
    middle = rows[first:last]
    best = _best(results.losses[middle], results.violations[middle], size - len(rows) + len(middle))
    return np.concatenate([rows[:first], np.sort(middle[best]), rows[last:]])


def _best(losses: Floats, violations: Floats, count: int) -> Indices:
    """Choose by violation, then by front, then by room on the first front; of equals, the later rows."""
    rows = np.flatnonzero(violations == 0)
    if len(rows) <= count:
        return np.lexsort((-np.arange(len(violations)), violations))[:count]
    if len(rows) > MAX_RANKED:
        rows = rows[_shortlist(losses[rows])]
    ranks, room = pareto_rank(losses[rows]), np.zeros(len(rows))
    room[ranks == 0] = crowding_distance(losses[rows[ranks == 0]])
    return rows[np.lexsort((-rows, -room, ranks))[:count]]


def _shortlist(losses: Floats) -> Indices:
    """Return the rows that are best when one objective, or none, weighs most."""
    sample = np.sort(losses[:: len(losses) // MAX_RANKED].clip(-1e300, 1e300), axis=0)
    spans = sample[len(sample) // 2] - sample[0]
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = losses / np.where(spans > 0, spans, 1.0)
        total, share = scaled.mean(axis=1), MAX_RANKED // (losses.shape[1] + 1) + 1
        tilted = [np.argpartition(total + 4 * column, share)[:share] for column in scaled.T]
    return np.unique(np.concatenate([np.argpartition(total, MAX_RANKED // 2)[: MAX_RANKED // 2], *tilted]))
