"""What a study wants: objectives, limits on metrics, and what counts as cost."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from paretune.kernels.arrays import Floats, Indices, Mask

Names: TypeAlias = str | Iterable[str] | None
Limits: TypeAlias = Mapping[str, float] | None
MetricColumns: TypeAlias = Mapping[str, Floats]


class Limit(NamedTuple):
    """`sign * metric <= sign * bound`: the sign is 1 for `at_most` and -1 for `at_least`."""

    metric: str
    sign: float
    bound: float

    def excess(self, values: Floats) -> Floats:
        """Return how far values pass the bound, as a share of it; 0 or less means within."""
        scale = abs(self.bound) if 0 < abs(self.bound) < np.inf else 1.0
        with np.errstate(invalid="ignore", over="ignore"):
            return np.where(values == self.bound, 0.0, self.sign * (values - self.bound) / scale)

    def holds(self, values: Floats) -> Mask:
        """Tell which values are within it. NaN is not."""
        return values <= self.bound if self.sign > 0 else values >= self.bound

    def __str__(self) -> str:
        return f"{self.metric} {'<=' if self.sign > 0 else '>='} {self.bound:g}"


class Goal:
    """The objectives, minimised ones first, and the limits. Signs are flipped here and nowhere else."""

    def __init__(
        self,
        minimize: Names = None,
        maximize: Names = None,
        at_most: Limits = None,
        at_least: Limits = None,
        cost: str | None = None,
        keep_stopped: bool = False,
    ) -> None:
        self.minimize = _names(minimize, "minimize")
        self.maximize = _names(maximize, "maximize")
        self.at_most = _limits(at_most, "at_most")
        self.at_least = _limits(at_least, "at_least")
        self.objectives = self.minimize + self.maximize
        if not self.objectives:
            raise ValueError("name at least one objective, as in minimize='loss' or maximize='accuracy'")
        for name in self.objectives:
            if self.objectives.count(name) > 1:
                raise ValueError(f"the objective {name!r} is named twice in minimize and maximize")
        for name in self.at_most.keys() & self.at_least.keys():
            if self.at_least[name] > self.at_most[name]:
                raise ValueError(f"nothing can meet the limits on {name!r}: at_least is above at_most")
        self.signs: Floats = np.array([1.0] * len(self.minimize) + [-1.0] * len(self.maximize))
        self.limits = [Limit(name, 1.0, bound) for name, bound in self.at_most.items()]
        self.limits += [Limit(name, -1.0, bound) for name, bound in self.at_least.items()]
        #: The objectives that no formula gives. If there is just one, a bare number stands for it.
        self.measured = self.objectives
        #: The metrics that every trial must return.
        self.required = tuple(dict.fromkeys([*self.objectives, *self.at_most, *self.at_least]))
        #: The metric that holds a trial's cost so far; None if the cost is its seconds.
        self.cost = metric_name(cost, "cost")
        #: The metrics that every complete trial has.
        self.recorded = self.required if cost is None else tuple(dict.fromkeys([*self.required, cost]))
        #: Whether a stopped trial is a result too, with the metrics that it had then.
        self.keep_stopped = keep_stopped

    def arguments(self) -> dict[str, Any]:
        """Return the objectives and limits, as the arguments that gave them."""
        return {name: getattr(self, name) for name in ("minimize", "maximize", "at_most", "at_least")}

    def tightened(self, at_most: Limits, at_least: Limits) -> "Goal":
        """Return the goal with further limits; of two on one metric, the stricter holds."""
        upper, lower = dict(self.at_most), dict(self.at_least)
        for merged, added, stricter in (
            (upper, _limits(at_most, "at_most"), min),
            (lower, _limits(at_least, "at_least"), max),
        ):
            merged.update({name: stricter(bound, merged.get(name, bound)) for name, bound in added.items()})
        return self._replace(at_most=upper, at_least=lower)

    def extended(self, minimize: Names, maximize: Names) -> "Goal":
        """Return the goal with further objectives."""
        added = Goal(minimize, maximize)
        goal = self._replace(minimize=self.minimize + added.minimize, maximize=self.maximize + added.maximize)
        goal.measured = self.measured + added.objectives
        return goal

    def _replace(self, **changes: Any) -> "Goal":
        return Goal(**self.arguments() | changes, cost=self.cost, keep_stopped=self.keep_stopped)

    def sign_of(self, metric: str) -> float:
        """Return 1 if less of an objective or a limited metric is better, and -1 if more is."""
        is_less_better = metric in self.minimize or (metric in self.at_most and metric not in self.maximize)
        return 1.0 if is_less_better else -1.0

    def losses(self, metrics: MetricColumns, rows: Indices) -> Floats:
        """Return the rows' objectives as (n, m), all to be minimised; NaN where one is absent."""
        losses = np.empty((len(rows), len(self.objectives)))
        for index, name in enumerate(self.objectives):
            losses[:, index] = metrics[name][rows] if name in metrics else np.nan
        if self.maximize:
            losses *= self.signs
        return losses

    def excesses(self, metrics: MetricColumns, rows: Indices) -> Floats:
        """Return how far the rows pass each limit, as (n, limits); NaN where the metric is absent."""
        excesses = np.full((len(rows), len(self.limits)), np.nan)
        for index, limit in enumerate(self.limits):
            if limit.metric in metrics:
                excesses[:, index] = limit.excess(metrics[limit.metric][rows])
        return excesses

    def violations(self, metrics: MetricColumns, rows: Indices) -> Floats:
        """Return each row's total excess: 0 within all limits, and infinite where a metric is absent."""
        if not self.limits:
            return np.zeros(len(rows))
        total = np.maximum(self.excesses(metrics, rows), 0).sum(axis=1)
        return np.where(np.isnan(total), np.inf, total)


def metric_name(name: object, argument: str) -> str | None:
    """Return an argument that names one metric, if any."""
    if name is not None and not (isinstance(name, str) and name):
        raise TypeError(f"{argument} must be the name of a metric, not {name!r}")
    return name and str(name)


def _names(names: Names, argument: str) -> list[str]:
    if names is None or isinstance(names, str):
        names = [] if names is None else [names]
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, set) else [names]
    if not all(isinstance(name, str) and name for name in listed):
        raise TypeError(f"{argument} must be a metric's name or a list of names, not {names!r}")
    return [str(name) for name in listed]


def _limits(limits: Limits, argument: str) -> dict[str, float]:
    if limits is not None and not isinstance(limits, Mapping):
        raise TypeError(f"{argument} must map metrics to limits, as in {{'latency': 10}}, not {limits!r}")
    for name, bound in (limits or {}).items():
        if not isinstance(name, str) or not isinstance(bound, Real) or bound != bound:
            raise ValueError(f"{argument} must map metrics' names to numbers, not {name!r} to {bound!r}")
    return {name: float(bound) for name, bound in (limits or {}).items()}
