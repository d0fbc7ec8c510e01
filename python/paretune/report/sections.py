"""The parts of a page that the report and the dashboard share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from paretune.report import curves, effects, progress, texts
from paretune.report.canvas import Canvas
from paretune.report.effects import importances
from paretune.report.markup import Html, joined, tag
from paretune.report.source import ReportData
from paretune.report.variables import text_of
from paretune.report.view import Role, View
from paretune.report.volumes import reference_of
from paretune.results.amounts import cost_text

MAX_EXPLAINED = 10
EFFECT_POINTS = 24_000


class Figures(dict[str, dict[str, Any]]):
    """A page's figures, by the id of the element in which its script draws each."""

    def add(self, name: str, canvas: Canvas, heading: str, caption: str = "", controls: str = "") -> Html:
        """Keep a figure, and return its place in the page."""
        self[name] = {"data": canvas.data, "layout": canvas.layout}
        plot = tag("div", id=name, class_="plot", style=f"height:{canvas.layout['height']}px")
        words = tag("div", tag("h3", heading), tag("p", caption) if caption else "")
        return tag("figure", tag("figcaption", words, controls), plot)


def header(title: str, results: ReportData, counts: list[tuple[str, str]]) -> Html:
    """Show the goal and the headline figures, each given with its label."""
    spent = [(cost_text(results.spent, results.goal.cost), "spent")] if results.spent else []
    numbers = (tag("li", tag("b", count), " ", label) for count, label in counts + spent)
    return tag(
        "header", tag("div", tag("h1", title), tag("p", texts.goal_line(results))), tag("ul", *numbers)
    )


def progress_of(view: View, figures: Figures) -> Html:
    names = view.goal.objectives
    if view.is_single or not len(view.results.eligible):
        return joined()
    point = zip(names, (reference_of(view) * view.goal.signs).tolist(), strict=True)
    reference = ", ".join(f"{name} = {text_of(value)}" for name, value in point)
    caption = f"What the front dominates, up to {reference}."
    volume = figures.add("progress", progress.progress(view), "Hypervolume", caption)
    which = "The front" if len(names) == 2 else "The front of two of the objectives"
    caption = f"{which} after each doubling of the {view.noun}s."
    canvas = progress.generations(view, (names[0], names[-1]))
    return tag(
        "div", volume, figures.add("generations", canvas, "Fronts by generation", caption), class_="halves"
    )


def shares_of(results: ReportData) -> effects.Shares:
    return importances(results, results.goal.objectives[:MAX_EXPLAINED])


def settings_of(view: View, figures: Figures, shares: effects.Shares, points: int = EFFECT_POINTS) -> Html:
    """Show how the settings bear on the objectives, with about `points` markers in all."""
    names = view.goal.objectives
    if not len(view.results.complete):
        return joined()
    parts = []
    if shares:
        caption = f"How much each setting explains among these {view.noun}s, alone or with others."
        parts.append(figures.add("importance", effects.importance(view, shares), "Importance", caption))
    if len(names) > MAX_EXPLAINED:
        view.omit(f"Settings are drawn against the first {MAX_EXPLAINED} of {len(names)} objectives.")
    for index, name in enumerate(names[:MAX_EXPLAINED] if view.settings else []):
        canvas = effects.effects(view, name, shares, points // len(names[:MAX_EXPLAINED]))
        parts.append(figures.add(f"effects-{index}", canvas, f"{name} against each setting"))
    blue = "the better the bluer" if view.is_single else "blue on the front"
    caption = f"A line per {view.noun}, {blue}. Drag along an axis to filter; click it to clear."
    return joined(
        *parts, figures.add("parallel", effects.parallel(view, shares), "Parallel coordinates", caption)
    )


def curves_of(view: View, figures: Figures) -> Html:
    if not view.results.curves:
        return joined()
    caption = "Hover over the end of a curve for its settings."
    if view.counts[Role.STOPPED]:
        caption = f"A cross marks where a trial was stopped. {caption}"
    return figures.add("curves", curves.learning_curves(view), "Metrics by step", caption)


def notes_of(results: ReportData) -> Html:
    """Show the remarks of `add_note`."""
    own = [note for note in results.notes if note["kind"] == "note"]
    return remarks(texts.events(replace(results, notes=own)), "note")


def events_of(results: ReportData) -> Html:
    """List what else was recorded."""
    others = [note for note in results.notes if note["kind"] != "note"]
    return items(texts.events(replace(results, notes=others)))


def remarks(lines: Sequence[str], kind: str) -> Html:
    return tag("div", *(tag("p", line) for line in lines), class_=kind) if lines else joined()


def items(lines: Sequence[str]) -> Html:
    return tag("ul", *(tag("li", line) for line in lines), class_="box") if lines else joined()
