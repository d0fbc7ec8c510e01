"""Figures as plain data in plotly's schema, and the look that they share."""

import math
from typing import Any

import numpy as np

from paretune.kernels.arrays import Floats, Indices
from paretune.report.scales import Scale, plain
from paretune.report.variables import text_of
from paretune.report.view import Role, View

INK, MUTED, GRID = "#1c2433", "#5d6879", "#e9ecf1"
BLUE, ORANGE, GREY, RED, PURPLE = "#2563c9", "#f08a00", "#a3adbd", "#cf4446", "#9a6fc9"
TEAL = "#12917a"
FONT = "Inter, system-ui, -apple-system, 'Segoe UI', Roboto, sans-serif"
MARKERS: dict[Role, dict[str, Any]] = {
    Role.STOPPED: {"color": PURPLE, "size": 6, "symbol": "square-open", "opacity": 0.7},
    Role.BEYOND_LIMITS: {"color": RED, "size": 6, "symbol": "circle-open", "opacity": 0.55},
    Role.DOMINATED: {"color": GREY, "size": 6, "opacity": 0.65},
    Role.FRONT: {"color": BLUE, "size": 9, "line": {"color": "white", "width": 1}},
    Role.PICK: {"color": ORANGE, "size": 19, "symbol": "star", "line": {"color": "white", "width": 1.5}},
}
BASELINE = {"color": INK, "size": 15, "symbol": "diamond-open", "line": {"width": 1.5}}
# Past this many, markers shrink and lose their rim, which would hide their neighbours.
CROWD = 150
MAX_HOVER_METRICS = 12
MAX_HOVER_SETTINGS = 20
_AXIS = {
    "gridcolor": GRID,
    "linecolor": "#c9d0db",
    "showline": True,
    "zeroline": False,
    "automargin": True,
    "exponentformat": "e",
    "tickfont": {"size": 11, "color": MUTED},
    "title": {"font": {"size": 13}, "standoff": 8},
}
TEMPLATE = {
    "layout": {
        "font": {"family": FONT, "color": INK, "size": 12},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "margin": {"l": 56, "r": 34, "t": 40, "b": 48},
        "modebar": {"orientation": "v"},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "reversed"},
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "white", "bordercolor": GREY, "font": {"color": INK}, "align": "left"},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}
VIEW_BUTTONS = {
    "type": "buttons",
    "direction": "right",
    "x": 1,
    "y": 1,
    "xanchor": "right",
    "yanchor": "bottom",
    "pad": {"b": 4},
    "bordercolor": GRID,
    "font": {"size": 11, "color": MUTED},
}
PANEL_GAP = 76


