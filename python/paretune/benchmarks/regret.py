"""Regret against evaluations, and the evaluations that one method saves over another."""

import numpy as np
from numpy.typing import ArrayLike

from paretune.kernels.arrays import Floats, as_floats, as_points
from paretune.kernels.hypervolume import hypervolume, hypervolume_history
from paretune.kernels.pareto import is_nondominated

REGRET_FLOOR = 1e-4
REFERENCE = 1.1


class Regret:
    """How far a search still is from the best reachable losses, on a scale that compares across tasks.

    With one objective, regret is the gap to the optimum over the gap of `typical`. With several, it is the
    missing share of the true front's hypervolume. Its reference lies a tenth beyond both the front's worst
    and `typical`, so that early evaluations count too.

    Args:
        reachable: The losses of the points that can be reached, or at least of the best ones, a row each.
        typical: The losses of an ordinary point, such as the medians.
    """

    def __init__(self, reachable: ArrayLike, typical: ArrayLike) -> None:
        points = as_points(reachable)
        front = points[is_nondominated(points)]
        if not len(front) or not np.isfinite(front).all():
            raise ValueError("regret needs best losses that are finite")
        self._ideal = front.min(axis=0)
        span = np.maximum(front.max(axis=0), as_floats(typical, "typical")) - self._ideal
        self._span = np.where(span > 0, span, 1.0)
        self._reference = np.full(len(span), REFERENCE)
        self._volume = hypervolume((front - self._ideal) / self._span, self._reference)

    def curve(self, losses: ArrayLike) -> Floats:
        """Return the regret after each evaluation.

        Args:
            losses: A row per evaluation, in order. A row with NaN finds nothing.
        """
        scaled = (as_points(losses) - self._ideal) / self._span
        scaled[np.isnan(scaled)] = np.inf
        if len(self._span) == 1:
            regrets = np.minimum.accumulate(scaled[:, 0])
            regrets[np.isinf(regrets)] = regrets.max(where=np.isfinite(regrets), initial=1.0)
        else:
            regrets = 1 - hypervolume_history(scaled, self._reference) / self._volume
        return np.maximum(regrets, 0)


def mean_curve(curves: ArrayLike) -> Floats:
    """Return the geometric mean of regret + 1e-4 over runs.

    Args:
        curves: A row per run, with its regret after each evaluation.
    """
    return np.asarray(np.exp(np.log(as_floats(curves, "curves") + REGRET_FLOOR).mean(axis=0)))


def times_fewer(curve: ArrayLike, rival: ArrayLike) -> float:
    """Return the rival's evaluations over this curve's, to the best regret that both reach.

    Args:
        curve: One method's regret after each evaluation.
        rival: The same for the method to compare it with.
    """
    own, other = as_floats(curve, "curve"), as_floats(rival, "rival")
    # Equal regrets that were summed in another order must count as equal.
    level = max(own.min(), other.min()) * (1 + 1e-9)
    return (int(np.argmax(other <= level)) + 1) / (int(np.argmax(own <= level)) + 1)
