"""Published measures of a search: Zhang and Duh's six, and ADRS."""

import numpy as np
from numpy.typing import ArrayLike

from paretune.arguments import real_number, whole_number
from paretune.errors import TooLargeError
from paretune.kernels.arrays import Floats, Indices, Maximize, as_points
from paretune.kernels.pareto import is_nondominated

MAX_ADRS_PAIRS = 10**10


def lookup_metrics(
    order: ArrayLike,
    results: ArrayLike,
    *,
    maximize: Maximize = False,
    tolerance: float = 0.5,
    budget: int = 20,
    pareto_budget: int = 50,
    initial: int = 3,
) -> dict[str, float]:
    """Score an order of a table's rows as Zhang and Duh do (TACL 8, 2020).

    Positions count from 1 and are raised to `initial`. One that `order` does not reach is NaN.

    | Key | Meaning |
    |---|---|
    | ftb | position of the best row; of tied rows, the one with the lowest index |
    | ftc | first position within `tolerance` of the best |
    | fb | gap between the best and the best of the first `budget` positions |
    | fto, fta | position of the first and of the last Pareto row |
    | fbp | Pareto rows among the first `pareto_budget` positions |

    Args:
        order: Row numbers, in the order in which a search looked them up.
        results: A row per row of the table, with the main objective first and NaN for a failed run.
        maximize: Whether the objectives are maximised: one bool, or one for each.
        tolerance: How near the best counts as close, in the main objective's units.
        budget: The number of look-ups after which `fb` is taken.
        pareto_budget: The number of look-ups after which `fbp` is taken.
        initial: How many look-ups were random.
    """
    losses = as_points(results, maximize)
    tolerance, initial = real_number(tolerance, "tolerance", 0), whole_number(initial, "initial", 0)
    rows = _checked_order(order, len(losses))
    has_result = ~np.isnan(losses).any(axis=1)
    if not has_result.any():
        raise ValueError("results has no row without NaN")
    main = np.where(has_result, losses[:, 0], np.inf)
    is_pareto = np.zeros(len(losses), dtype=bool)
    is_pareto[has_result] = is_nondominated(losses[has_result])
    positions = np.full(len(losses), np.inf)
    positions[rows] = np.maximum(np.arange(1, len(rows) + 1), initial)
    reached = {
        "ftb": positions[main.argmin()],
        "ftc": positions[main <= main.min() + tolerance].min(),
        "fb": main[rows[: whole_number(budget, "budget", 1)]].min(initial=np.inf) - main.min(),
        "fto": positions[is_pareto].min(),
        "fta": positions[is_pareto].max(),
        "fbp": is_pareto[rows[: whole_number(pareto_budget, "pareto_budget", 1)]].sum(),
    }
    return {name: float(value if np.isfinite(value) else np.nan) for name, value in reached.items()}


def _checked_order(order: ArrayLike, count: int) -> Indices:
    rows = np.asarray(order)
    if rows.ndim != 1 or (len(rows) and rows.dtype.kind not in "iu"):
        raise TypeError("order must be a list of row numbers")
    if len(rows) and not 0 <= rows.min() <= rows.max() < count:
        raise ValueError(f"order must hold row numbers from 0 to {count - 1:,}")
    if len(np.unique(rows)) < len(rows):
        raise ValueError("order must not repeat a row")
    return rows.astype(np.int64)


def adrs(found: ArrayLike, front: ArrayLike, *, maximize: Maximize = False) -> float:
    """Return the average distance from the reference set: how far `found` falls short of the true `front`.

    It is the mean over r in `front` of min over a in `found` of max_j max(0, (a_j − r_j) / |r_j|). That is
    0 when the whole front was found, and infinite for no points or for any shortfall from an r_j of 0.

    Args:
        found: The points that a search has found, a row each.
        front: The points of the true front.
        maximize: Whether the objectives are maximised: one bool, or one for each.

    Examples:
        >>> adrs([[2, 3]], [[1, 4], [2, 2]])
        0.75
    """
    points, targets = as_points(found, maximize), as_points(front, maximize)
    if not len(targets) or not np.isfinite(targets).all():
        raise ValueError("front must have at least one row, and only finite values")
    if not len(points):
        return np.inf
    if points.shape[1] != targets.shape[1]:
        raise ValueError(f"found has {points.shape[1]} columns, but front has {targets.shape[1]}")
    by_objective = np.ascontiguousarray(points[is_nondominated(points)].T)
    if by_objective.size * len(targets) > MAX_ADRS_PAIRS:
        raise TooLargeError(f"adrs compares at most {MAX_ADRS_PAIRS:,} pairs of values; thin the front")
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.mean([_distance(by_objective, target[:, None]) for target in targets]))


def _distance(by_objective: Floats, target: Floats) -> float:
    # fmax counts 0/0, where a target of 0 is met exactly, as no shortfall.
    return float(np.fmax((by_objective - target) / np.abs(target), 0).max(axis=0).min())
