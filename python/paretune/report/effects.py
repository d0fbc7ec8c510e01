"""Figures of how the settings bear on the objectives."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from paretune.history import COMPLETE, STOPPED
from paretune.kernels.arrays import Floats
from paretune.report.canvas import BLUE, INK, ORANGE, Canvas
from paretune.report.scales import Scale, objective_scale, plain, setting_scale
from paretune.report.source import ReportData
from paretune.report.variables import Variable, shortened, text_of
from paretune.report.view import Role, View, sample
from paretune.results.importance import MIN_TRIALS, importance_shares, rows_to_use

Shares = Mapping[str, Mapping[str, float]]

MAX_PANELS = 24
MAX_BARS = 20
MAX_AXES = 14
MAX_LABELS = 60
MAX_LINES = 1_500
COLUMNS = 4
FILTER_STEPS = 40
UNSET_GAP = 0.12
SERIES = [BLUE, "#2bb39a", "#8a63c2"]


def importances(results: ReportData, objectives: list[str]) -> dict[str, dict[str, float]]:
    """Return each setting's share for each objective; nothing with too few trials."""
    width = len(results.settings(np.arange(0)))
    # Without the stopped trials' last values, a setting that ruins a run would look harmless.
    rows = results.numbers[np.isin(results.states[results.numbers], (COMPLETE, STOPPED))]
    rows = rows[~np.isnan(results.goal.losses(results.metrics, rows)).any(axis=1)]
    if not width or len(rows) < MIN_TRIALS:
        return {}
    rows = sample(rows, rows_to_use(width))
    variables = results.settings(rows)
    shares = importance_shares(
        [variable.positions for variable in variables],
        np.array([variable.is_ordered for variable in variables]),
        [results.metrics[name][rows] for name in objectives],
    )
    names = [variable.name for variable in variables]
    pairs = zip(objectives, shares.tolist(), strict=True)
    return {objective: dict(zip(names, row, strict=True)) for objective, row in pairs}


def importance(view: View, shares: Shares) -> Canvas:
    """Draw each setting's shares: as bars, or with many objectives as shaded cells."""
    if not shares:
        return Canvas.with_message(f"Importance needs settings, and {MIN_TRIALS} complete {view.noun}s.")
    names = [variable.name for variable in _by_importance(view.settings, shares)[:MAX_BARS]]
    if len(view.settings) > MAX_BARS:
        view.omit(
            f"Importance is shown for the {MAX_BARS} most important of {len(view.settings):,} settings."
        )
    values = [[own[name] for name in names] for own in shares.values()]
    places = list(range(len(names)))
    if len(shares) > len(SERIES):
        canvas = Canvas(90 + 30 * len(names))
        shades = {"colorscale": [[0, "#f7f9fc"], [1, BLUE]], "zmin": 0, "zmax": 1, "showscale": False}
        cells = {
            "z": np.transpose(values),
            "texttemplate": "%{z:.0%}",
            "xgap": 3,
            "ygap": 3,
            "hoverinfo": "skip",
        }
        canvas.data.append({"type": "heatmap", **cells, **shades})
        x = {
            "tickvals": list(range(len(shares))),
            "ticktext": [plain(name, 20) for name in shares],
            "side": "top",
            "showgrid": False,
            "showline": False,
        }
    else:
        canvas = Canvas(100 + len(names) * (10 + 15 * len(shares)))
        labels = {
            "texttemplate": "%{x:.0%}",
            "textposition": "outside",
            "constraintext": "none",
            "textfont": {"size": 11},
        }
        for objective, own, color in zip(shares, values, SERIES, strict=False):
            bars = {
                "x": own,
                "y": places,
                "orientation": "h",
                "marker": {"color": color},
                "hoverinfo": "skip",
            }
            canvas.data.append(
                {"type": "bar", "name": plain(objective), "showlegend": True, **bars, **labels}
            )
        x = {"title": {"text": "share of the variation explained"}, "tickformat": ".0%", "range": [0, 1.05]}
    y = {"tickvals": places, "ticktext": [f"{plain(name)} " for name in names], "autorange": "reversed"}
    y |= {"showgrid": False, "showline": False, "tickfont": {"size": 12, "color": INK}}
    canvas.layout |= {"xaxis": x, "yaxis": y, "legend": {"traceorder": "normal"}, "bargap": 0.25}
    return canvas


