"""The table, which sorts and filters all of a study's trials and shows them a page at a time."""

from dataclasses import replace

import numpy as np

from paretune.dashboard.columns import Column, columns_of
from paretune.dashboard.filters import Test, parse_filter
from paretune.dashboard.live import LiveStudy
from paretune.dashboard.page import Address, Page
from paretune.dashboard.queries import Ranking
from paretune.dashboard.summary import error_line
from paretune.history import FAILED, STATE_NAMES
from paretune.kernels.arrays import Indices, Mask
from paretune.report.markup import Html, joined, tag
from paretune.report.source import ReportData
from paretune.report.texts import value_cell
from paretune.report.view import Role, View

# Trials are ranked this far ahead, so that turning a page needs no new pass through all of them.
DEPTH = 500
MAX_ERRORS = 5
MAX_FILTER_LENGTH = 500


def table_section(page: Page, study: LiveStudy, results: ReportData, size: int) -> Html:
    address = page.address
    columns = columns_of(study)
    column = columns.get(address.get("sort", ""), columns["trial"])
    is_descending = address.get("order", "descending") == "descending"
    first = min(address.number("from") or 0, len(results))
    depth = DEPTH * ((first + size) // DEPTH + 1)

    def ranking() -> tuple[Ranking, str]:
        try:
            tests, mistake = parse_filter(address.get("filter", "")[:MAX_FILTER_LENGTH], columns.values()), ""
        except ValueError as error:
            tests, mistake = [], str(error)
        return Ranking(study, _groups(address, study) + tests, column, is_descending, depth), mistake

    query = address.having("filter", "show", "error"), column.key, is_descending, depth, tuple(columns)
    ranked, mistake = page.cached("ranking", (study, study.edits_version, query), ranking)

    def make() -> Html:
        rows, total = ranked.among(results.front) if address.get("show") == "front" else ranked.of_all()
        start = first if first < total else 0
        rows = rows[start : start + size]
        return joined(
            _filters(address, study, results),
            tag("p", mistake, class_="warning", id="mistake") if mistake else "",
            _errors(address, study) if address.get("show") == "failed" else "",
            tag(
                "div",
                _table(address, results, columns, rows, column, is_descending),
                class_="box scroll",
                id="rows",
            ),
            _pager(address, start, size, total),
        )

    return (
        page.cached("table", (study, address.having(""), size), make, study.mark)
        if len(results)
        else joined()
    )


def _groups(address: Address, study: LiveStudy) -> list[Test]:
    """Return the tests for the state and the error that were clicked."""
    history = study.columns
    tests: list[Test] = []

    def has_error(rows: Indices) -> Mask:
        return np.array([error_line(history, row) == address["error"] for row in rows.tolist()], dtype=bool)

    if address.get("show") in STATE_NAMES:
        state = STATE_NAMES.index(address["show"])
        tests.append(lambda rows: history.states[rows] == state)
        if state == FAILED and "error" in address:
            tests.append(has_error)
    return tests


def _filters(address: Address, study: LiveStudy, results: ReportData) -> Html:
    counts = {"all": len(results), "front": len(results.front) if len(study.goal.objectives) > 1 else 0}
    chosen = address.get("show", "all")
    chips = (
        tag(
            "a",
            f"{name.capitalize()} ",
            tag("b", f"{count:,}"),
            href=address.link({"from": None}, show=name, error=None),
            aria_current="true" if name == chosen else None,
        )
        for name, count in (counts | study.state_counts.counts).items()
        if count or name == chosen
    )
    example = f"Filter, as in {study.goal.objectives[0]} < 0.5"
    box = tag(
        "input",
        type="search",
        name="filter",
        value=address.get("filter", ""),
        placeholder=example,
        aria_label="Filter",
    )
    return tag("div", tag("div", *chips, class_="chips"), box, class_="controls", id="filters")


def _errors(address: Address, study: LiveStudy) -> Html:
    links = (
        tag(
            "a",
            tag("b", f"{count:,} ×"),
            tag("code", line),
            href=address.link({"from": None}, error=None if line == address.get("error") else line),
            aria_current="true" if line == address.get("error") else None,
        )
        for line, count in study.running_summary.errors.most_common(MAX_ERRORS)
    )
    return tag("div", *links, class_="box", id="errors") if study.running_summary.errors else joined()


def _table(
    address: Address,
    results: ReportData,
    columns: dict[str, Column],
    rows: Indices,
    sorted_by: Column,
    is_descending: bool,
) -> Html:
    header = []
    for key, column in columns.items():
        is_sorted = key == sorted_by.key
        # The first click puts the best, or the latest, on top.
        is_next_descending = (
            not is_descending if is_sorted else key == "trial" or column.name in results.goal.maximize
        )
        order = "descending" if is_next_descending else "ascending"
        link = tag("a", column.name, href=address.link({"from": None}, sort=key, order=order))
        current = ("descending" if is_descending else "ascending") if is_sorted else None
        header.append(tag("th", link, scope="col", class_=column.kind, aria_sort=current))
    view = View(replace(results, subset=np.sort(rows)), is_whole=True)
    roles = dict(zip(view.rows.tolist(), map(Role, view.roles), strict=True))
    values = [column.read(rows).values for column in list(columns.values())[2:]]
    body = [
        tag(
            "tr",
            tag("td", tag("a", str(number), href=address.link(trial=number))),
            tag("td", view.role_name(roles[number])),
            *(value_cell("td", column[at]) for column in values),
            data_trial=number,
            class_=roles[number].name.lower(),
        )
        for at, number in enumerate(rows.tolist())
    ]
    return tag("table", tag("thead", tag("tr", *header)), tag("tbody", *body), id="trials")


def _pager(address: Address, start: int, size: int, total: int) -> Html:
    words = f"{start + 1:,} to {min(start + size, total):,} of {total:,}" if total else "No trial matches."
    links = (
        tag("a", label, href=address.link({"from": target or None}) if is_offered else None)
        for label, target, is_offered in (
            ("Previous", max(start - size, 0), start > 0),
            ("Next", start + size, start + size < total),
        )
    )
    return tag("p", tag("span", words), *(links if total > size else ()), id="pager")
