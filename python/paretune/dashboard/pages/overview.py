"""A study's first page, and its page of settings."""

from paretune.dashboard.activity import Activity
from paretune.dashboard.live import LiveStudy
from paretune.dashboard.page import Page, PartFigures
from paretune.dashboard.pages.front import front_section
from paretune.dashboard.pages.table import table_section
from paretune.dashboard.selection import curves_view, sampled_view, sampling_note
from paretune.report import sections
from paretune.report.markup import Html, joined, tag
from paretune.report.source import ReportData
from paretune.report.variables import text_of
from paretune.results.amounts import duration_text

OVERVIEW_ROWS = 10
EFFECT_POINTS = 6_000


def overview(page: Page, study: LiveStudy, results: ReportData, activity: Activity) -> Html:
    key = study, study.edits_version, study.columns.space

    def curves(part_figures: PartFigures) -> Html:
        view = curves_view(study, results)
        part_figures.explain(view)
        return sections.curves_of(view, part_figures)

    def progress(part_figures: PartFigures) -> Html:
        view = sampled_view(study, results, study.running_summary.milestones())
        figures = sections.progress_of(view, part_figures)
        thinned = (
            [f"{thinning.strip()} The lines are lower bounds."]
            if (thinning := sampling_note(study, view))
            else []
        )
        return figures and joined(
            figures, *(tag("p", line, class_="hint") for line in thinned + view.omissions)
        )

    running = joined(
        _running(page, activity), page.part("curves", key, study.mark, curves) if results.curves else ""
    )
    return joined(
        tag("section", front_section(page, study, results), sections.notes_of(results), id="front-section"),
        section("Running" if activity.trials else "Learning curves", "running", running),
        section("Trials", "trials", table_section(page, study, results, OVERVIEW_ROWS)),
        section(
            "Progress", "progress", page.part("progress", key, study.results_version, progress, is_slow=True)
        ),
        section("Events", "events", sections.events_of(results)),
    )


def settings(page: Page, study: LiveStudy, results: ReportData) -> Html:
    def make(part_figures: PartFigures) -> Html:
        view = sampled_view(study, results)
        part_figures.explain(view)
        figures = sections.settings_of(view, part_figures, sections.shares_of(view.results), EFFECT_POINTS)
        omissions = [line for line in (sampling_note(study, view).strip(), *view.omissions) if line]
        return joined(
            figures or tag("p", "No trial is complete yet.", class_="box"),
            sections.remarks(omissions, "note"),
        )

    key = study, study.edits_version, study.columns.space
    return tag(
        "section",
        page.part("settings", key, study.results_version, make, is_slow=True),
        id="settings-section",
    )


def section(heading: str, name: str, body: str) -> Html:
    return tag("section", tag("h2", heading), body, id=f"{name}-section") if body else joined()


def _running(page: Page, activity: Activity) -> Html:
    if not activity.trials:
        return joined()
    header = (
        tag("th", name, scope="col") for name in ("trial", "status", "step", *activity.metrics, "host", "age")
    )
    rows = []
    for trial in activity.trials:
        values = (trial.step, *map(trial.metrics.get, activity.metrics))
        cells = [trial.status, *("" if value is None else text_of(value, 6) for value in values)]
        cells += [trial.host, duration_text(round(trial.seconds))]
        number = tag("td", tag("a", str(trial.number), href=page.address.link(trial=trial.number)))
        state = "failed" if trial.status == "lost" else "running"
        rows.append(
            tag("tr", number, *(tag("td", cell) for cell in cells), data_trial=trial.number, class_=state)
        )
    table = tag("table", tag("thead", tag("tr", *header)), tag("tbody", *rows), id="running")
    more = tag("p", f"{activity.unlisted:,} more are running.", class_="hint") if activity.unlisted else ""
    return joined(tag("div", table, class_="box scroll"), more)
