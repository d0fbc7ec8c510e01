"""Events as records, and records as events. docs/format.md describes the format."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, TypeAlias

import numpy as np

from paretune.history import Goal, History, events
from paretune.history.budget import Budget
from paretune.history.curves import COUNTED
from paretune.history.metric_table import MetricRows
from paretune.history.sources import Source
from paretune.kernels.arrays import Indices
from paretune.space import Cells, Space
from paretune.storage.definition import Definition
from paretune.storage.log import Record
from paretune.storage.serialization import Arrays, pack, unpack
from paretune.storage.translation import Translation

# A larger batch is cut into several records, far below either database's limit of 1 GB a value.
MAX_RECORD_VALUES = 2**21

Content: TypeAlias = tuple[str, dict[str, Any], Arrays]


class Encoder:
    """Writes a history's events. Before any cells, it writes the definition that gives them meaning."""

    def __init__(self, history: History, definition: Definition) -> None:
        self._history = history
        self.adopt(definition, None)

    def adopt(self, definition: Definition, stored: Record | None) -> None:
        """Write under `definition` from now on. `stored` is its record, if the store has it."""
        self.definition = definition
        self._key = None if stored is None else stored.checksum()

    def follow(self, space: Space, goal: Goal) -> None:
        """Take note of a space that has changed, so that the next cells bring their definition."""
        if space is not self.definition.space or goal is not self.definition.goal:
            self.adopt(self.definition.changed(space, goal, self._history.fills), None)

    def encode(self, event: events.StoredEvent, owner: str) -> list[Record]:
        """Return an event's records. Pass them to `confirm` once they are sure to be written."""
        if isinstance(event, events.Redefined):
            self.follow(event.space, event.goal)
        is_undefined = self._key is None and isinstance(
            event, events.Redefined | events.Enqueued | events.Started
        )
        records = [self.definition.record(owner)] if is_undefined else []
        contents = self._contents(event, records[0].checksum() if records else self._key)
        return records + [Record(kind, owner, *pack(fields, arrays)) for kind, fields, arrays in contents]

    def confirm(self, records: list[Record]) -> None:
        if records and records[0].kind == "define":
            self._key = records[0].checksum()

    def _contents(self, event: events.StoredEvent, key: int | None) -> Iterator[Content]:
        match event:
            case events.Started(first, cells, times, dequeued):
                for span in _spans(len(cells), cells.shape[1]):
                    fields = {"definition": key, "first": first + span.start, "dequeued": dequeued}
                    yield "start", fields, {"cells": cells[span], "started": times[span]}
            case events.Finished(numbers, states, seconds, metrics, errors):
                for span in _spans(len(numbers), len(metrics.columns) + 3):
                    fields, values = _metrics_to_plain(metrics, span, numbers)
                    fields |= _pairs("errors", errors, span, numbers)
                    arrays: Arrays = {"numbers": numbers[span], "states": states[span]}
                    yield "finish", fields, arrays | {"durations": seconds[span]} | values
            case events.Reported(numbers, steps, kinds, seconds, metrics):
                for span in _spans(len(numbers), len(metrics.columns) + 4):
                    fields, values = _metrics_to_plain(metrics, span, np.arange(len(numbers)) - span.start)
                    arrays = {"numbers": numbers[span], "steps": steps[span], "step_kinds": kinds[span]}
                    yield "report", fields, arrays | {"seconds": seconds[span]} | values
            case events.Paused(numbers, seconds, metrics):
                fields, values = _metrics_to_plain(metrics, slice(0, len(numbers)), numbers)
                yield "pause", fields, {"numbers": numbers, "durations": seconds} | values
            case events.Enqueued(first, cells):
                yield "enqueue", {"definition": key, "first": first}, {"cells": cells}
            case events.Halted(numbers, state):
                yield "halt", {"state": state}, {"numbers": numbers}
            case events.Released(numbers, reason, seconds):
                yield "handover", {"handover": reason}, {"numbers": numbers, "seconds": seconds}
            case events.Resumed(numbers, times, keeps_curve):
                arrays = {"numbers": numbers, "started": times, "keeps_curve": keeps_curve}
                yield "handover", {"handover": "restart"}, arrays
            case events.Amended(numbers, change, row):
                yield "amend", {"change": change, "metrics": row}, {"numbers": numbers}
            case events.Noted(notes):
                yield "note", {"notes": notes, "format": 2}, {}
            case events.Repeated(numbers, originals):
                yield "rerun", {}, {"numbers": numbers, "originals": originals}
            case events.Learned(sources):
                yield _sources_to_plain(sources)
            case events.FolderClaimed(folder):
                yield "folder", {"folder": folder}, {}
            case events.Optimizing():
                yield "optimize", {"run": asdict(event)}, {}


