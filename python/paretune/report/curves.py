"""Learning curves, with the places where trials were stopped."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from paretune.kernels.arrays import Floats, Indices
from paretune.report.canvas import MARKERS, RED, Canvas, hovered, marker
from paretune.report.scales import Scale, plain
from paretune.report.view import Role, View, spread

MAX_CURVES = 200
MAX_POINTS = 60
MAX_METRICS = 4
LINES = {
    Role.RUNNING: {"color": "#1a9c82", "width": 1, "dash": "dot"},
    Role.PAUSED: {"color": "rgba(26,156,130,0.5)", "width": 1},
    Role.FAILED: {"color": RED, "width": 1, "dash": "dot"},
    Role.STOPPED: {"color": "rgba(154,111,201,0.4)", "width": 1},
    Role.BEYOND_LIMITS: {"color": "rgba(207,68,70,0.3)", "width": 1},
    Role.DOMINATED: {"color": "rgba(140,151,169,0.55)", "width": 1},
    Role.FRONT: {"color": MARKERS[Role.FRONT]["color"], "width": 1.3},
    Role.PICK: {"color": MARKERS[Role.PICK]["color"], "width": 3},
}


def learning_curves(view: View, metrics: Sequence[str] | None = None) -> Canvas:
    """Draw reported metrics by step: the given ones, or else those that change, the objectives first."""
    stored = view.results.curves
    at = np.array([at for at in view.subsample(MAX_CURVES) if stored.get(int(view.rows[at]))], dtype=np.int64)
    if not len(at):
        return Canvas.saying("No trial has reported steps.")
    if len(at) < len(stored):
        view.omit(f"The learning curves are thinned to {len(at):,} of {len(stored):,}.")
    curves = [stored.rows_of(number) for number in view.rows[at].tolist()]
    if max(map(len, curves)) > MAX_POINTS:
        view.omit(f"A learning curve is drawn through at most {MAX_POINTS} of its steps.")
    curves = [spread(curve, MAX_POINTS) for curve in curves]
    steps = [stored.steps[curve] for curve in curves]
    ends_of_curves = (stored.metrics.row(row) for curve in curves for row in curve[[0, -1]].tolist())
    reported = dict.fromkeys([*view.goal.objectives, *(name for row in ends_of_curves for name in row)])
    values = {name: [stored.metrics.numbers(name, curve) for curve in curves] for name in metrics or reported}
    names = list(
        metrics or [name for name in values if any(map(_changes, values[name]))] or view.goal.objectives
    )
    if metrics is None and len(names) > MAX_METRICS:
        view.omit(f"Learning curves are drawn for the first {MAX_METRICS} of {len(names):,} metrics.")
        names = names[:MAX_METRICS]
    canvas = Canvas(380, len(names), min(len(names), 2))
    for panel, name in enumerate(names):
        ends = np.array([own[-1] for own in values[name]])[view.roles[at] <= Role.FRONT]
        every = np.concatenate(values[name])
        scale = Scale.of(plain(name), every).around_bulk(every, ends[np.isfinite(ends)])
        canvas.axes(Scale("step", min(own[0] for own in steps), max(own[-1] for own in steps)), scale, panel)
        for role in LINES:
            if len(own := np.flatnonzero(view.roles[at] == role)):
                lines = [(steps[index], scale.place(values[name][index])) for index in own]
                for trace in _traces(role, lines, view.rows[at[own]]):
                    canvas.add({"legendgroup": role.name, **trace, "name": view.role_name(role)}, panel)
    return canvas


def _changes(values: Floats) -> bool:
    return len(np.unique(values[~np.isnan(values)])) > 1


def _traces(role: Role, lines: list[tuple[Floats, Floats]], rows: Indices) -> list[dict[str, Any]]:
    """Return curves as one trace with gaps, and their last points as another, which carries the hover."""
    lines = [(x[~np.isnan(y)], y[~np.isnan(y)]) for x, y in lines]
    x, y = (np.concatenate([np.append(line[axis], np.nan) for line in lines]) for axis in (0, 1))
    last_x, last_y = ([line[axis][-1] if len(line[axis]) else np.nan for line in lines] for axis in (0, 1))
    style = marker(role, len(rows), 0.75) if role in MARKERS else {"color": LINES[role]["color"], "size": 6}
    if role == Role.STOPPED:
        style = {"symbol": "x", "size": 7, "color": MARKERS[role]["color"]}
    return [
        {"x": x, "y": y, "mode": "lines", "line": LINES[role]},
        {"x": np.array(last_x), "y": np.array(last_y), "mode": "markers", "marker": style, **hovered(rows)},
    ]
