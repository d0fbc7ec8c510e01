"""Axes that stay readable with infinities, outliers and listed values."""

import html
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from paretune.history import Goal
from paretune.kernels.arrays import Floats, Indices
from paretune.report.variables import Variable, shortened
from paretune.report.view import Role, View
from paretune.results.scales import is_logarithmic, suits_log

# plotly.js drops values near the largest float.
LARGEST = 1e300
# An infinity is drawn this share of the span beyond the finite values.
INFINITY_GAP = 0.12
PADDING = 0.05
# A far outlier lies more than this many interquartile ranges beyond the middle half.
FENCE = 4
# An axis opens zoomed in only if that leaves no more than this share of it.
ZOOM_SHARE = 0.65
JITTER = 0.2
GOLDEN_RATIO = 1.618033988749895
MAX_TICKS = 16
TICK_LENGTH = 18
TITLE_LENGTH = 48


def plain(text: str, length: int = TITLE_LENGTH) -> str:
    """Keep users' text from being read as plotly's markup, or as TeX in a notebook."""
    return html.escape(shortened(" ".join(text.splitlines()), length), quote=False).replace("$", "&#36;")


@dataclass(frozen=True)
class Scale:
    """Places values along an axis. `low` and `high` are the finite ends, as exponents on a log scale."""

    title: str
    low: float
    high: float
    log: bool = False
    labels: list[str] | None = None
    #: Which of -inf and inf occur.
    infinities: tuple[float, ...] = ()
    #: What is in view at first, where that is not everything.
    window: tuple[float, float] | None = None

    @classmethod
    def of(cls, title: str, values: Floats, log: bool | None = None) -> "Scale":
        log = suits_log(values) if log is None else log
        finite = _linear(values[np.isfinite(values)], log)
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
        return cls(
            title, low, high, log, None, tuple(end for end in (-np.inf, np.inf) if (values == end).any())
        )

    def around_bulk(self, values: Floats, kept: Floats) -> "Scale":
        """Open without the far outliers among `values`, but with all of `kept`."""
        finite = self.coordinates(values[np.isfinite(values)])
        if not len(finite):
            return self
        lower, upper = np.quantile(finite, [0.25, 0.75])
        is_near = np.abs(finite - (lower + upper) / 2) <= (FENCE + 0.5) * (upper - lower)
        return self._opening_on(np.append(finite[is_near], self.coordinates(kept)))

    def around_front(self, front: Floats, complete: Floats) -> "Scale":
        """Open on the front, as much again behind it, and the better half of the complete trials."""
        if not len(front):
            return self
        ends = self.coordinates(front)
        middle = np.median(self.coordinates(complete))
        reach = np.clip([ends.min() - np.ptp(ends), ends.max() + np.ptp(ends)], self.low, self.high)
        return self._opening_on(np.concatenate([ends, reach, [middle]])) if np.ptp(ends) else self

    def _opening_on(self, coordinates: Floats) -> "Scale":
        span = np.ptp(coordinates) if len(coordinates) else 0
        if not 0 < span < ZOOM_SHARE * (self.high - self.low):
            return self
        return replace(self, window=(coordinates.min() - PADDING * span, coordinates.max() + PADDING * span))

    def coordinates(self, values: Floats) -> Floats:
        """Return distances along the axis, with infinities just beyond the ends."""
        gap = INFINITY_GAP * (self.high - self.low or max(abs(self.high), 1))
        inside = _linear(np.where(np.isinf(values), 1, values), self.log)
        return np.select([values == np.inf, values == -np.inf], [self.high + gap, self.low - gap], inside)

    def place(self, values: Floats) -> Floats:
        """Return the values as a trace on this axis takes them."""
        coordinates = self.coordinates(values)
        return (
            np.where(np.isinf(values), 10 ** coordinates.clip(-300, 300), values) if self.log else coordinates
        )

    def scatter(self, values: Floats, rows: Indices) -> Floats:
        """Like `place`, but trials with one listed value are moved apart, each always by as much."""
        shifts = 0 if self.labels is None else JITTER * (2 * (rows * GOLDEN_RATIO % 1) - 1)
        return self.place(values) + shifts

    def ticks(self, write: Callable[[str, int], str] = plain) -> dict[str, Any]:
        """Name listed values. Plotly's own category axis would merge 0, 0.0 and "0"."""
        if self.labels is None:
            return {}
        positions = list(range(0, len(self.labels), len(self.labels) // MAX_TICKS + 1))
        return {"tickvals": positions, "ticktext": [write(self.labels[at], TICK_LENGTH) for at in positions]}

    def axis(self) -> dict[str, Any]:
        axis = {"title": {"text": self.title}, "type": "log" if self.log else "linear", **self.ticks()}
        if self.labels is not None:
            axis |= {"range": [-0.5, len(self.labels) - 0.5], "showgrid": False}
        if self.window is not None:
            axis["range"] = list(self.window)
        if not self.log and 1e3 < max(-self.low, self.high) < 1e12:
            axis["exponentformat"] = "SI"
        if self.log:
            axis["tickformat"] = "~g" if self.high < 6 or self.low < 0 else "~s"
            low, high = self.window or (self.low, self.high)
            # Left to itself, plotly labels every digit of such a span.
            axis |= {"dtick": "D2" if high - low < 2.2 else 1} if 0.9 < high - low < 5 else {}
        return axis


def objective_scale(view: View, name: str, near_front: bool = False) -> Scale:
    values = view.metric(name)
    log = is_logarithmic(
        view.results.metrics[name], view.results.complete, values[view.roles <= Role.STOPPED]
    )
    return scale_of_objective(view.goal, name, values, view.roles, near_front, log)


def scale_of_objective(
    goal: Goal, name: str, values: Floats, roles: Indices, near_front: bool, log: bool | None = None
) -> Scale:
    drawn, front = values[roles <= Role.STOPPED], values[roles <= Role.FRONT]
    scale = Scale.of(f"{plain(name)} {'↑' if name in goal.maximize else '↓'}", drawn, log).around_bulk(
        drawn, front
    )
    return scale.around_front(front, values[roles <= Role.DOMINATED]) if near_front else scale


def setting_scale(view: View, variable: Variable) -> Scale:
    if variable.labels is None:
        return Scale.of(plain(variable.name), variable.positions[view.roles != Role.DISCARDED], variable.log)
    return Scale(plain(variable.name), 0, max(len(variable.labels) - 1, 0), labels=variable.labels)


def _linear(values: Floats, log: bool) -> Floats:
    return np.log10(np.where(values > 0, values, np.nan)) if log else values.clip(-LARGEST, LARGEST)
