"""What a study is doing now: its running trials, how much of its budget is spent, and the time left."""

from dataclasses import dataclass
from itertools import islice
from time import time
from typing import NamedTuple

import numpy as np

from paretune.dashboard.live import LiveStudy
from paretune.history import PAUSED, RUNNING, TrialColumns
from paretune.history.events import Optimizing
from paretune.history.metric_table import Row
from paretune.history.views import plain_step
from paretune.results.amounts import cost_text, duration_text
from paretune.storage.presence import SearchProcess, search_processes

MAX_LISTED = 64
MAX_METRICS = 6
MAX_HOSTS = 3


class RunningTrial(NamedTuple):
    number: int
    #: "running", "stopping" or "pausing"; "lost" with its process; "waiting" for one; or "asked", not told.
    status: str
    #: None before its first report.
    step: float | None
    metrics: Row
    host: str
    #: How long it has run, over all attempts.
    seconds: float


class BudgetUse(NamedTuple):
    """How much of one limit of `optimize` is used."""

    fraction: float
    text: str


@dataclass(frozen=True)
class Activity:
    is_running: bool
    #: Whether and where the search runs.
    state: str
    shares: list[BudgetUse]
    #: None where it cannot be told.
    seconds_left: float | None
    trials: list[RunningTrial]
    #: How many further running trials there are.
    unlisted: int
    #: The metrics to show for `trials`, the objectives first.
    metrics: list[str]

    @property
    def time_left(self) -> str | None:
        return None if self.seconds_left is None else f"about {duration_text(_rounded(self.seconds_left))}"


def activity_of(study: LiveStudy) -> Activity:
    history = study.columns
    everyone = search_processes(study.journal.replica)
    alive = [searcher for searcher in everyone if searcher.is_alive]
    running = [searcher.run for searcher in alive if searcher.run]
    run = max(running or study.journal.replica.history.runs.values(), key=lambda run: run.time, default=None)
    trials = _running_trials(history, everyone)
    # The metric that holds the step would only repeat it.
    reported = (
        name
        for trial in trials
        for name, value in trial.metrics.items()
        if name in history.goal.required or not (isinstance(value, float) and value == trial.step)
    )
    names = dict.fromkeys(sorted(reported, key=lambda name: name not in history.goal.required))
    return Activity(
        bool(alive),
        _state(alive, run),
        _shares(study, run, bool(running)) if run else [],
        _seconds_left(study, run) if run and running else None,
        trials,
        len(study.state_counts.unfinished(RUNNING)) - len(trials),
        list(names)[:MAX_METRICS],
    )


def running_trial(study: LiveStudy, number: int) -> RunningTrial:
    holders = (searcher for searcher in search_processes(study.journal.replica) if number in searcher.trials)
    return _running_trial(study.columns, number, next(holders, None))


def _running_trials(history: TrialColumns, everyone: list[SearchProcess]) -> list[RunningTrial]:
    held: list[tuple[int, SearchProcess | None]] = [
        (number, searcher)
        for searcher in sorted(everyone, key=lambda searcher: not searcher.is_alive)
        for number in searcher.trials[:MAX_LISTED].tolist()
    ]
    for unheld in (history.parked, history.waiting):
        held += [(number, None) for number in islice(unheld, MAX_LISTED)]
    return [_running_trial(history, *pair) for pair in sorted(dict(held[:MAX_LISTED]).items())]


def _running_trial(history: TrialColumns, number: int, holder: SearchProcess | None) -> RunningTrial:
    seconds = history.reported_seconds(number)
    if number in history.waiting:
        status = "waiting"
    elif holder is not None and not holder.is_alive:
        status = "lost"
    else:
        seconds = max(history.seconds_until_now(np.array([number])).item(), seconds)
        told = {None: "running", PAUSED: "pausing"}.get(history.halted.get(number), "stopping")
        status = "asked" if holder is None else told
    step = plain_step(history.curves.last_step(number)) if number in history.curves else None
    host = "" if holder is None else holder.host or "another host"
    return RunningTrial(number, status, step, history.metrics_of(number), host, seconds)


def _state(alive: list[SearchProcess], latest: Optimizing | None) -> str:
    if not alive:
        return "Not running" + (
            f": its process on {latest.host} is gone" if latest and not latest.is_over else ""
        )
    hosts = list(dict.fromkeys(searcher.host or "another host" for searcher in alive))
    where = ", ".join(hosts) if len(hosts) <= MAX_HOSTS else f"{len(hosts):,} hosts"
    workers = sum(searcher.run.budget.workers for searcher in alive if searcher.run)
    return f"Running on {where}" + (f", with {workers:,} workers" if workers > 1 else "")


def _shares(study: LiveStudy, run: Optimizing, is_running: bool) -> list[BudgetUse]:
    history = study.columns
    budget = run.budget
    shares = []
    # Trials that were added since have made an ended run's total meaningless.
    if budget.trials and (is_running or history.counted <= budget.trials):
        shares.append(
            BudgetUse(history.ended / budget.trials, f"{history.ended:,} of {budget.trials:,} trials")
        )
    if budget.cost:
        amounts = (cost_text(amount, history.goal.cost) for amount in (study.spent, budget.cost))
        shares.append(BudgetUse(study.spent / budget.cost, "{} of {} spent".format(*amounts)))
    if run.timeout and is_running:
        elapsed = max(time() - run.time, 0)
        text = f"{duration_text(round(elapsed))} of a timeout of {duration_text(run.timeout)}"
        shares.append(BudgetUse(elapsed / run.timeout, text))
    return shares


def _seconds_left(study: LiveStudy, run: Optimizing) -> float | None:
    """Return the time until the first limit is reached, at the pace since `run` began."""
    elapsed = max(time() - run.time, 0)
    estimates = []
    if run.timeout is not None and elapsed < run.timeout:
        estimates.append(run.timeout - elapsed)
    ended = study.columns.ended
    for limit, before, now in (
        (run.budget.trials, run.ended, ended),
        (run.budget.cost, run.spent, study.spent),
    ):
        if limit is not None and before < now < limit:
            estimates.append(elapsed * (limit - now) / (now - before))
    return min(estimates, default=None)


def _rounded(seconds: float) -> float:
    """Drop the digits that an estimate does not have."""
    unit = 1 if seconds < 60 else 10 if seconds < 300 else 60 if seconds < 3 * 3600 else 600
    return max(round(seconds / unit), 1) * unit
