"""A history's changes as records, and records as changes to a history."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from paretune.history import Goal, History
from paretune.kernels.arrays import Indices
from paretune.space import Space
from paretune.storage.definition import Translation, definition_of, space_from_plain
from paretune.storage.log import Record
from paretune.storage.plain import Arrays, pack, unpack

# A larger batch is cut into several records, far below either database's limit of 1 GB a value.
MAX_RECORD_VALUES = 2**21

Change = tuple[str, dict[str, Any], Arrays]


class Position(NamedTuple):
    """How much of each part of a history has been dealt with."""

    enqueued: int
    started: int
    handovers: int
    reports: int
    finished: int
    notes: int

    @staticmethod
    def end_of(history: History) -> "Position":
        return Position(
            len(history.enqueued),
            history.count,
            len(history.handovers),
            len(history.reports),
            history.finished,
            len(history.notes),
        )


def definition_record(history: History, goal: Goal, given: Space, owner: str) -> Record:
    """Return the record that gives meaning to the cells that follow it. Its checksum is their key."""
    return Record("define", owner, *pack(definition_of(history, goal, given), {}))


def records_since(history: History, start: Position, definition: int, owner: str) -> list[Record]:
    """Return what has happened since `start`, in an order in which it can be replayed."""
    changes = _changes(history, start, definition)
    return [Record(kind, owner, *pack(fields, arrays)) for kind, fields, arrays in changes]


def _changes(history: History, start: Position, definition: int) -> Iterator[Change]:
    if rows := history.enqueued[start.enqueued :]:
        yield "enqueue", {"definition": definition, "first": start.enqueued}, {"cells": np.concatenate(rows)}
    for span in _spans(start.started, history.count, len(history.space)):
        fields = {"definition": definition, "first": span.start, "dequeued": history.dequeued}
        yield "start", fields, {"cells": history.cells[span], "started": history.started[span]}
    for handover, numbers in history.handovers[start.handovers :]:
        yield "handover", {"handover": handover}, {"numbers": numbers, "started": history.started[numbers]}
    if reports := history.reports[start.reports :]:
        yield "report", {"reports": [list(report) for report in reports]}, {}
    for span in _spans(start.finished, history.finished, len(history.metrics) + 3):
        yield _finish(history, history.order[span])
    if notes := history.notes[start.notes :]:
        yield "note", {"notes": notes}, {}


def _spans(start: int, end: int, width: int) -> Iterator[slice]:
    rows = max(MAX_RECORD_VALUES // width, 1)
    return (slice(first, min(first + rows, end)) for first in range(start, end, rows))


def _finish(history: History, numbers: Indices) -> Change:
    fields: dict[str, Any] = {"metrics": list(history.metrics)}
    for name, sparse in (("errors", history.errors), ("extras", history.extras)):
        if sparse and (
            pairs := [[number, sparse[number]] for number in numbers.tolist() if number in sparse]
        ):
            fields[name] = pairs
    values = np.array([column[numbers] for column in history.metrics.values()]).reshape(-1, len(numbers))
    arrays: Arrays = {
        "numbers": numbers,
        "states": history.states[numbers],
        "durations": history.durations[numbers],
    }
    return "finish", fields, {**arrays, "values": values}


class Replayer:
    """Applies records to a history. One that is applied twice, as after Ctrl-C, does no harm."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._translations: dict[int, Translation] = {}

    def apply(self, record: Record) -> None:
        history, (fields, arrays) = self._history, unpack(record.header, record.data)
        match record.kind:
            case "define":
                self._translations[record.checksum()] = Translation(
                    space_from_plain(fields["space"]), history
                )
            case "enqueue":
                cells = self._translations[fields["definition"]](arrays["cells"])
                history.enqueued[fields["first"] :] = list(cells[:, None].copy())
            case "start":
                known = history.count - fields["first"]
                history.may_stray, history.dequeued = True, fields["dequeued"]
                cells = self._translations[fields["definition"]](arrays["cells"][known:])
                history.start(cells, arrays["started"][known:])
            case "handover":
                history.hand_over(fields["handover"], arrays["numbers"], arrays["started"])
            case "report":
                for number, step, metrics in fields["reports"]:
                    history.report(number, step, metrics)
            case "finish":
                metrics = dict(zip(fields["metrics"], arrays["values"], strict=True))
                errors, extras = dict(fields.get("errors", ())), dict(fields.get("extras", ()))
                history.finish(
                    arrays["numbers"], arrays["states"], metrics, errors, arrays["durations"], extras
                )
            case "note":
                history.notes.extend(fields["notes"])
            case _:
                raise ValueError(f"a record has the unknown kind {record.kind!r}")
