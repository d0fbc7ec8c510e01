"""The figure of the front, on any two axes that the user picks."""

from dataclasses import replace

import numpy as np

from paretune.dashboard.columns import Column, columns_of
from paretune.dashboard.live import LiveStudy
from paretune.dashboard.page import Address
from paretune.dashboard.pages.controls import row_of, select
from paretune.report import fronts
from paretune.report.canvas import Canvas
from paretune.report.markup import Html, joined, tag
from paretune.report.scales import Scale, objective_scale, setting_scale
from paretune.report.view import Role, View
from paretune.results.scales import suits_log

HEIGHT = 460


class Axes:
    """By default the first two objectives, or the only one by trial."""

    def __init__(self, address: Address, study: LiveStudy) -> None:
        self._address = address
        numeric = {*study.goal.required, *study.columns.metrics.columns}
        self._offered = {
            key: column
            for key, column in columns_of(study).items()
            if key not in ("state", "error") and (column.kind != "metric" or column.name in numeric)
        }
        usual = ["trial", *(f"metric.{name}" for name in study.goal.objectives[:2])][-2:]
        self._columns = {
            letter: self._offered.get(address.get(letter, ""), self._offered[key])
            for letter, key in zip("xy", usual, strict=True)
        }

    def figure(self, view: View) -> Canvas:
        x, y = self._columns.values()
        if not (view.roles <= Role.STOPPED).any():
            return fronts.front(view, view.goal.objectives)
        if y.kind == "objective" and x.key == "trial":
            canvas = fronts.front(view, [y.name])
        elif x.kind == y.kind == "objective" and x.name != y.name:
            canvas = fronts.front(view, [x.name, y.name])
        else:
            canvas = self._scatter(view)
        for letter in "xy":
            if (scale := self._rescaled(view, letter)) is not None:
                axis = canvas.layout[f"{letter}axis"]
                canvas.layout[f"{letter}axis"] = scale.axis() | {"title": axis["title"]}
                # The buttons' ranges are those of the other scale, so neither axis opens zoomed in.
                for name in ("xaxis", "yaxis") if canvas.layout.pop("updatemenus", None) else ():
                    canvas.layout[name].pop("range", None)
        choices = self._address.having("x", "y")
        canvas.layout |= {"height": HEIGHT, "uirevision": repr(choices)}
        return canvas

    def pickers(self, view: View) -> Html:
        options = [(key, column.name) for key, column in self._offered.items()]
        controls = []
        for letter, column in self._columns.items():
            switch = joined()
            if self._fits_log(view, letter):
                is_log = (self._rescaled(view, letter) or _scale(view, column)).log
                link = self._address.link({f"{letter}scale": "linear" if is_log else "log"})
                switch = tag("a", "log", href=link, aria_current="true" if is_log else None)
            controls.append(tag("div", select(letter, letter, options, column.key), switch, class_="chips"))
        return row_of(*controls)

    def _fits_log(self, view: View, letter: str) -> bool:
        variable = self._columns[letter].read(view.rows[view.roles <= Role.STOPPED])
        values = variable.positions[~np.isnan(variable.positions)]
        return variable.labels is None and len(values) > 0 and bool(((values > 0) & (values < np.inf)).all())

    def _rescaled(self, view: View, letter: str) -> Scale | None:
        """Return the scale that the user has switched an axis to, if any."""
        wanted = self._address.get(f"{letter}scale")
        if wanted not in ("log", "linear") or not self._fits_log(view, letter):
            return None
        values = self._columns[letter].read(view.rows[view.roles <= Role.STOPPED]).positions
        return Scale.of("", values, wanted == "log")

    def _scatter(self, view: View) -> Canvas:
        canvas = Canvas(HEIGHT)
        scales = {letter: _scale(view, column) for letter, column in self._columns.items()}
        canvas.axes(scales["x"], scales["y"])
        for letter, column in self._columns.items():
            if column.kind in ("objective", "metric"):
                canvas.limits(view, letter, column.name, scales[letter])
        x, y = (column.read(view.rows).positions for column in self._columns.values())
        # With the same shifts on both axes, two listed settings would be drawn as diagonals.
        canvas.trials(view, scales["x"].scatter(x, view.rows), scales["y"].scatter(y, view.rows**2 % 1009))
        return canvas


def _scale(view: View, column: Column) -> Scale:
    if column.kind == "objective":
        return objective_scale(view, column.name)
    variable = column.read(view.rows)
    is_log = (
        variable.log if column.kind == "setting" else column.key != "trial" and suits_log(variable.positions)
    )
    return setting_scale(view, replace(variable, log=is_log))