class Decoder:
    """Reads records of any format as events of a history, whose space may differ from the writer's."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._spaces: dict[int, Space] = {}
        self._translations: dict[int, Translation] = {}

    def learn(self, record: Record) -> Definition:
        """Read a `define` record, which later records refer to by its checksum."""
        definition = Definition.of_record(record)
        self._spaces[record.checksum()] = definition.space
        return definition

    def decode(self, record: Record) -> Iterator[events.StoredEvent]:
        """Yield a record's events. Each must be applied before the next is asked for."""
        fields, arrays = unpack(record.header, record.data)
        match record.kind:
            case "start":
                cells = self._translated(fields["definition"], arrays["cells"])
                yield events.Started(fields["first"], cells, arrays["started"], fields["dequeued"])
            case "finish":
                numbers = arrays["numbers"]
                metrics = _metrics_from_plain(fields, arrays, numbers)
                errors = _by_position(fields.get("errors", ()), numbers)
                yield events.Finished(numbers, arrays["states"], arrays["durations"], metrics, errors)
            case "report" if "reports" in fields:
                yield _format_1_reports(fields["reports"])
            case "report":
                metrics = _metrics_from_plain(fields, arrays, np.arange(len(arrays["numbers"])))
                yield events.Reported(
                    arrays["numbers"], arrays["steps"], arrays["step_kinds"], arrays["seconds"], metrics
                )
            case "pause":
                metrics = _metrics_from_plain(fields, arrays, arrays["numbers"])
                yield events.Paused(arrays["numbers"], arrays["durations"], metrics)
            case "enqueue":
                yield events.Enqueued(
                    fields["first"], self._translated(fields["definition"], arrays["cells"])
                )
            case "halt":
                yield events.Halted(arrays["numbers"], fields["state"])
            case "handover":
                yield _handover(fields["handover"], arrays)
            case "amend":
                yield events.Amended(arrays["numbers"], fields["change"], fields["metrics"])
            case "note":
                yield from self._notes(fields["notes"], is_format_1="format" not in fields)
            case "rerun":
                yield events.Repeated(arrays["numbers"], arrays["originals"])
            case "sources":
                yield events.Learned(tuple(_sources_from_plain(fields, arrays)))
            case "folder":
                yield events.FolderClaimed(fields["folder"])
            case "optimize":
                yield events.Optimizing(**fields["run"] | {"budget": Budget(**fields["run"]["budget"])})
            case _:
                raise ValueError(f"a record has the unknown kind {record.kind!r}")

    def _notes(self, notes: list[dict[str, Any]], *, is_format_1: bool) -> Iterator[events.StoredEvent]:
        history = self._history
        yield events.Noted(notes)
        for note in notes if is_format_1 else ():
            if note["kind"] == "broken":
                # Format 1 had only this note to say that the first finished trials were a broken objective's.
                yield events.Amended(history.order[: min(note["trials"], history.ended)].copy(), "excuse")

    def _translated(self, key: int, cells: Cells) -> Cells:
        history = self._history
        translation = self._translations.get(key)
        if translation is None or translation.space is not history.space:
            translation = self._translations[key] = Translation(
                self._spaces[key], history.space, history.fills
            )
            if translation.space is not history.space:
                history.apply(events.Redefined(translation.space, history.goal))
        return translation(cells)


def _spans(count: int, width: int) -> Iterator[slice]:
    rows = max(MAX_RECORD_VALUES // width, 1)
    return (slice(first, min(first + rows, count)) for first in range(0, count, rows))


def _pairs(field: str, by_position: Any, span: slice, keys: Indices) -> dict[str, Any]:
    pairs = [[keys.item(at), value] for at, value in by_position.items() if span.start <= at < span.stop]
    return {field: pairs} if pairs else {}


def _by_position(pairs: Any, keys: Indices) -> dict[int, Any]:
    positions = {key: position for position, key in enumerate(keys.tolist())} if pairs else {}
    return {positions[key]: value for key, value in pairs}


def _metrics_to_plain(metrics: MetricRows, span: slice, keys: Indices) -> tuple[dict[str, Any], Arrays]:
    values = np.array([column[span] for column in metrics.columns.values()], dtype=np.float64)
    fields = {"metrics": list(metrics.columns), **_pairs("extras", metrics.extras, span, keys)}
    return fields, {"values": values}


def _metrics_from_plain(fields: dict[str, Any], arrays: Arrays, keys: Indices) -> MetricRows:
    columns = dict(zip(fields["metrics"], arrays["values"], strict=True))
    return MetricRows(columns, _by_position(fields.get("extras", ()), keys))


def _sources_to_plain(sources: Sequence[Source]) -> Content:
    """Each source's array has a row for each of its settings, and then for each of its metrics."""
    described = [
        own._asdict() | {"settings": list(own.settings), "metrics": list(own.metrics)} for own in sources
    ]
    arrays = [np.array([*own.settings.values(), *own.metrics.values()]) for own in sources]
    return "sources", {"sources": described}, {str(index): array for index, array in enumerate(arrays)}


def _sources_from_plain(fields: dict[str, Any], arrays: Arrays) -> Iterator[Source]:
    for index, plain in enumerate(fields["sources"]):
        rows = iter(arrays[str(index)])
        columns = {part: {name: next(rows) for name in plain[part]} for part in ("settings", "metrics")}
        yield Source(**(plain | columns))


def _handover(handover: Any, arrays: Arrays) -> events.Resumed | events.Released:
    """Format 1 lacks the arrays `keeps_curve` and `seconds`."""
    numbers = arrays["numbers"]
    if handover == "restart":
        return events.Resumed(
            numbers, arrays["started"], arrays.get("keeps_curve", np.zeros(len(numbers), bool))
        )
    return events.Released(numbers, handover, arrays.get("seconds", np.full(len(numbers), np.nan)))


def _format_1_reports(reports: list[Any]) -> events.Reported:
    numbers, steps, rows = zip(*reports, strict=True)
    kinds = np.full(len(rows), COUNTED, np.uint8)
    seconds = np.full(len(rows), np.nan)
    return events.Reported(
        np.array(numbers), np.array(steps, float), kinds, seconds, MetricRows.of_rows(rows)
    )
