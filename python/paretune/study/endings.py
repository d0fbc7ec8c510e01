"""The events that end a trial's run, or amend it. Callers hold the transaction."""

import numpy as np

from paretune.history import PAUSED, STOPPED, History, events
from paretune.history.metric_table import MetricRows
from paretune.history.snapshot import finished
from paretune.kernels.arrays import Indices
from paretune.study.outcomes import Outcome


def end_run(history: History, number: int, outcome: Outcome) -> None:
    """Pause or finish a running trial."""
    if outcome.state != PAUSED and number not in history.earlier_seconds:
        history.finish_one(number, *outcome)
        return
    numbers = np.array([number])
    metrics = MetricRows.of_rows([outcome.metrics])
    seconds = history.seconds_until_now(numbers)
    if outcome.state == PAUSED:
        history.apply(events.Paused(numbers, seconds, metrics))
    else:
        errors = {} if outcome.error is None else {0: outcome.error}
        history.apply(events.Finished(numbers, np.array([outcome.state], np.uint8), seconds, metrics, errors))


def stop_paused(history: History, numbers: Indices) -> None:
    """End paused trials with the results that they have."""
    event = finished(history, numbers)
    event.states = np.full_like(event.states, STOPPED)
    history.apply(event)


def release(history: History, numbers: Indices, is_batch: bool) -> None:
    """Let running trials wait for whoever asks next."""
    if len(numbers):
        seconds = history.seconds_until_now(numbers, sharing=len(numbers) if is_batch else 1)
        history.apply(events.Released(numbers, "release", seconds))


def amend(history: History, event: events.Amended) -> None:
    """Change trials after the fact, and leave a note of it."""
    numbers = event.numbers.tolist()
    history.apply(event)
    if event.change == "excuse":
        history.apply(events.Noted([{"kind": "broken", "trials": len(numbers)}]))
    else:
        metrics = {"metrics": list(event.metrics)} if event.metrics else {}
        history.apply(events.Noted([{"kind": event.change, "numbers": numbers, **metrics}]))
