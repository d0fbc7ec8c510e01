"""The parts of a report that are text and tables."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from paretune.history import COMPLETE, FAILED, STATE_NAMES
from paretune.report.markup import Html, joined, tag
from paretune.report.source import ReportData
from paretune.report.variables import Variable, shortened, text_of
from paretune.report.view import Role, View, spread
from paretune.results.best import extremes_of
from paretune.results.picks import listed
from paretune.results.summary import describe_note

DIGITS = 6
MAX_KINDS_OF_ERROR = 25
MAX_ERROR_LENGTH = 5_000
MAX_NOTES = 50
MAX_COLUMNS = 500
NOTEBOOK_ROWS = 10
NOTEBOOK_COLUMNS = 30


def goal_line(results: ReportData) -> str:
    goal = results.goal
    parts = [
        f"{verb} {', '.join(names)}"
        for verb, names in (("Minimize", goal.minimize), ("Maximize", goal.maximize))
        if names
    ]
    parts += [
        f"{limit.metric} {'≤' if limit.sign > 0 else '≥'} {text_of(limit.bound, DIGITS)}"
        for limit in goal.limits
    ]
    parts += [f"Sampler: {note['sampler']}" for note in results.notes if note["kind"] == "sampler"][-1:]
    return " · ".join(parts)


def counts(results: ReportData) -> list[tuple[str, str]]:
    """Return the headline figures, each with its label."""
    states = np.bincount(results.states, minlength=len(STATE_NAMES)).tolist()
    found = {f"{results.noun}s" if len(results) != 1 else results.noun: len(results)}
    if len(results.goal.objectives) > 1:
        found["on the front"] = len(results.front)
    if states[COMPLETE] < len(results):
        found |= {name: count for name, count in zip(STATE_NAMES, states, strict=True) if count}
    if results.picks.reruns:
        found["reruns"] = len(results.picks.reruns)
    if beyond := len(results.complete) - len(results.eligible):
        found["beyond limits"] = beyond
    return [(f"{count:,}", label) for label, count in found.items()]


def warnings(results: ReportData) -> list[str]:
    """Say why nothing is recommended, or which of the recommended settings lie at an edge."""
    if not isinstance(results.pick, int):
        return [f"No result: {results.pick}."]
    return [f"{edge}; a wider one may do better." for edge in results.edges(results.pick)[:MAX_NOTES]]


def picks(results: ReportData) -> Sequence[str]:
    """Describe the best in each objective, and for a study its baseline and reruns."""
    if results.picks.lines:
        return results.picks.lines
    required, metrics = results.goal.required, results.metrics
    return [
        f"Best {name}: {results.noun} {row}, {listed({own: metrics[own].item(row) for own in required})}"
        for name, row in extremes_of(results.goal, metrics, results.front).items()
    ]


def events(results: ReportData) -> list[str]:
    lines = [line for note in results.notes if (line := describe_note(note))]
    if len(lines) <= MAX_NOTES:
        return lines
    return [f"{len(lines) - MAX_NOTES:,} earlier events are left out.", *lines[-MAX_NOTES:]]


def card(view: View) -> Html:
    """Show the recommended trial. The page's script puts any trial that is clicked in its place."""
    (at,) = np.flatnonzero(view.roles == Role.PICK).tolist()

    def listing(variables: list[Variable], kind: str) -> Html:
        intervals = {} if kind == "setting" else view.results.picks.intervals.get(view.rows.item(at), {})
        pairs = (
            tag(
                "div",
                tag("dt", variable.name),
                value_cell("dd", variable.values[at], intervals.get(variable.name)),
            )
            for variable in variables
            if variable.values[at] != ""
        )
        return tag("dl", *pairs, class_=kind)

    width = len(view.goal.objectives)
    return tag(
        "aside",
        tag("p", view.role_name(Role.PICK), class_="role"),
        tag("h2", f"{view.noun.capitalize()} {view.rows[at]}"),
        listing(view.metrics[:width], "objective"),
        listing(view.settings, "setting"),
        listing(view.metrics[width:], "metric"),
        *(tag("p", line, class_="hint") for line in picks(view.results)),
        id="card",
        class_="pick",
        data_noun=view.noun.capitalize(),
    )


