"""One trial's page: its settings, metrics, error, curves, logs and files."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path, PurePosixPath
from urllib.parse import urlencode

import numpy as np

from paretune.dashboard import files
from paretune.dashboard.activity import running_trial
from paretune.dashboard.live import LiveStudy
from paretune.dashboard.page import Page, PartFigures
from paretune.dashboard.pages.overview import section
from paretune.dashboard.selection import view_of
from paretune.history import RUNNING
from paretune.report import sections
from paretune.report.curves import learning_curves
from paretune.report.markup import Html, joined, tag
from paretune.report.source import ReportData
from paretune.report.texts import value_cell
from paretune.report.variables import shortened
from paretune.report.view import Role
from paretune.results.amounts import cost_text, duration_text

LOG_SUFFIXES = (".log", ".out", ".err", ".txt", ".jsonl")
MAX_LOGS = 12
MAX_IMAGES = 12
MAX_ERROR_LENGTH = 50_000


def trial_page(page: Page, study: LiveStudy, results: ReportData, number: int) -> Html:
    if number >= len(results):
        return tag("p", f"There is no trial {number} yet; the study has {len(results):,}.", class_="warning")
    history, view = study.columns, view_of(results, np.array([number]))
    at = int(view.rows.searchsorted(number))
    role = Role(view.roles[at])

    def curves(part_figures: PartFigures) -> Html:
        part_figures.explain(view)
        canvas = learning_curves(view, focus=number)
        canvas.layout["uirevision"] = number
        return part_figures.add("trial-curves", canvas, "Metrics by step")

    version = history.curves.last_row(number), study.results_version
    metrics = history.metrics_of(number)
    metrics = {name: metrics[name] for name in study.goal.required if name in metrics} | metrics
    settings = {own.name: own.values[at] for own in view.settings if own.values[at] != ""}
    notes = [note for note in results.notes if note.get("trial") == number]
    neighbours = (
        tag(
            "a", label, href=page.address.link(trial=target, log=None) if 0 <= target < len(results) else None
        )
        for label, target in (("Previous", number - 1), ("Next", number + 1))
    )
    heading = tag(
        "h2", f"Trial {number}", tag("span", view.role_name(role), class_=f"badge {role.name.lower()}")
    )
    message, _, traceback = shortened(history.errors.get(number, ""), MAX_ERROR_LENGTH).partition("\n")
    top = tag(
        "section",
        tag("div", heading, *neighbours, class_="heading"),
        tag("div", tag("p", message), tag("pre", traceback) if traceback else "", id="error")
        if message
        else "",
        sections.notes_of(replace(results, notes=notes)),
        sections.events_of(replace(results, notes=notes)),
        tag(
            "div",
            _listing("Metrics", metrics),
            _listing("Settings", settings),
            _listing("Run", _run(study, number)),
            class_="thirds",
            id="facts",
        ),
        page.part("trial", (study, study.edits_version, number), version, curves)
        if number in history.curves
        else "",
        id="trial-section",
    )
    directory = files.directory_of(study, number)
    return joined(top, _files(page, study, number, directory) if directory else "")


def _run(study: LiveStudy, number: int) -> dict[str, object]:
    history, trial = study.columns, study.trials[number]
    facts: dict[str, object] = {}
    seconds = trial.duration
    if history.states[number] == RUNNING:
        running = running_trial(study, number)
        seconds = round(running.seconds)
        facts |= {"status": running.status, "host": running.host}
    if number in history.curves:
        facts["step"] = history.curves.last_step(number)
    # Imported trials have no times.
    if (started := history.started[number]) > 0:
        facts["started"] = f"{datetime.fromtimestamp(started).astimezone():%Y-%m-%d %H:%M:%S %Z}"
    if seconds >= 0:
        facts["duration"] = duration_text(seconds)
    if study.goal.cost:
        facts["cost"] = cost_text(trial.cost, study.goal.cost)
    return facts | {"seed": trial.seed}


def _listing(heading: str, values: Mapping[str, object]) -> Html:
    pairs = (
        tag("div", tag("dt", name), value_cell("dd", value if isinstance(value, float) else str(value)))
        for name, value in values.items()
    )
    return tag("div", tag("h3", heading), tag("dl", *pairs), class_="box") if values else joined()


def _files(page: Page, study: LiveStudy, number: int, directory: Path) -> Html:
    def url(name: str) -> str:
        return "file?" + urlencode(
            {"study": study.name, "trial": number, "name": name}, errors="surrogateescape"
        )

    listed = files.list_files(directory)
    suffixes = {file: PurePosixPath(file.name).suffix.lower() for file in listed}
    logs = [file.name for file in listed if suffixes[file] in LOG_SUFFIXES and file.size][:MAX_LOGS]
    tail = joined()
    if logs:
        # A failure is explained on standard error.
        usual = "stderr.log" if number in study.columns.errors else "stdout.log"
        chosen = next(name for name in (page.address.get("log"), usual, logs[0]) if name in logs)
        tabs = (
            tag("a", name, href=page.address.link(log=name), aria_current="true" if name == chosen else None)
            for name in logs
        )
        tail = joined(
            tag("div", *tabs, class_="chips"), tag("pre", files.tail_of(directory, chosen), id="log")
        )
    rows = (
        tag("div", tag("dt", tag("a", name, href=url(name), target="_blank")), tag("dd", _size_text(size)))
        for name, size in listed
    )
    images = [
        # With the size in its address, the browser fetches a picture again once it has been redrawn.
        tag("img", src=f"{url(file.name)}&size={file.size}", alt=file.name, title=file.name)
        for file in listed
        if suffixes[file] in files.IMAGE_TYPES
    ]
    gallery = tag("div", *images[:MAX_IMAGES], class_="gallery") if images else ""
    listing = tag("div", tag("code", str(directory)), tag("dl", *rows), gallery, class_="box")
    return joined(section("Log", "log", tail), section("Files", "files", listing))


def _size_text(size: int) -> str:
    power = min((len(str(size)) - 1) // 3, 4)
    return f"{size / 1000**power:.{int(power > 0)}f} {('bytes', 'kB', 'MB', 'GB', 'TB')[power]}"
