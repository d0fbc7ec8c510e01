"""The commands that follow a study while it runs."""

import sys
from contextlib import suppress
from time import sleep
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from paretune.cli.options import FormatOption, Names, StudyName, StudySource
from paretune.cli.output import aligned_lines, note, printable, show
from paretune.cli.sources import locate
from paretune.connection_strings import hide_passwords
from paretune.errors import StorageError
from paretune.results.amounts import cost_text, duration_text
from paretune.tables import as_columns

if TYPE_CHECKING:
    from paretune.dashboard.activity import Activity
    from paretune.dashboard.live import LiveStudy, Store

WATCH_SECONDS = 1.0


def status(
    source: StudySource,
    /,
    *,
    name: StudyName = None,
    watch: Annotated[bool, Parameter(alias="-w")] = False,
    format: FormatOption = "table",
) -> None:
    """Show how far a study has come, and what it has found.

    Args:
        watch: Keep it up to date, until Ctrl-C.
    """
    from paretune.dashboard.live import Store

    if watch and format != "table":
        raise ValueError(f"--watch is for people to read; for {format}, call status again and again")
    storage, name = locate(source, name)
    store = Store(storage)
    if watch:
        with suppress(KeyboardInterrupt):
            _watch(store, name)
    elif format == "table":
        print(_text(store, name))
    else:
        show(as_columns([_row(study) for study in _studies(store, name)]), format)


def dashboard(
    source: StudySource,
    /,
    *,
    port: int = 8750,
    name: StudyName = None,
    host: str = "127.0.0.1",
    allow_host: Names = None,
) -> None:
    """Serve a live page of a store's studies, until Ctrl-C.

    Args:
        port: 0 takes any free one.
        host: The address to listen on. Whoever can reach it can read the studies and their trials' files.
        allow_host: Further names by which browsers may address it, such as a proxy's.
    """
    from paretune.dashboard import server
    from paretune.dashboard.live import Store

    storage, name = locate(source, name)
    store = Store(storage, max_open=server.MAX_OPEN_STUDIES)
    store.require(name)
    app = server.application(store, name, server.host_names(host, allow_host or ()))
    with server.listen(host, port) as listener, suppress(KeyboardInterrupt):
        if not server.is_local(host):
            note(f"warning: the dashboard has no password; whoever can reach {host} can read it")
        print(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/", flush=True)
        note(f"Serving {store.location}. Ctrl-C ends it.")
        server.server_for(app).run([listener])


def _studies(store: "Store", name: str | None) -> list["LiveStudy"]:
    names = store.require(name)
    return [store.study(own) for own in ([name] if name else names)]


def _watch(store: "Store", name: str | None) -> None:
    """Redraw in place on a terminal. Elsewhere, print each state that differs from the last."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    text = _text(store, name, is_watched=True)
    shown = None
    with Live(console=Console(), auto_refresh=False, redirect_stdout=False, redirect_stderr=False) as live:
        while True:
            if sys.stdout.isatty():
                live.update(Text(text, no_wrap=True, overflow="ellipsis"), refresh=True)
            elif text != shown:
                print(shown := text, end="\n\n", flush=True)
            sleep(WATCH_SECONDS)
            try:
                text = _text(store, name, is_watched=True)
            except StorageError as error:
                text = printable(hide_passwords(f"Cannot read the store: {error}. Trying again."))


def _text(store: "Store", name: str | None, *, is_watched: bool = False) -> str:
    from paretune.dashboard.activity import activity_of

    activities = [(study, activity_of(study)) for study in _studies(store, name)]
    if is_watched:
        # A terminal shows only the top of a long text.
        activities.sort(key=lambda pair: not pair[1].is_running)
    blocks = []
    for study, activity in activities:
        lines = [f"Study: {study.name}", f"Search: {activity.state[0].lower()}{activity.state[1:]}"]
        if activity.shares:
            lines.append(f"Budget: {'; '.join(share.text for share in activity.shares)}")
        if activity.time_left:
            lines.append(f"Time left: {activity.time_left}")
        if study.goal.cost is None and (seconds := study.spent):
            lines.append(f"Spent: {cost_text(seconds, None)}")
        table = _running_table(activity)
        parts = [*lines, *table, study.summary()] if is_watched else [*lines, study.summary(), *table]
        blocks.append("\n".join(parts).rstrip())
    return printable("\n\n".join(blocks))


def _running_table(activity: "Activity") -> list[str]:
    trials = activity.trials
    if not trials:
        return []
    columns: list[tuple[str, list[object]]] = [
        ("trial", [trial.number for trial in trials]),
        ("status", [trial.status for trial in trials]),
        ("step", [trial.step for trial in trials]),
        *((name, [trial.metrics.get(name) for trial in trials]) for name in activity.metrics),
        ("host", [trial.host for trial in trials]),
        ("age", [duration_text(round(trial.seconds)) for trial in trials]),
    ]
    more = [f"and {activity.unlisted:,} more"] if activity.unlisted else []
    return ["", *aligned_lines(columns), *more, ""]


def _row(study: "LiveStudy") -> dict[str, object]:
    counts = {"trials": study.columns.count, **study.state_counts.counts, "front": len(study.front)}
    return {"name": study.name, **counts, "spent": study.spent}
