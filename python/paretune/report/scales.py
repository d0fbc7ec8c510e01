"""Axes that stay readable with infinities, outliers and listed values."""

import html
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from paretune.kernels.arrays import Floats
from paretune.report.variables import Variable, shortened, suits_log
from paretune.report.view import Role, View

# plotly.js drops values near the largest float.
LARGEST = 1e300
# An infinity is drawn this share of the span beyond the finite values.
INFINITY_GAP = 0.12
PADDING = 0.05
# An axis opens on the front and on what lies within this many interquartile ranges of the middle half.
FENCE = 4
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
    def of(cls, title: str, values: Floats, log: bool | None = None, kept: Floats | None = None) -> "Scale":
        """Fit a scale to `values`. With `kept`, far outliers other than those start out of view."""
        log = suits_log(values) if log is None else log
        finite = _linear(values[np.isfinite(values)], log)
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
        infinities = tuple(end for end in (-np.inf, np.inf) if (values == end).any())
        window = None
        if kept is not None and len(finite) and np.isfinite(kept).all():
            lower, upper = np.quantile(finite, [0.25, 0.75])
            is_near = np.abs(finite - (lower + upper) / 2) <= (FENCE + 0.5) * (upper - lower)
            near = np.concatenate([finite[is_near], _linear(kept, log)])
            if len(near) and 0 < np.ptp(near) < (high - low) / 2:
                padding = PADDING * np.ptp(near)
                window = (float(near.min() - padding), float(near.max() + padding))
        return cls(title, low, high, log, None, infinities, window)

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

    def count_hidden(self, values: Floats) -> int:
        low, high = self.window or (-np.inf, np.inf)
        coordinates = self.coordinates(values)
        return int(((coordinates < low) | (coordinates > high)).sum())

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
        if self.log:
            low, high = self.window or (self.low, self.high)
            if high - low > 0.7:
                axis |= {
                    "dtick": "D2" if high - low < 2 else int((high - low) // 5) + 1,
                    "minorloglabels": "complete",
                }
        return axis


def objective_scale(view: View, name: str) -> Scale:
    values = view.metric(name)
    arrow = "↑" if name in view.goal.maximize else "↓"
    kept = values[view.roles <= Role.FRONT]
    scale = Scale.of(f"{plain(name)} {arrow}", values[view.roles <= Role.STOPPED], kept=kept)
    if hidden := scale.count_hidden(values[view.roles <= Role.STOPPED]):
        view.omit(
            f"The axis of {name} opens on the bulk of the {view.noun}s; double-click a figure to take in "
            f"{hidden:,} more that lie far off."
        )
    return scale


def setting_scale(variable: Variable) -> Scale:
    if variable.labels is None:
        return Scale.of(plain(variable.name), variable.positions, variable.log)
    return Scale(plain(variable.name), 0, max(len(variable.labels) - 1, 0), labels=variable.labels)


def _linear(values: Floats, log: bool) -> Floats:
    return np.log10(np.where(values > 0, values, np.nan)) if log else values.clip(-LARGEST, LARGEST)
