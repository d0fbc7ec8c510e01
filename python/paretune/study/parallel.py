"""Evaluating trials in other processes. Proposing and recording stay in the calling thread."""

import logging
from collections import Counter
from contextlib import suppress
from time import monotonic

from paretune.errors import MetricError
from paretune.execution.interrupts import InterruptGate
from paretune.execution.messages import Event, Lost, Message, Raised, Reported, Returned
from paretune.execution.pool import Pool
from paretune.history import Trial
from paretune.study.run import Run

# A trial whose worker dies this often is taken to be the cause.
MAX_ATTEMPTS = 3
# How often to look for a trial to retry while a worker has nothing to do.
POLL_SECONDS = 0.5

logger = logging.getLogger("paretune")


def run_in_parallel(run: Run, pool: Pool) -> None:
    """Keep the pool full until the run is over. Trials that are cut short are run again by the next call."""
    history = run.ledger.history
    unfinished = max(run.total, history.count) - history.finished
    if unfinished <= 0:
        return
    dispatcher = _Dispatcher(run, pool)
    with InterruptGate().installed() as gate:
        try:
            pool.open(int(min(pool.size, unfinished)))
            while dispatcher.fill():
                pool.wait(POLL_SECONDS)
                with gate:
                    dispatcher.take_news()
        except BaseException:
            with gate:
                dispatcher.salvage()
            raise
        finally:
            pool.close()


class _Dispatcher:
    """Moves trials from the run to the pool, and news from the pool to the run."""

    def __init__(self, run: Run, pool: Pool) -> None:
        self._run, self._pool = run, pool
        self._running: dict[int, Trial] = {}
        self._events: list[Event] = []
        self._crashes: Counter[int] = Counter()
        self._next_ask = 0.0

    def fill(self) -> bool:
        """Start trials while there is room, and return whether there is anything to wait for."""
        while self._pool.has_room() and monotonic() >= self._next_ask:
            trial = self._run.next_trial()
            if trial is None:
                self._next_ask = monotonic() + POLL_SECONDS
                return bool(self._running)
            # Storage may hand out again a trial that is merely slow; its first attempt is still on.
            if trial.number not in self._running:
                self._running[trial.number] = trial
                self._pool.submit(trial.detach())
        return bool(self._running) or not self._run.is_over()

    def take_news(self) -> None:
        """Record what has arrived."""
        events = self._events
        self._pool.collect(events)
        while events:
            number, message = events.pop(0)
            if isinstance(message, Reported):
                self._pool.answer(number, self._run.ledger.report(number, message.metrics))
            else:
                self._end(self._running[number], message)
                del self._running[number]
                self._next_ask = 0.0

    def salvage(self) -> None:
        """After Ctrl-C or an error, end the running trials and keep every result that had been sent."""
        ledger = self._run.ledger
        try:
            self._pool.abort(self._events)
            for number, message in self._events:
                if isinstance(message, Reported):
                    ledger.report(number, message.metrics)
                elif isinstance(message, Returned):
                    with suppress(MetricError):
                        ledger.finish_one(number, message.metrics)
        finally:
            ledger.abandon([number for number, trial in self._running.items() if trial.state == "running"])

    def _end(self, trial: Trial, message: Message) -> None:
        if isinstance(message, Lost):
            self._crashes[trial.number] += 1
            if self._crashes[trial.number] < MAX_ATTEMPTS:
                logger.warning("trial %d will be run again: %s", trial.number, message.reason)
                self._run.ledger.abandon([trial.number])
                return
            message = Raised.because(f"the trial crashed {MAX_ATTEMPTS} times: {message.reason}")
        if isinstance(message, Returned):
            self._run.returned(trial, message.metrics)
        elif isinstance(message, Raised):
            if isinstance(message.error, KeyboardInterrupt):
                raise message.error
            self._run.raised(trial, message.error, message.text)
