"""Events that say how trials stand now."""

from collections.abc import Iterator

import numpy as np

from paretune.history import events
from paretune.history.columns import COMPLETE, DISCARDED, FAILED, PAUSED, RUNNING, STOPPED, TrialColumns
from paretune.kernels.arrays import Indices


def started(history: TrialColumns, first: int) -> events.Started:
    span = slice(first, history.count)
    return events.Started(first, history.cells[span], history.started[span].copy(), history.dequeued)


def reported(history: TrialColumns, rows: Indices) -> events.Reported:
    curves = history.curves
    metrics = curves.metrics.take(rows)
    return events.Reported(
        curves.trials[rows], curves.steps[rows], curves.step_kinds[rows], curves.seconds[rows], metrics
    )


def finished(history: TrialColumns, numbers: Indices) -> events.Finished:
    listed = enumerate(numbers.tolist() if history.errors else ())
    errors = {position: history.errors[number] for position, number in listed if number in history.errors}
    seconds = history.durations[numbers]
    metrics = history.metrics.take(numbers)
    return events.Finished(numbers, history.states[numbers], seconds, metrics, errors)


def snapshot(history: TrialColumns) -> Iterator[events.StoredEvent]:
    """Yield events that make an empty history a copy of this one, in which the running trials wait."""
    if history.enqueued:
        yield events.Enqueued(0, np.concatenate(history.enqueued))
    yield started(history, 0)
    rows = [history.curves.rows_of(number) for number in history.curves]
    yield reported(history, np.sort(np.concatenate([np.empty(0, dtype=np.int64), *rows])))
    ended = history.order[: history.ended]
    yield finished(history, ended[np.isin(history.states[ended], (COMPLETE, STOPPED, FAILED))])
    paused = history.numbers_in(PAUSED)
    yield events.Paused(paused, history.durations[paused], history.metrics.take(paused))
    running = history.numbers_in(RUNNING)
    seconds = np.array([history.reported_seconds(number) for number in running.tolist()])
    yield events.Released(running, "release", seconds)
    discarded = finished(history, history.numbers_in(DISCARDED))
    discarded.states = np.full_like(discarded.states, STOPPED)
    yield discarded
    yield events.Amended(discarded.numbers, "discard")
    yield events.Amended(np.array(sorted(history.excused), dtype=np.int64), "excuse")
    yield events.Noted(history.notes)
    if history.reruns:
        yield events.Repeated(np.array(list(history.reruns)), np.array(list(history.reruns.values())))
    if history.sources:
        yield events.Learned(history.sources)