def table(view: View) -> Html:
    """List the shown trials, the best outcomes first."""
    width = len(view.goal.objectives)
    kinds = {
        "objective": view.metrics[:width],
        "setting": view.settings[:MAX_COLUMNS],
        "metric": view.metrics[width:] + view.results.others(view.rows),
    }
    if len(view.settings) > MAX_COLUMNS:
        view.omit(f"The table has the first {MAX_COLUMNS} of {len(view.settings):,} settings.")
    header = [tag("th", tag("button", name), scope="col") for name in (view.noun, "outcome")]
    header += [
        tag("th", tag("button", own.name), scope="col", class_=kind) for kind in kinds for own in kinds[kind]
    ]
    columns = [("" if kind == "setting" else own.name, own.values) for kind in kinds for own in kinds[kind]]
    first_losses = view.goal.losses(view.results.metrics, view.rows)[:, 0]
    rows = []
    for at in np.lexsort((first_losses, view.roles)).tolist():
        role = Role(view.roles[at])
        number = view.rows[at]
        mark = ", baseline" if number == view.results.picks.baseline else ""
        outcome = tag("td", view.role_name(role) + mark, data_order=role.value)
        intervals = view.results.picks.intervals.get(number, {})
        cells = (value_cell("td", column[at], intervals.get(metric)) for metric, column in columns)
        rows.append(
            tag("tr", tag("td", str(number)), outcome, *cells, id=f"row-{number}", class_=role.name.lower())
        )
    return tag("table", tag("thead", tag("tr", *header)), tag("tbody", *rows), id="trials")


def failures(view: View) -> Html:
    """List failed trials by their error's first line, the most frequent first."""
    results = view.results
    kinds = defaultdict(list)
    for row in np.flatnonzero(results.states == FAILED).tolist():
        kinds[results.errors.get(row, "No error was recorded").partition("\n")[0]].append(row)
    if len(kinds) > MAX_KINDS_OF_ERROR:
        view.omit(f"Of {len(kinds):,} different errors, the {MAX_KINDS_OF_ERROR} most frequent are listed.")
    entries = []
    for line in sorted(kinds, key=lambda line: -len(kinds[line]))[:MAX_KINDS_OF_ERROR]:
        rows = kinds[line]
        variables = results.settings(np.array(rows[:1]))
        settings = ", ".join(
            f"{own.name} = {text_of(own.values[0])}" for own in variables if own.values[0] != ""
        )
        numbers = ", ".join(map(str, rows[:20])) + (f" and {len(rows) - 20:,} more" if len(rows) > 20 else "")
        entries.append(
            tag(
                "details",
                tag("summary", tag("b", f"{len(rows):,} ×"), tag("code", text_of(line))),
                tag("p", f"{view.noun.capitalize()}{'s' * (len(rows) > 1)} {numbers}"),
                tag("p", shortened(f"{view.noun.capitalize()} {rows[0]} had {settings}", MAX_ERROR_LENGTH))
                if settings
                else "",
                tag("pre", shortened(results.errors.get(rows[0], line), MAX_ERROR_LENGTH)),
            )
        )
    return joined(*entries)


def notebook_summary(results: ReportData) -> str:
    """Return the counts, the warnings and a few trials of the front, as HTML that needs no script."""
    lines = [
        ", ".join(map(" ".join, counts(results))),
        goal_line(results),
        *warnings(results),
        *picks(results),
        *events(results)[-5:],
    ]
    parts = [tag("p", tag("b", lines[0]), *(joined(Html("<br>"), line) for line in lines[1:]))]
    if isinstance(pick := results.pick, int):
        rows = np.append(pick, spread(results.front[results.front != pick], NOTEBOOK_ROWS - 1))
        columns = [(name, results.metrics[name][rows].tolist()) for name in results.goal.required]
        columns += [
            (variable.name, variable.values) for variable in results.settings(rows)[:NOTEBOOK_COLUMNS]
        ]
        label = "best" if len(results.goal.objectives) == 1 else "recommended"
        names = [f"{pick} ({label})", *map(str, rows[1:])]
        body = [
            tag("tr", tag("th", name), *(value_cell("td", values[at]) for _, values in columns))
            for at, name in enumerate(names)
        ]
        header = tag("tr", tag("th", results.noun), *(tag("th", name) for name, _ in columns))
        parts.append(tag("table", tag("thead", header), tag("tbody", *body)))
        if len(rows) < len(results.front):
            parts.append(tag("p", f"{len(rows)} of the {len(results.front):,} on the front are listed."))
    # These classes keep a notebook from reading dollar signs in users' text as TeX.
    return tag("div", *parts, class_="tex2jax_ignore mathjax_ignore")


def value_cell(name: str, value: float | str, interval: tuple[float, float] | None = None) -> Html:
    """Show a float rounded, with its exact value as the tooltip and the key to sort by."""
    text = text_of(value, DIGITS)
    if interval is not None and interval[1] > interval[0]:
        return tag(
            name, f"{text_of(value)} ± {text_of(interval[1] / 2 - interval[0] / 2, 2)}", title=repr(value)
        )
    is_rounded = isinstance(value, float) and math.isfinite(value) and float(text) != value
    return tag(name, text, title=repr(value)) if is_rounded else tag(name, text)
