"""Figures of the front, for any number of objectives."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from paretune.kernels.arrays import Floats, Indices
from paretune.report.canvas import BLUE, MARKERS, MUTED, Canvas, hovered, marker
from paretune.report.progress import best_value
from paretune.report.scales import Scale, objective_scale, plain
from paretune.report.variables import text_of
from paretune.report.view import Role, View, spread

MAX_PAIRED = 4
MAX_PATHS = 150


def front(view: View, names: Sequence[str]) -> Canvas:
    """Draw the front in the way that suits the number of objectives."""
    if not (view.roles <= Role.STOPPED).any():
        return Canvas.with_message(f"No {view.noun} is complete yet.")
    if len(names) == 1:
        return best_value(view, names[0])
    return paths(view, names) if len(names) > 3 and len(view.results.front) else pairs(view, names)


def pairs(view: View, names: Sequence[str]) -> Canvas:
    """Draw each objective against each other one."""
    if len(names) > MAX_PAIRED:
        view.omit(f"Pairs are drawn for the first {MAX_PAIRED} of {len(names)} objectives.")
    scales = {name: objective_scale(view, name, near_front=True) for name in names[:MAX_PAIRED]}
    panels = list(combinations(scales, 2))
    canvas = Canvas(480) if len(panels) == 1 else Canvas(340, len(panels), 3)
    at = view.subsample(len(view.rows) if len(panels) <= 3 else 10_000 // len(panels))
    for panel, pair in enumerate(panels):
        x, y = (scales[name].place(view.metric(name)) for name in pair)
        canvas.axes(scales[pair[0]], scales[pair[1]], panel)
        for letter, name in zip("xy", pair, strict=True):
            canvas.limits(view, letter, name, scales[name], panel)
        if len(view.goal.objectives) == 2:
            steps = view.front_by(pair[0])
            line = {"color": BLUE, "width": 1.5, "shape": "hv"}
            canvas.add({"x": x[steps], "y": y[steps], "mode": "lines", "line": line, "opacity": 0.5})
        canvas.trials(view, x, y, panel, at, 1 if len(panels) == 1 else 0.85)
    return canvas


def cube(view: View, names: Sequence[str]) -> Canvas:
    """Draw three objectives in space, to be turned with the mouse."""
    scales = [objective_scale(view, name) for name in names]
    columns = [scale.place(view.metric(name)) for scale, name in zip(scales, names, strict=True)]
    canvas = Canvas(560)
    for role, style in MARKERS.items():
        if len(own := np.flatnonzero(view.roles == role)):
            # Plotly has no star in three dimensions.
            solid = style | {"size": style["size"] / 2} | ({"symbol": "diamond"} if role == Role.PICK else {})
            points = {letter: column[own] for letter, column in zip("xyz", columns, strict=True)}
            trace = {"type": "scatter3d", "mode": "markers", "name": view.role_name(role), **points}
            canvas.data.append(trace | {"marker": solid | {"line": {"width": 0}}} | hovered(view.rows[own]))
    axes = {
        f"{letter}axis": {
            key: value
            for key, value in scale.axis().items()
            if key in ("title", "type", "tickformat", "dtick")
        }
        | {"gridcolor": "#d5dae3", "zeroline": False}
        for letter, scale in zip("xyz", scales, strict=True)
    }
    camera = {"eye": {"x": 1.55, "y": -1.45, "z": 0.6}, "center": {"z": -0.12}}
    canvas.layout |= {
        "scene": {**axes, "aspectmode": "cube", "camera": camera},
        "margin": {"l": 0, "r": 0, "b": 0},
    }
    return canvas


def paths(view: View, names: Sequence[str]) -> Canvas:
    """Draw each trial of the front as a line across the objectives, each from its worst up to its best."""
    on_front = np.flatnonzero(view.roles <= Role.FRONT)
    drawn = spread(np.flatnonzero(view.roles == Role.FRONT), MAX_PATHS)
    if len(drawn) < view.counts[Role.FRONT]:
        view.omit(
            f"The lines across the objectives are {len(drawn):,} of the front's {len(view.results.front):,}."
        )
    canvas = Canvas(480)
    notes = []
    heights = np.empty((len(view.rows), len(names)))
    for index, name in enumerate(names):
        values = view.metric(name)
        sign = 1 if name in view.goal.maximize else -1
        gains = sign * Scale.of(name, values[on_front], log=False).coordinates(values)
        worst, best = on_front[gains[on_front].argmin()], on_front[gains[on_front].argmax()]
        span = gains[best] - gains[worst]
        heights[:, index] = (gains - gains[worst]) / span if span else 0.5
        for end, height, anchor in ((best, 1.03, "bottom"), (worst, -0.03, "top")):
            note = {"x": index, "y": height, "text": text_of(values[end].item()), "yanchor": anchor}
            notes.append(note | {"showarrow": False, "font": {"size": 11, "color": MUTED}})
    for role, at in ((Role.FRONT, drawn), (Role.PICK, np.flatnonzero(view.roles == Role.PICK))):
        if len(at):
            canvas.add({"name": view.role_name(role), **_paths(heights[at], view.rows[at], role)})
    ticks = {"tickvals": list(range(len(names))), "ticktext": [plain(name, 20) for name in names]}
    canvas.layout |= {
        "annotations": notes,
        "xaxis": ticks | {"range": [-0.3, len(names) - 0.7], "showline": False, "tickfont": {"size": 13}},
        "yaxis": {"range": [-0.1, 1.1], "tickvals": [0, 1], "ticktext": ["worst", "best"], "showline": False},
    }
    return canvas


def _paths(heights: Floats, rows: Indices, role: Role) -> dict[str, Any]:
    """Join lines into one trace, with a gap after each."""
    width = heights.shape[1] + 1
    is_pick = role == Role.PICK
    alpha = float(np.clip(8 / len(rows), 0.16, 0.6))
    line = (
        {"color": MARKERS[role]["color"], "width": 3}
        if is_pick
        else {"color": f"rgba(37,99,201,{alpha:.2f})", "width": 1}
    )
    return {
        "x": np.tile(np.arange(width), len(rows)),
        "y": np.column_stack([heights, np.full(len(rows), np.nan)]).ravel(),
        "mode": "lines+markers",
        "line": line,
        "marker": marker(role, 1, 0.85 if is_pick else 0.65),
        **hovered(rows.repeat(width)),
    }
