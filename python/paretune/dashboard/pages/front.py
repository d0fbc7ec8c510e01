"""The front, with its sliders and the recommended trial."""

from paretune.dashboard.live import LiveStudy
from paretune.dashboard.page import Page, PartFigures
from paretune.dashboard.pages.axes import Axes
from paretune.dashboard.pages.limits import limits_in, sliders
from paretune.dashboard.queries import LimitedFront
from paretune.dashboard.selection import sampled_view, sampling_note
from paretune.report import sections, texts
from paretune.report.markup import Html, joined, tag
from paretune.report.source import ReportData
from paretune.report.view import Role, View


def front_section(page: Page, study: LiveStudy, results: ReportData) -> Html:
    address, limits = page.address, limits_in(page.address, study)
    best_in = address["best"] if address.get("best") in study.goal.objectives else None

    def limited() -> LimitedFront | ValueError:
        try:
            return LimitedFront(study, **limits)
        except ValueError as contradiction:
            return contradiction

    front = page.cached("limited front", (study, study.edits_version, study.goal, repr(limits)), limited)

    def make(part_figures: PartFigures) -> Html:
        axes = Axes(address, study)
        view = whole = sampled_view(study, results, study.running_summary.milestones())
        canvas = axes.figure(whole)
        if isinstance(front, LimitedFront) and (best_in or any(limits.values())):
            narrowed = front.narrowed(results, best_in)
            view = sampled_view(study, narrowed, whole.rows)
            before, canvas = canvas.layout, axes.figure(view)
            if front.is_cut:
                # The axes hold still while a slider moves.
                canvas.layout |= {key: before.get(key, []) for key in ("xaxis", "yaxis", "updatemenus")}
        part_figures.explain(view)
        heading = "Results" if view.is_single else "Pareto front"
        caption = f"Click a trial to open it.{sampling_note(study, view)}"
        figure = part_figures.add("front", canvas, heading, caption, axes.pickers(whole))
        side = sliders(address, study, whole, limits, best_in)
        if isinstance(front, LimitedFront) and view.counts[Role.PICK]:
            side = joined(side, tag("div", texts.card(view), data_trial=view.results.pick, id="pick"))
        warnings = [f"No result: {front}."] if isinstance(front, ValueError) else _warnings(study, view)
        opening = tag("div", figure, tag("div", side, class_="side") if side else "", class_="opening")
        # The card beside the sliders has no room for these.
        picks = sections.remarks(texts.picks(view.results), "picks")
        return joined(opening, picks, sections.remarks(warnings, "warning"))

    part_key = study, study.edits_version, study.columns.space
    return page.part("front", part_key, (study.results_version, address.having("")), make)


def _warnings(study: LiveStudy, view: View) -> list[str]:
    if view.counts[Role.PICK] or not sampling_note(study, view):
        return texts.warnings(view.results)
    # The nearest miss among a sample might not be the nearest of all.
    return ["No result: no complete trial is within the limits."]
