"""The report as one HTML page."""

from importlib.resources import files
from pathlib import Path

from paretune.kernels.version import __version__
from paretune.report import effects, fronts, sections, texts
from paretune.report.canvas import hover_texts
from paretune.report.markup import Html, joined, tag
from paretune.report.sections import Figures
from paretune.report.source import ReportData
from paretune.report.view import MAX_ROWS, MIN_ROWS, Role, View

MAX_BYTES = 9_500_000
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


def replaceable(path: Path) -> Path:
    """Return a path that the user did not choose, unless a file other than a report lies there."""
    if path.is_file() and (page := path.read_bytes()) and f"<footer>{SIGNATURE} ".encode() not in page:
        raise FileExistsError(f"{path} exists and is not a report; name the page to write, or to replace")
    return path


def page_of(results: ReportData, title: str) -> bytes:
    """Return the page, with fewer trials if long texts make it too large."""
    shares = sections.shares_of(results)
    limit = MAX_ROWS
    while True:
        view = View(results, limit)
        page = _html(view, shares, title).encode(errors="backslashreplace")
        limit = len(view.rows) * 2 // 3
        if len(page) <= MAX_BYTES or limit < MIN_ROWS:
            return page


def _html(view: View, shares: effects.Shares, title: str) -> str:
    from plotly.io.json import to_json_plotly
    from plotly.offline import get_plotlyjs

    results = view.results
    figures = Figures()
    bodies = {
        "Result" if view.is_single else "Front": _front(view, figures),
        "Progress": sections.progress_of(view, figures),
        "Settings": sections.settings_of(view, figures, shares),
        "Learning curves": sections.curves_of(view, figures),
        "Failures": tag("div", texts.failures(view), class_="box") if view.counts[Role.FAILED] else "",
        f"{view.noun.capitalize()}s": _table(view),
        "Events": sections.events_of(results),
    }
    bodies["Left out"] = sections.items(view.omissions)
    anchors = {name: name.lower().replace(" ", "-") + "-section" for name, body in bodies.items() if body}
    body = [
        tag("section", tag("h2", name) if index else "", bodies[name], id=anchor)
        for index, (name, anchor) in enumerate(anchors.items())
    ]
    # The encoder writes "<" as an escape, so no text can end the script element.
    data = to_json_plotly({"figures": figures, "hovers": hover_texts(view)}, engine="json")
    return "<!DOCTYPE html>" + tag(
        "html",
        tag("head", HEAD, tag("title", title), tag("style", _asset("page.css"))),
        tag(
            "body",
            sections.header(title, results, texts.counts(results)),
            tag("nav", *(tag("a", name, href=f"#{anchor}") for name, anchor in anchors.items())),
            tag("main", *body),
            tag("footer", f"{SIGNATURE} {__version__}"),
            tag("script", Html(data), type="application/json", id="data"),
            tag("script", Html(get_plotlyjs())),
            tag("script", _asset("plots.js"), _asset("page.js")),
        ),
        lang="en",
    )


def _front(view: View, figures: Figures) -> Html:
    names, noun = view.goal.objectives, view.noun
    caption = f"Hover over a {noun} for its settings, and click to hold them."
    if not view.is_single:
        caption = f"No {noun} beats one on the front in every objective. {caption}"
    heading = f"{names[0]} by {noun}" if view.is_single else "Pareto front"
    figure = figures.add("front", fronts.front(view, names), heading, caption)
    has_pick = bool(view.counts[Role.PICK])
    parts = [
        tag("div", figure, texts.card(view) if has_pick else "", class_="opening"),
        sections.remarks(texts.warnings(view.results), "warning"),
        sections.notes_of(view.results),
    ]
    if len(view.rows) < len(view.results):
        parts.append(tag("p", view.omissions[0], class_="note"))
    if has_pick and len(names) == 3:
        parts.append(figures.add("cube", fronts.cube(view, names), "In three dimensions", "Drag to turn it."))
    if has_pick and len(names) > 3:
        caption = f"A {noun} of the front may look dominated in any one pair."
        parts.append(figures.add("pairs", fronts.pairs(view, names), "Pairs of objectives", caption))
    return joined(*parts)


def _table(view: View) -> Html:
    if not len(view.results):
        return joined()
    hint = tag("p", "Click a heading to sort.", class_="hint")
    return joined(hint, tag("div", texts.table(view), class_="box scroll"))


def _asset(name: str) -> Html:
    return Html(files("paretune.report").joinpath(name).read_text(encoding="utf-8"))
