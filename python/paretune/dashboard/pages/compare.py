"""Two studies side by side."""

import numpy as np

from paretune.dashboard.live import LiveStudy, Store
from paretune.dashboard.page import Page, PartFigures
from paretune.dashboard.pages.controls import row_of, select
from paretune.dashboard.selection import results_now, sampled_view, sampling_note
from paretune.history import STATE_NAMES
from paretune.kernels.pareto import is_nondominated
from paretune.report import comparison, sections, texts
from paretune.report.markup import Html, joined, tag
from paretune.report.source import ReportData
from paretune.report.variables import text_of
from paretune.report.view import Role
from paretune.results.amounts import cost_text


def compare_page(page: Page, store: Store, names: list[str], study: LiveStudy) -> Html:
    others = [name for name in names if name != study.name]
    if not others:
        return tag(
            "p", "The store holds only this study. Another name= in Study adds a second.", class_="box"
        )
    chosen = page.address["other"] if page.address.get("other") in others else others[-1]
    studies = {str(study.name): study, chosen: store.study(chosen)}
    results = {name: results_now(page, own) for name, own in studies.items()}
    picker = select(f"{study.name} against", "other", ((name, name) for name in others), chosen)
    key = tuple((own, own.edits_version) for own in studies.values()), page.address.having("x", "y")
    version = tuple(own.mark for own in studies.values())
    body = page.part(
        "compare",
        key,
        version,
        lambda part_figures: _compared(page, studies, results, part_figures),
        is_slow=True,
    )
    return tag("section", row_of(picker), body, id="compare-section")


def _compared(
    page: Page, studies: dict[str, LiveStudy], results: dict[str, ReportData], part_figures: PartFigures
) -> Html:
    views = {
        name: sampled_view(own, results[name], own.running_summary.milestones())
        for name, own in studies.items()
    }
    facts = {name: _facts(own, results[name]) for name, own in studies.items()}
    try:
        objectives = comparison.shared_objectives(views)
    except ValueError as error:
        return joined(sections.remarks([f"Nothing is drawn, since {error}."], "warning"), _table(facts))
    options = [(f"metric.{name}", name) for name in objectives]
    x, y = (
        dict(options).get(page.address.get(axis, ""), usual)
        for axis, usual in zip("xy", objectives * 2, strict=False)
    )
    pickers = row_of(select("x", "x", options, f"metric.{x}"), select("y", "y", options, f"metric.{y}"))
    canvas = comparison.fronts(views, list(dict.fromkeys([x, y])))
    canvas.layout["uirevision"] = f"{x} {y}"
    is_thinned = any(sampling_note(studies[name], view) for name, view in views.items())
    caption = "A star marks each study's recommended trial."
    if is_thinned:
        caption += " A sample of the trials is drawn."
    figure = part_figures.add("compared", canvas, "Fronts", caption, pickers if len(objectives) > 1 else "")
    progress = joined()
    if len(objectives) > 1 and (reference := comparison.common_reference(views)) is not None:
        caption = "By trial, up to one reference for both."
        progress = part_figures.add(
            "compared-progress", comparison.progress(views, reference), "Hypervolume", caption
        )
        losses = [own.goal.losses(own.metrics, own.front) for own in results.values()]
        unbeaten = np.split(is_nondominated(np.concatenate(losses)), [len(losses[0])])
        for name, own in zip(studies, unbeaten, strict=True):
            facts[name]["on the joint front"] = f"{own.sum():,}"
    cards = (
        tag("div", tag("h3", name), texts.card(view) if view.counts[Role.PICK] else "", class_="side")
        for name, view in views.items()
    )
    return joined(
        tag("div", figure, tag("div", _table(facts), class_="side"), class_="opening"),
        tag("div", *cards, class_="pair"),
        progress,
    )


def _facts(study: LiveStudy, results: ReportData) -> dict[str, str]:
    goal, front, counts = study.goal, results.front, study.state_counts.counts
    facts = {"trials": f"{study.columns.count:,}"}
    facts |= {name: f"{count:,}" for name, count in counts.items() if count}
    facts["spent"] = cost_text(study.spent, goal.cost)
    if len(front):
        best = goal.losses(results.metrics, front).min(axis=0) * goal.signs
        facts |= {
            f"best {name}": text_of(own, 6) for name, own in zip(goal.objectives, best.tolist(), strict=True)
        }
    return facts | ({"on its front": f"{len(front):,}"} if len(goal.objectives) > 1 else {})


def _table(facts: dict[str, dict[str, str]]) -> Html:
    named = dict.fromkeys(label for own in facts.values() for label in own)
    labels = sorted(named, key=lambda label: label not in ("trials", *STATE_NAMES))
    colored = zip(facts, comparison.COLORS, strict=False)
    header = tag(
        "tr", tag("td"), *(tag("th", name, scope="col", style=f"color:{color}") for name, color in colored)
    )
    rows = (
        tag("tr", tag("th", label, scope="row"), *(tag("td", own.get(label, "–")) for own in facts.values()))
        for label in labels
    )
    return tag(
        "div", tag("table", tag("thead", header), tag("tbody", *rows), id="sides"), class_="box scroll"
    )