class Canvas:
    """One figure, of one panel or a grid. A trace whose `customdata` are trials gets their hover text."""

    def __init__(self, height: int, panels: int = 1, columns: int = 1) -> None:
        rows = math.ceil(panels / columns)
        self.data: list[dict[str, Any]] = []
        self.layout: dict[str, Any] = {"template": TEMPLATE, "height": height * rows, "shapes": []}
        if max(panels, columns) > 1:
            gaps = {"xgap": 0.06 * columns + 0.02, "ygap": PANEL_GAP / height}
            self.layout["grid"] = {"rows": rows, "columns": columns, "pattern": "independent", **gaps}

    @classmethod
    def with_message(cls, text: str) -> "Canvas":
        """Return a figure with nothing to draw."""
        canvas = cls(160)
        hidden = {"visible": False}
        note = {"text": text, "showarrow": False, "font": {"size": 14, "color": MUTED}}
        canvas.layout |= {"xaxis": hidden, "yaxis": hidden, "annotations": [note]}
        return canvas

    def axes(self, x: Scale, y: Scale, panel: int = 0) -> None:
        for letter, scale in (("x", x), ("y", y)):
            name = f"{letter}axis{_suffix(panel)}"
            self.layout[name] = scale.axis()
            if scale.window is not None:
                self._offer_both_views(name, scale.window)
            for infinity in scale.infinities:
                self.rule(letter, scale.place(np.array([infinity])).item(), text_of(infinity), MUTED, panel)

    def add(self, trace: dict[str, Any], panel: int = 0) -> None:
        """Add a scatter trace. Those of one name share an entry in the legend."""
        name = trace.get("name")
        is_first = name is not None and all(name != earlier.get("name") for earlier in self.data)
        placed = {"type": "scatter", "xaxis": f"x{_suffix(panel)}", "yaxis": f"y{_suffix(panel)}"}
        self.data.append(placed | {"legendgroup": name, "showlegend": is_first, "hoverinfo": "skip"} | trace)

    def trials(
        self, view: View, x: Floats, y: Floats, panel: int = 0, at: Indices | None = None, size: float = 1
    ) -> None:
        """Mark the view's trials, or those at some of its positions, each by what became of it."""
        at = np.arange(len(x)) if at is None else at
        at = at[~np.isnan(x[at]) & ~np.isnan(y[at])]
        for role in MARKERS:
            if len(own := at[view.roles[at] == role]):
                points = {"x": x[own], "y": y[own], "marker": marker(role, len(own), size)}
                self.add(
                    {"mode": "markers", "name": view.role_name(role), **points, **hovered(view.rows[own])},
                    panel,
                )
        if len(own := at[view.rows[at] == view.results.picks.baseline]):
            self.add(
                {"mode": "markers", "name": "Baseline", "x": x[own], "y": y[own], "marker": BASELINE}, panel
            )

    def rule(self, letter: str, value: float, text: str, color: str, panel: int = 0) -> None:
        """Draw a labelled line across a panel, at a value of its "x" or "y" axis."""
        other = "y" if letter == "x" else "x"
        label = {"text": text, "textposition": "end", "font": {"size": 11, "color": color}, "textangle": 0}
        label |= {"xanchor": "right", "yanchor": "top" if letter == "x" else "bottom"}
        ends = {f"{letter}0": value, f"{letter}1": value, f"{other}0": 0, f"{other}1": 1}
        axes = {f"{letter}ref": f"{letter}{_suffix(panel)}", f"{other}ref": f"{other}{_suffix(panel)} domain"}
        line = {"color": color, "width": 1, "dash": "dash"}
        self.layout["shapes"].append({"type": "line", "line": line, "label": label, **ends, **axes})

    def limits(self, view: View, letter: str, name: str, scale: Scale, panel: int = 0) -> None:
        """Draw the limits on a metric that cut through the trials."""
        for limit in view.goal.limits:
            bound = np.array([limit.bound])
            if limit.metric == name and scale.low <= scale.coordinates(bound).item() <= scale.high:
                text = f"{'≤' if limit.sign > 0 else '≥'} {text_of(limit.bound)} "
                self.rule(letter, limit.bound, text, RED, panel)

    def _offer_both_views(self, axis: str, window: tuple[float, float]) -> None:
        """Add an axis that opens zoomed in to the buttons that say so and undo it."""
        labels = ("Zoomed in", "All")
        buttons: list[dict[str, Any]] = [{"label": own, "method": "relayout", "args": [{}]} for own in labels]
        (menu,) = self.layout.setdefault("updatemenus", [VIEW_BUTTONS | {"buttons": buttons}])
        menu["buttons"][0]["args"][0][f"{axis}.range"] = list(window)
        menu["buttons"][1]["args"][0][f"{axis}.autorange"] = True


def marker(role: Role, count: int, size: float = 1) -> dict[str, Any]:
    style = MARKERS[role] | {"size": MARKERS[role]["size"] * size}
    return (
        style
        if count <= CROWD
        else style | {"size": 0.75 * style["size"], "line": {"width": int("symbol" in style)}}
    )


def hovered(rows: Indices) -> dict[str, Any]:
    return {"customdata": rows.tolist(), "hoverinfo": "text"}


def hover_texts(view: View, at: Indices | None = None) -> dict[int, str]:
    """Return the metrics and settings of the shown trials, or of those at some of their positions.

    A page holds these once, for all its figures.
    """
    at = np.arange(len(view.rows)) if at is None else at
    positions = at.tolist()
    blocks = []
    for variables, limit, form in (
        (view.metrics, MAX_HOVER_METRICS, "<br>{}: <b>{}</b>"),
        (view.settings, MAX_HOVER_SETTINGS, "<br>{}: {}"),
    ):
        for variable in variables[:limit]:
            name = plain(variable.name)
            values = map(variable.values.__getitem__, positions)
            blocks.append(["" if own == "" else form.format(name, plain(text_of(own))) for own in values])
        if len(variables) > limit:
            blocks.append([f"<br>and {len(variables) - limit:,} more"] * len(at))
    return {
        row: f"<b>{view.noun.capitalize()} {row}</b> · {view.role_name(Role(role)).lower()}{''.join(lines)}"
        for row, role, *lines in zip(view.rows[at].tolist(), view.roles[at].tolist(), *blocks, strict=True)
    }


def _suffix(panel: int) -> str:
    return str(panel + 1) if panel else ""
