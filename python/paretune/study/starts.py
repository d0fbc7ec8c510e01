"""Choosing the next trials, and starting them under the store's lock."""

import sys
from itertools import islice
from time import time
from typing import TYPE_CHECKING

import numpy as np

from paretune.history import RUNNING, events
from paretune.history.budget import Budget
from paretune.kernels.arrays import Indices
from paretune.scheduling import Resume, Scheduler, Start
from paretune.study.endings import end_run, stop_paused
from paretune.study.files import TemporaryFiles
from paretune.study.memory import NoJournal
from paretune.study.outcomes import Outcomes
from paretune.study.steps import Steps

if TYPE_CHECKING:
    from paretune.storage import Journal

NO_TRIALS: Indices = np.empty(0, dtype=np.int64)


class StartRequest:
    """A caller's limits, and the trials that it was last given."""

    def __init__(self, limits: Budget) -> None:
        self.limits = limits
        #: Up to this many trials in all, a staged one can start without the scheduler.
        self.unchecked = (
            0 if limits.cost is not None else sys.maxsize if limits.trials is None else limits.trials
        )
        #: Set before the trials start, so that they are known even if Ctrl-C comes before they are returned.
        self.given: int | Indices = NO_TRIALS


class Starter:
    """Waiting trials come first, and then whatever the scheduler chooses.

    A choice is made while the store is open to others, so it is checked once the store is locked, and made
    again if it no longer holds.
    """

    def __init__(
        self,
        scheduler: Scheduler,
        journal: "Journal | NoJournal",
        files: TemporaryFiles,
        steps: Steps,
        outcomes: Outcomes,
    ) -> None:
        self._history = scheduler.history
        self._scheduler = scheduler
        self._journal = journal
        self._files = files
        self._steps = steps
        self._outcomes = outcomes

    def start(self, count: int | None, request: StartRequest) -> None:
        """Put up to `count` running trials into `request.given`."""
        history = self._history
        started = request.given = NO_TRIALS
        while count != 0 and self._journal.prepare_start():
            if history.waiting and not len(started):
                again = np.fromiter(islice(history.waiting, count), np.int64)
            elif (choice := self._choose(count, request.limits)) is None:
                return
            elif isinstance(choice, Resume):
                again = np.array([choice.number])
            else:
                new = self._start_new(choice.trials, started, request)
                count = choice.trials - len(new)
                request.given = started = _joined(started, new)
                continue
            if self._run_again(again, request):
                return

    def _choose(self, count: int | None, limits: Budget) -> Start | Resume | None:
        journal, proposals = self._journal, self._scheduler.proposals
        if isinstance(journal, NoJournal):
            return self._scheduler.next(count, limits)
        if journal.has_other_starts:
            proposals.diverge()
        try:
            choice = self._scheduler.next(count, limits)
        except BaseException:
            # The unsaved checkpoint shares arrays with a sampler that may now be in any state.
            journal.save_checkpoint(None)
            raise
        if proposals.has_changed:
            journal.save_checkpoint(proposals.checkpoint())
        return choice

    def _start_new(self, count: int, started: Indices, request: StartRequest) -> Indices:
        history, journal = self._history, self._journal
        dropped, new = journal.dropped_starts, NO_TRIALS
        with journal.transaction(keeps_changes=False, starts=count):
            if journal.has_other_starts:
                self._scheduler.proposals.diverge()
            if journal.may_start():
                request.given = _joined(started, np.arange(history.count, history.count + count))
                new = self._scheduler.start(count, request.limits)
        return new if journal.dropped_starts == dropped else NO_TRIALS

    def _run_again(self, numbers: Indices, request: StartRequest) -> bool:
        """Resume waiting or paused trials, and tell whether any did go on."""
        history = self._history
        halts = self._missed_halts(numbers)
        with self._journal.transaction(keeps_changes=False):
            if not self._journal.may_start():
                return False
            is_inside = history.space.contains(history.cells[numbers]).tolist()
            chosen = [
                n
                for n, inside in zip(numbers.tolist(), is_inside, strict=True)
                if self._goes_on(n, inside, halts)
            ]
            if chosen:
                keeps_curve = np.array([self._begin_again(number) for number in chosen])
                request.given = np.array(chosen)
                history.apply(events.Resumed(np.array(chosen), np.full(len(chosen), time()), keeps_curve))
        return bool(chosen)

    def _goes_on(self, number: int, is_inside: bool, halts: dict[int, int]) -> bool:
        """Tell whether a trial is to run again. If it never will, it is ended here."""
        history, outcomes = self._history, self._outcomes
        if number in history.paused:
            if not is_inside:
                stop_paused(history, np.array([number]))
            return is_inside and number not in halts
        if number not in history.waiting:
            return False
        if not is_inside:
            error = f"its settings lie outside the space: {history.space.params(history.cells, number)}"
            end_run(history, number, outcomes.of_error(number, error, None))
        elif number in halts:
            end_run(
                history, number, outcomes.of_result(number, halts[number], {}, history.metrics_of(number))
            )
        return is_inside and number not in halts

    def _begin_again(self, number: int) -> bool:
        is_judged = self._scheduler.stopping is not None
        return self._steps.begin_again(number, is_judged and self._files.has_files(number))

    def _missed_halts(self, numbers: Indices) -> dict[int, int]:
        """Judge the last reports of trials that were cut off, perhaps before they could act on a verdict."""
        history, scheduler = self._history, self._scheduler
        if not scheduler.resumable or scheduler.stopping is None:
            return {}
        cut_off = [
            number for number in numbers.tolist() if number in history.waiting and number in history.curves
        ]
        states = {
            number: scheduler.stopping.state_after(number, history.metrics_of(number)) for number in cut_off
        }
        return {number: state for number, state in states.items() if state != RUNNING}


def _joined(first: Indices, second: Indices) -> Indices:
    return np.concatenate([first, second]) if len(first) else second
