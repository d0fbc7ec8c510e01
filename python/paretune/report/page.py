"""The report as one HTML page."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from paretune._core import __version__
from paretune.report import curves, effects, fronts, progress, texts
from paretune.report.canvas import Canvas, hover_texts
from paretune.report.importance import importances
from paretune.report.markup import Html, joined, tag
from paretune.report.source import Results
from paretune.report.variables import text_of
from paretune.report.view import MAX_ROWS, MIN_ROWS, Role, View
from paretune.report.volumes import reference_of

MAX_BYTES = 9_500_000
MAX_EXPLAINED = 10
EFFECT_POINTS = 24_000
# The page fetches nothing, and the browser is told to hold it to that. Plotly's WebGL code needs eval.
POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; "
    "img-src data: blob:"
)
SIGNATURE = "Made by paretune"
HEAD = Html(
    f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{POLICY}">'
    '<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">'
)


def unasked(path: Path) -> Path:
    """Return a path that the user did not choose, unless a file other than a report lies there."""
    if path.is_file() and (page := path.read_bytes()) and f"<footer>{SIGNATURE} ".encode() not in page:
        raise FileExistsError(f"{path} exists and is not a report; name the page to write, or to replace")
    return path


def page_of(results: Results, title: str) -> bytes:
    """Return the page, with fewer trials if long texts make it too large."""
    shares, limit = importances(results, results.goal.objectives[:MAX_EXPLAINED]), MAX_ROWS
    while True:
        view = View(results, limit)
        page = _Page(view, shares).html(title).encode(errors="backslashreplace")
        limit = len(view.rows) * 2 // 3
        if len(page) <= MAX_BYTES or limit < MIN_ROWS:
            return page


class _Page:
    def __init__(self, view: View, shares: effects.Shares) -> None:
        self._view, self._shares, self._results = view, shares, view.results
        self._figures: dict[str, dict[str, Any]] = {}

    def html(self, title: str) -> str:
        from plotly.io.json import to_json_plotly
        from plotly.offline import get_plotlyjs

        view, noun = self._view, self._view.noun
        sections = {
            "Result" if view.is_single else "Front": self._front(),
            "Progress": self._progress(),
            "Settings": self._settings(),
            "Learning curves": self._curves(),
            "Failures": self._failures(),
            f"{noun.capitalize()}s": self._table(),
            "Events": _items(texts.events(self._results)),
        }
        sections["Left out"] = _items(view.omissions)
        anchors = {
            name: name.lower().replace(" ", "-") + "-section" for name, body in sections.items() if body
        }
        body = [
            tag("section", tag("h2", name) if index else "", sections[name], id=anchor)
            for index, (name, anchor) in enumerate(anchors.items())
        ]
        # The encoder writes "<" as an escape, so no text can end the script element.
        data = to_json_plotly({"figures": self._figures, "hovers": hover_texts(view)}, engine="json")
        return "<!DOCTYPE html>" + tag(
            "html",
            tag("head", HEAD, tag("title", title), tag("style", _asset("page.css"))),
            tag(
                "body",
                self._header(title),
                tag("nav", *(tag("a", name, href=f"#{anchor}") for name, anchor in anchors.items())),
                tag("main", *body),
                tag("footer", f"{SIGNATURE} {__version__}"),
                tag("script", Html(data), type="application/json", id="data"),
                tag("script", Html(get_plotlyjs())),
                tag("script", _asset("page.js")),
            ),
            lang="en",
        )

    def _header(self, title: str) -> Html:
        numbers = (tag("li", tag("b", count), " ", label) for count, label in texts.counts(self._results))
        return tag(
            "header",
            tag("div", tag("h1", title), tag("p", texts.goal_line(self._results))),
            tag("ul", *numbers),
        )

    def _figure(self, name: str, canvas: Canvas, heading: str, caption: str = "") -> Html:
        self._figures[name] = {"data": canvas.data, "layout": canvas.layout}
        plot = tag("div", id=name, class_="plot", style=f"height:{canvas.layout['height']}px")
        return tag(
            "figure", tag("figcaption", tag("h3", heading), tag("p", caption) if caption else ""), plot
        )

    def _front(self) -> Html:
        view, names, noun = self._view, self._view.goal.objectives, self._view.noun
        caption = f"Hover over a {noun} for its settings, and click to hold them."
        if not view.is_single:
            caption = f"No {noun} beats one on the front in every objective. {caption}"
        figure = self._figure(
            "front",
            fronts.front(view, names),
            f"{names[0]} by {noun}" if view.is_single else "Pareto front",
            caption,
        )
        has_pick = bool(view.counts[Role.PICK])
        parts = [tag("div", figure, texts.card(view) if has_pick else "", class_="opening")]
        if warnings := texts.warnings(self._results):
            parts.append(tag("div", *(tag("p", line) for line in warnings), class_="warning"))
        if len(view.rows) < len(self._results):
            parts.append(tag("p", view.omissions[0], class_="note"))
        if has_pick and len(names) == 3:
            parts.append(
                self._figure("cube", fronts.cube(view, names), "In three dimensions", "Drag to turn it.")
            )
        if has_pick and len(names) > 3:
            caption = f"A {noun} of the front may look dominated in any one pair."
            parts.append(self._figure("pairs", fronts.pairs(view, names), "Pairs of objectives", caption))
        return joined(*parts)

    def _progress(self) -> Html:
        view, names = self._view, self._view.goal.objectives
        if view.is_single or not len(self._results.eligible):
            return joined()
        point = zip(names, (reference_of(view) * view.goal.signs).tolist(), strict=True)
        reference = ", ".join(f"{name} = {text_of(value)}" for name, value in point)
        which = "The front" if len(names) == 2 else "The front of two of the objectives"
        caption = f"{which} after each doubling of the {view.noun}s."
        return tag(
            "div",
            self._figure(
                "progress",
                progress.progress(view),
                "Hypervolume",
                f"What the front dominates, up to {reference}.",
            ),
            self._figure(
                "generations",
                progress.generations(view, (names[0], names[-1])),
                "Fronts by generation",
                caption,
            ),
            class_="halves",
        )

    def _settings(self) -> Html:
        view, shares, names = self._view, self._shares, self._view.goal.objectives
        if not len(self._results.complete):
            return joined()
        parts = []
        if shares:
            caption = f"How much each setting explains among these {view.noun}s, alone or with others."
            parts.append(self._figure("importance", effects.importance(view, shares), "Importance", caption))
        if len(names) > MAX_EXPLAINED:
            view.omit(f"Settings are drawn against the first {MAX_EXPLAINED} of {len(names)} objectives.")
        for index, name in enumerate(names[:MAX_EXPLAINED] if view.settings else []):
            canvas = effects.effects(view, name, shares, EFFECT_POINTS // len(names[:MAX_EXPLAINED]))
            parts.append(self._figure(f"effects-{index}", canvas, f"{name} against each setting"))
        blue = "the better the bluer" if view.is_single else "blue on the front"
        caption = f"A line per {view.noun}, {blue}. Drag along an axis to filter; click it to clear."
        return joined(
            *parts, self._figure("parallel", effects.parallel(view, shares), "Parallel coordinates", caption)
        )

    def _curves(self) -> Html:
        if not self._results.curves:
            return joined()
        caption = "A cross marks where a trial was stopped. " * bool(self._view.counts[Role.STOPPED])
        caption += "Hover over the end of a curve for its settings."
        return self._figure("curves", curves.learning_curves(self._view), "Metrics by step", caption)

    def _failures(self) -> Html:
        return (
            tag("div", texts.failures(self._view), class_="box")
            if self._view.counts[Role.FAILED]
            else joined()
        )

    def _table(self) -> Html:
        hint = tag("p", "Click a heading to sort.", class_="hint")
        return (
            joined(hint, tag("div", texts.table(self._view), class_="box scroll"))
            if len(self._results)
            else joined()
        )


def _items(lines: list[str]) -> Html:
    return tag("ul", *(tag("li", line) for line in lines), class_="box") if lines else joined()


def _asset(name: str) -> Html:
    return Html(files("paretune.report").joinpath(name).read_text(encoding="utf-8"))
