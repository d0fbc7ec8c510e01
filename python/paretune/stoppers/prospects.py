"""What unfinished runs may add to the front, by their forecasts."""

from functools import cache

import numpy as np

from paretune.history import Goal
from paretune.kernels.arrays import Floats, Indices
from paretune.kernels.pareto import crowding_distance, is_nondominated
from paretune.results.front import within_limits
from paretune.surrogates.learning_curves.forecast import Forecast
from paretune.surrogates.learning_curves.forecaster import Forecaster

# The hypervolume is summed along so many rays from the reference point, in shells that begin at the front.
RAYS = 32
SHELLS = np.append(0, np.geomspace(0.002, 1, 10))
# The reference point covers the front, but at most so many times the way from the best run to the median:
# a tiny model that has learned nothing is on the front too. It lies a margin beyond that.
REACH = 3.0
MARGIN = 0.1
MAX_FRONT = 64


def prospects_of(
    forecaster: Forecaster, goal: Goal, objectives: list[str], numbers: Indices, ahead: Indices
) -> tuple[Floats, Floats]:
    """Judge runs against the front of the complete runs, and of the forecasts of those that are `ahead`.

    Returns each one's chance to end on that front and within the limits, and the hypervolume that it is
    expected to add there, in no particular unit. With one objective, that is the expected improvement.
    """
    runs = np.concatenate([numbers, ahead])
    signs = {name: goal.signs.item(goal.objectives.index(name)) for name in objectives}
    forecasts = [forecaster.forecast(name, sign, runs) for name, sign in signs.items()]
    medians = np.column_stack([forecast.medians for forecast in forecasts])

    is_feasible = np.asarray(np.isfinite(medians).all(axis=1))
    feasibility = np.ones(len(runs))
    ceilings = np.full(len(signs), np.inf)
    for metric, sign, bound in goal.limits:
        if signs.get(metric) == sign:
            # A limit on an objective is no event of its own: it cuts off the values that count.
            ceilings[objectives.index(metric)] = sign * bound
            continue
        forecast = forecaster.forecast(metric, sign, runs)
        is_feasible &= ~(forecast.medians > sign * bound)
        chances = forecast.chance_below(np.array([sign * bound]), or_equal=True)[:, 0]
        feasibility *= np.where(np.isnan(forecast.medians), 1, chances)
    is_feasible &= (medians <= ceilings).all(axis=1)

    finished = _complete_front(forecaster, goal, signs)
    front = _front(np.concatenate([finished, medians[len(numbers) :][is_feasible[len(numbers) :]]]))
    within = _chances_below(forecasts, ceilings[None], or_equal=True)
    # A point dominates a run that is below it in no objective.
    beaten = (
        (within - _chances_below(forecasts, np.minimum(front, ceilings))).prod(axis=0).max(axis=1, initial=0)
    )
    usual = medians[is_feasible if is_feasible.any() else np.isfinite(medians).all(axis=1)]
    points, volumes = _open_points(front, usual, np.array([forecast.warp.scale for forecast in forecasts]))
    gains = np.minimum(_chances_below(forecasts, points), within).prod(axis=0) @ volumes
    chances = within.prod(axis=0)[:, 0] - beaten
    return (feasibility * chances)[: len(numbers)], (feasibility * gains)[: len(numbers)]


def _complete_front(forecaster: Forecaster, goal: Goal, signs: dict[str, float]) -> Floats:
    """Return the losses of the complete trials that are within the limits and on the front."""

    def losses_of(numbers: Indices) -> Floats:
        return np.column_stack([forecaster.ends(name, sign, numbers) for name, sign in signs.items()])

    def front_of(numbers: Indices) -> Indices:
        numbers = within_limits(goal, forecaster.history.metrics, numbers)
        losses = losses_of(numbers)
        is_finite = np.isfinite(losses).all(axis=1)
        return np.asarray(numbers[is_finite][is_nondominated(losses[is_finite])])

    return losses_of(forecaster.shortlist(("front", *signs), front_of))


def _chances_below(forecasts: list[Forecast], points: Floats, *, or_equal: bool = False) -> Floats:
    """Return (objectives, runs, points)."""
    pairs = zip(forecasts, points.T, strict=True)
    return np.array([forecast.chance_below(bounds, or_equal=or_equal) for forecast, bounds in pairs])


def _open_points(front: Floats, usual: Floats, least_spans: Floats) -> tuple[Floats, Floats]:
    """Return points that the front does not dominate, and the volume that each stands for."""
    known = np.concatenate([front, usual])
    if not len(known):
        return known, np.empty(0)
    ideal = known.min(axis=0)
    span = np.sort(known, axis=0)[len(known) // 2] - ideal
    span = np.clip(front.max(axis=0, initial=-np.inf) - ideal, span, REACH * span)
    span = (1 + MARGIN) * np.maximum(span, least_spans)
    reference, rays = ideal + span, _rays(len(span))
    starts = (((reference - front) / span)[:, None] / rays).min(axis=2).max(axis=0, initial=0)
    edges = starts[:, None] + SHELLS
    middles = (edges[:, 1:] + edges[:, :-1]) / 2
    points = reference - span * middles[..., None] * rays[:, None]
    return points.reshape(-1, len(span)), np.diff(edges ** len(span)).ravel()


def _front(losses: Floats) -> Floats:
    losses = losses[np.isfinite(losses).all(axis=1)]
    front = losses[is_nondominated(losses)]
    if len(front) > MAX_FRONT:
        front = front[np.argsort(-crowding_distance(front), kind="stable")[:MAX_FRONT]]
    return front


@cache
def _rays(objectives: int) -> Floats:
    """Return directions of length 1, spread over the positive orthant."""
    if objectives == 1:
        return np.ones((1, 1))
    if objectives == 2:
        angles = (np.arange(RAYS) + 0.5) / RAYS * np.pi / 2
        return np.column_stack([np.cos(angles), np.sin(angles)])
    rays = np.abs(np.random.default_rng(0).standard_normal((RAYS, objectives))) + 0.01
    return np.asarray(rays / np.linalg.norm(rays, axis=1, keepdims=True))
