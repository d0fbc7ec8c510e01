"""What surrounds every page of a study, and which page an address means."""

from paretune.dashboard.activity import Activity, activity_of
from paretune.dashboard.live import LiveStudy, Store
from paretune.dashboard.page import Address, Page
from paretune.dashboard.pages.compare import compare_page
from paretune.dashboard.pages.controls import select
from paretune.dashboard.pages.overview import overview, settings
from paretune.dashboard.pages.table import table_section
from paretune.dashboard.pages.trial import trial_page
from paretune.dashboard.selection import results_now
from paretune.report import sections
from paretune.report.markup import Html, joined, tag
from paretune.report.source import ReportData
from paretune.storage.opening import DEFAULT_NAME

VIEWS = ("overview", "trials", "settings", "compare")
TABLE_ROWS = 50


def render(page: Page, store: Store, usual_name: str | None) -> tuple[str, Html]:
    """Return the title and the body. Without a study in the address, it is the given or the newest one."""
    address = page.address
    names = store.names()
    name = next(name for name in (address.get("study"), usual_name, names[-1]) if name in names)
    study = store.study(name)
    results = results_now(page, study)
    activity = activity_of(study)
    source = store.location.path.name if store.location.path else store.location.database
    title = source if name == DEFAULT_NAME else name
    number = address.number("trial")
    view = address["view"] if address.get("view") in VIEWS else VIEWS[0]
    if number is not None:
        body = trial_page(page, study, results, number)
    elif view == "trials":
        table = table_section(page, study, results, TABLE_ROWS)
        body = tag("section", table or tag("p", "No trial has started yet.", class_="box"), id="all-trials")
    elif view == "settings":
        body = settings(page, study, results)
    elif view == "compare":
        body = compare_page(page, store, names, study)
    else:
        body = overview(page, study, results, activity)
    wanted = address.get("study", name)
    missing = [] if wanted == name else [f"The store has no study {wanted!r}; this is {name!r}."]
    return title, joined(
        _navigation(address, names, name, view if number is None else None),
        sections.header(title, results, _counts(study, results)),
        _activity(activity),
        tag("main", sections.remarks(missing, "warning"), body, data_study=name, id="main"),
    )


def _navigation(address: Address, names: list[str], name: str, current: str | None) -> Html:
    links = (
        tag(
            "a",
            view.capitalize(),
            href=address.link(view=view, trial=None, log=None),
            aria_current="page" if view == current else None,
        )
        for view in VIEWS
    )
    picker = select("Study", "study", ((own, own) for own in names), name) if len(names) > 1 else ""
    return tag("nav", tag("b", "paretune"), *links, picker)


def _counts(study: LiveStudy, results: ReportData) -> list[tuple[str, str]]:
    found = {"trial" if len(results) == 1 else "trials": len(results)}
    if len(study.goal.objectives) > 1:
        found["on the front"] = len(results.front)
    others = study.state_counts.counts | {"reruns": len(results.picks.reruns)}
    found |= {name: count for name, count in others.items() if count}
    return [(f"{count:,}", label) for label, count in found.items()]


def _activity(activity: Activity) -> Html:
    state = tag("span", activity.state, class_="state live" if activity.is_running else "state")
    bars = (
        tag("label", tag("progress", value=f"{min(own.fraction, 1):.3f}"), own.text)
        for own in activity.shares
    )
    left = tag("span", f"{activity.time_left} left") if activity.time_left else ""
    return tag("div", state, *bars, left, id="activity")