def effects(view: View, objective: str, shares: Shares, points: int) -> Canvas:
    """Draw an objective against each setting, the most important first, with about `points` in all."""
    variables = _by_importance(_drawable(view), {objective: shares[objective]} if shares else {})
    if not variables or not len(view.results.complete):
        return Canvas.with_message(f"There is no setting that varies among complete {view.noun}s.")
    if len(variables) > MAX_PANELS:
        view.omit(f"Of {len(variables):,} settings, the {MAX_PANELS} most important have a panel.")
        variables = variables[:MAX_PANELS]
    at = view.subsample(points // len(variables))
    if len(at) < len(view.rows):
        view.omit(f"Each panel of a setting is thinned to {len(at):,} {view.noun}s.")
    columns = min(len(variables), 3 if len(variables) in (5, 6, 9) else COLUMNS)
    canvas = Canvas(300 if len(variables) <= columns else 260, len(variables), columns)
    scale = objective_scale(view, objective)
    y = scale.place(view.metric(objective))
    for panel, variable in enumerate(variables):
        x = setting_scale(view, variable)
        share = f" <b>{shares[objective][variable.name]:.0%}</b>" if shares else ""
        titled = replace(x, title=plain(variable.name, 26) + share)
        canvas.axes(titled, replace(scale, title="") if panel % columns else scale, panel)
        canvas.trials(view, x.scatter(variable.positions, view.rows), y, panel, at, 0.75)
    return canvas


def parallel(view: View, shares: Shares) -> Canvas:
    """Draw each complete trial as a line through its settings and objectives."""
    at = view.subsample(MAX_LINES)
    at = at[view.roles[at] <= Role.BEYOND_LIMITS]
    if not len(at):
        return Canvas.with_message(f"No {view.noun} is complete yet.")
    if len(view.rows) > MAX_LINES:
        view.omit(f"The parallel coordinates are thinned to {len(at):,} {view.noun}s.")
    variables = _by_importance(_drawable(view), shares)
    room = max(MAX_AXES - len(view.goal.objectives), 3)
    if len(variables) > room:
        view.omit(f"The parallel coordinates show the {room} most important of {len(variables):,} settings.")
    dimensions = [
        _dimension(setting_scale(view, variable), variable.positions[at], variable.name)
        for variable in variables[:room]
    ]
    for name in view.goal.objectives:
        values = view.metric(name)[at]
        dimension = _dimension(Scale.of(name, values), values, name)
        dimensions.append(
            dimension | {"label": f"<b>{dimension['label']} {'↑' if name in view.goal.maximize else '↓'}</b>"}
        )
    # Lines with a higher colour value are drawn on top.
    colors = [[0, "#efcfd0"], [1 / 3, "#ccd3de"], [2 / 3, BLUE], [1, ORANGE]]
    shades = (Role.BEYOND_LIMITS - view.roles[at]).astype(np.float64)
    if view.is_single:  # With no front to pick out, the better trials are the bluer ones.
        ranks = view.goal.losses(view.results.metrics, view.rows[at])[:, 0].argsort().argsort()
        shades += (view.roles[at] == Role.DOMINATED) * (1 - ranks / len(at)) ** 3
    line = {"color": shades, "colorscale": colors, "cmin": 0, "cmax": 3}
    fonts = {
        "labelfont": {"size": 12, "color": INK},
        "tickfont": {"size": 11, "color": INK},
        "rangefont": {"size": 1, "color": "white"},
    }
    canvas = Canvas(460)
    is_crowded = len(dimensions) > 9
    canvas.data.append(
        {"type": "parcoords", "dimensions": dimensions, "line": line, "labelangle": -20 * is_crowded, **fonts}
    )
    canvas.layout["margin"] = {"l": 70, "r": 80, "t": 90 if is_crowded else 56, "b": 24}
    return canvas


def _dimension(scale: Scale, values: Floats, name: str) -> dict[str, Any]:
    """Build an axis by hand, since parallel coordinates know no log scale, gap or infinity."""
    coordinates = scale.coordinates(values)
    ends = np.append(coordinates[~np.isnan(coordinates)], [scale.low, scale.high])
    low = float(ends.min())
    high = float(ends.max())
    has_gaps = np.isnan(coordinates).any()
    # Unlike every other label, these ticks are not read as markup.
    listed = scale.ticks(shortened)
    ticks = dict(zip(listed["tickvals"], listed["ticktext"], strict=True)) if listed else _number_ticks(scale)
    if not listed:
        # A filter snaps to the ticks, so blank ones go between those with a number.
        ticks = dict.fromkeys(np.linspace(low, high, FILTER_STEPS).tolist(), "") | ticks
    if has_gaps:
        low -= UNSET_GAP * (high - low or 1)
        ticks[low] = "unset"
    span = [low, high] if low < high else [low - max(abs(low), 1), high + max(abs(low), 1)]
    dimension = {"label": plain(name, 22), "values": np.nan_to_num(coordinates, nan=low), "range": span}
    if not (listed or has_gaps or scale.log or scale.infinities):
        return dimension
    texts: list[str] = []
    for place in sorted(ticks):
        texts.append(ticks[place])
        while texts[-1] in texts[:-1]:  # Plotly would merge ticks with equal texts.
            texts[-1] += " "
    return dimension | {"tickvals": sorted(ticks), "ticktext": texts}


def _number_ticks(scale: Scale) -> dict[float, str]:
    """Mark round numbers: powers of ten on a long log scale, and else steps of 1, 2 or 5."""
    low, high = scale.low, scale.high
    if scale.log and high - low > 1:
        powers = 10.0 ** np.arange(np.floor(low), high + 1, (high - low) // 7 + 1)
        values = np.outer(powers, [1, 2, 5] if high - low < 2.5 else [1]).ravel()
    else:
        low, high = (10**low, 10**high) if scale.log else (low, high)
        steps = 10 ** np.floor(np.log10(high - low or 1)) * np.array([0.2, 0.5, 1, 2])
        step = steps[((high - low) / steps <= 6).argmax()]
        values = step * (np.floor(low / step) + np.arange(8)) if high > low else np.array([low])
    coordinates = scale.coordinates(values)
    values = np.append(values[(scale.low <= coordinates) & (coordinates <= scale.high)], scale.infinities)
    return dict(
        zip(scale.coordinates(values).tolist(), (text_of(value, 10) for value in values), strict=True)
    )


def _drawable(view: View) -> list[Variable]:
    """Return the settings that vary, without a table's columns of names and ids."""
    is_counted = view.roles != Role.DISCARDED
    return [
        variable
        for variable in view.settings
        if len(np.unique(variable.positions[~np.isnan(variable.positions) & is_counted])) > 1
        and (view.noun == "trial" or variable.labels is None or len(variable.labels) <= MAX_LABELS)
    ]


def _by_importance(variables: list[Variable], shares: Shares) -> list[Variable]:
    """Sort by the greatest share, in whole percents, so that those without any keep the space's order."""
    return sorted(
        variables, key=lambda own: -round(max((of[own.name] for of in shares.values()), default=0), 2)
    )
