"""Learning curves, with the places where trials were stopped."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from paretune.history.curves import Curves
from paretune.kernels.arrays import Floats, Indices
from paretune.report.canvas import INK, MARKERS, RED, TEAL, Canvas, hovered, marker
from paretune.report.scales import Scale, plain
from paretune.report.view import Role, View, sample, spread

MAX_CURVES = 200
MAX_POINTS = 60
MAX_METRICS = 4
MAX_CANDIDATES = 40
# One trial's own figure has room for more.
FOCUS_POINTS = 500
FOCUS_METRICS = 12
MAX_LABELS = 16
# In the order of drawing, so the last lies on top.
LINES = {
    Role.PAUSED: {"color": "rgba(18,145,122,0.45)", "width": 1, "dash": "dot"},
    Role.FAILED: {"color": RED, "width": 1, "dash": "dot"},
    Role.STOPPED: {"color": "rgba(154,111,201,0.4)", "width": 1},
    Role.BEYOND_LIMITS: {"color": "rgba(207,68,70,0.3)", "width": 1},
    Role.DOMINATED: {"color": "rgba(140,151,169,0.55)", "width": 1},
    Role.FRONT: {"color": "rgba(37,99,201,0.6)", "width": 1.2},
    Role.PICK: {"color": MARKERS[Role.PICK]["color"], "width": 3},
    Role.RUNNING: {"color": TEAL, "width": 2.5},
}


def learning_curves(view: View, metrics: Sequence[str] | None = None, focus: int | None = None) -> Canvas:
    """Draw reported metrics by step: the given ones, or else those that change, the objectives first.

    The trial `focus` stands out, and is drawn in more detail.
    """
    stored = view.results.curves
    at = _drawn(view, focus)
    if not len(at):
        return Canvas.with_message("No trial has reported steps.")
    numbers, roles = view.rows[at], view.roles[at]
    points, room = (MAX_POINTS, MAX_METRICS) if focus is None else (FOCUS_POINTS, FOCUS_METRICS)
    curves = [stored.rows_of(number) for number in numbers.tolist()]
    if max(map(len, curves)) > points:
        view.omit(f"A learning curve is drawn through at most {points} of its steps.")
    reported = dict.fromkeys([*view.goal.objectives, *islice(stored.metrics, MAX_CANDIDATES)])
    series = {name: _series(stored, name, curves, points) for name in metrics or reported}
    changing = [name for name in series if any(_changes(values) for _, values in series[name])]
    # The metric that holds the step names the axis. Like the cost, it would only draw a straight line.
    counters = [name for name in changing if all(np.array_equal(*line) for line in series[name])]
    plain_lines = {*counters, view.goal.cost} - {*view.goal.objectives}
    names = list(metrics or [name for name in changing if name not in plain_lines] or view.goal.objectives)
    if metrics is None and len(names) > room:
        view.omit(f"Learning curves are drawn for the first {room} of {len(names):,} metrics.")
        names = names[:room]
    steps = stored.steps[[row for curve in curves for row in curve[[0, -1]].tolist()]]
    x = Scale(
        plain(next((name for name in counters if name in plain_lines), "step")), steps.min(), steps.max()
    )
    canvas = Canvas(380 if len(names) <= 2 else 300, len(names), 2 if len(names) == 4 else min(len(names), 3))
    for panel, name in enumerate(names):
        kept = np.flatnonzero((roles <= Role.FRONT) | (roles == Role.RUNNING) | (numbers == focus))
        last = np.concatenate([np.empty(0), *(series[name][index][1][-1:] for index in kept)])
        every = np.concatenate([values for _, values in series[name]])
        scale = Scale.of(plain(name), every).around_bulk(every, last[np.isfinite(last)])
        canvas.axes(x, scale, panel)
        lines = [(own_steps, scale.place(values)) for own_steps, values in series[name]]
        for role in LINES:
            if len(own := np.flatnonzero((roles == role) & (numbers != focus))):
                for trace in _traces(role, [lines[index] for index in own], numbers[own]):
                    canvas.add({"legendgroup": role.name, **trace, "name": view.role_name(role)}, panel)
        for index in np.flatnonzero(numbers == focus).tolist():
            canvas.add(_focused(f"Trial {focus}", *lines[index]), panel)
    return canvas


def _drawn(view: View, focus: int | None) -> Indices:
    """Return the positions of the trials whose curves are drawn, with a preference for running ones."""
    stored = view.results.curves
    has_curve = np.array([number in stored for number in view.rows.tolist()], dtype=bool)
    has_curve &= np.isin(view.roles, list(LINES)) | (view.rows == focus)
    if has_curve.sum() > MAX_CURVES:
        is_first = has_curve & ((view.roles == Role.PICK) | (view.roles == Role.RUNNING))
        front = spread(np.flatnonzero(has_curve & (view.roles == Role.FRONT)), MAX_CURVES // 2)
        first = np.append(spread(np.flatnonzero(is_first), MAX_CURVES // 2), front)
        rest = np.flatnonzero(has_curve & ~is_first & (view.roles != Role.FRONT))
        at = np.sort(np.append(first, sample(rest, MAX_CURVES - len(first))))
    else:
        at = np.flatnonzero(has_curve)
    if len(at) < has_curve.sum() or (len(at) and len(view.rows) < len(view.results.numbers)):
        view.omit(f"The learning curves are thinned to {len(at):,} of {len(stored):,}.")
    return at


def _series(stored: Curves, name: str, curves: list[Indices], points: int) -> list[tuple[Floats, Floats]]:
    """Return each curve's steps and values of one metric, which may be reported less often than others."""
    every = stored.metrics.numbers(name, np.concatenate(curves))
    lines = []
    for curve, values in zip(curves, np.split(every, np.cumsum(list(map(len, curves)))[:-1]), strict=True):
        known = spread(np.flatnonzero(~np.isnan(values)), points)
        lines.append((stored.steps[curve[known]], values[known]))
    return lines


def _changes(values: Floats) -> bool:
    return bool((values != values[:1]).any())


def _traces(role: Role, lines: list[tuple[Floats, Floats]], rows: Indices) -> list[dict[str, Any]]:
    """Return curves as one trace with gaps, and their last points as another, which carries the hover."""
    x, y = (np.concatenate([part for line in lines for part in (line[axis], [np.nan])]) for axis in (0, 1))
    last_x, last_y = ([line[axis][-1] if len(line[axis]) else np.nan for line in lines] for axis in (0, 1))
    style = marker(role, len(rows), 0.75) if role in MARKERS else {"color": LINES[role]["color"], "size": 6}
    if role == Role.STOPPED:
        style = {"symbol": "x", "size": 7, "color": MARKERS[role]["color"]}
    ends = {"x": np.array(last_x), "y": np.array(last_y), "mode": "markers", "marker": style, **hovered(rows)}
    if role == Role.RUNNING and len(rows) <= MAX_LABELS:
        ends |= {"mode": "markers+text", "text": list(map(str, rows)), "textposition": "top right"}
        ends |= {"textfont": {"color": TEAL, "size": 12, "weight": 600}, "marker": style | {"size": 9}}
    return [{"x": x, "y": y, "mode": "lines", "line": LINES[role]}, ends]


def _focused(name: str, x: Floats, y: Floats) -> dict[str, Any]:
    mode = "lines+markers" if len(x) <= MAX_POINTS else "lines"
    style = {"line": {"color": INK, "width": 2}, "marker": {"size": 5}}
    return {"x": x, "y": y, "mode": mode, "name": name, "hoverinfo": "x+y", **style}
