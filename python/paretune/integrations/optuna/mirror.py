"""A history that follows an Optuna study, for a sampler to work on."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from time import time
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from paretune.errors import ExhaustedError
from paretune.history import Goal, History, events
from paretune.history.budget import Budget
from paretune.history.curves import COUNTED
from paretune.integrations.optuna.outcomes import constraints_of, curve_of, default_names, goal_of, outcome_of
from paretune.integrations.optuna.spaces import SeenSpace, setting_of
from paretune.scheduling import Scheduler
from paretune.space import INACTIVE, Cells, Float, Setting, Space

Start = Callable[[Space, Goal, int], Scheduler]


class Mirror:
    """Copies trials as they appear, and starts afresh from all of them whenever the space changes.

    A floating parameter, whose range differs from trial to trial, is searched as a position in that range.
    """

    def __init__(self, directions: Sequence[StudyDirection], start: Start) -> None:
        self._directions = directions
        self._start = start
        self._names = default_names(len(directions))
        self._seen = SeenSpace()
        self._constraints: dict[str, None] = {}
        self._read = 0
        self._unfinished: list[int] = []
        self._description = ""
        self._scheduler: Scheduler | None = None
        self._floating: set[str] = set()
        # By Optuna's trial number: what was proposed, and the trial's row while it runs.
        self._proposals: dict[int, dict[str, Any]] = {}
        self._running: dict[int, int] = {}
        #: The parameters that are proposed as values.
        self.distributions: dict[str, BaseDistribution] = {}

    def follow(self, trials: Sequence[FrozenTrial], number: int) -> None:
        """Catch up with the study's trials, on behalf of the trial `number`."""
        positions = [*self._unfinished, *range(self._read, len(trials))]
        self._read = len(trials)
        self._unfinished = [at for at in positions if not trials[at].state.is_finished()]
        changed: Sequence[FrozenTrial] = [trials[at] for at in positions]
        for trial in changed:
            if trial.state.is_finished():
                self._seen.add(trial)
                if new := [key for key in constraints_of(trial) if key not in self._constraints]:
                    self._constraints |= dict.fromkeys(new)
                    self._seen.has_changed = True
        if self._seen.has_changed and self._restart(number):
            changed = trials
        if self._scheduler is not None:
            for trial in changed:
                if trial.number != number:
                    self._copy(trial, self._scheduler.history)

    def propose(self, number: int) -> Mapping[str, Any]:
        """Return a trial's proposal. It is empty while no parameter is known, and once all was tried."""
        if self._scheduler is not None and number not in self._proposals:
            history = self._scheduler.history
            with suppress(ExhaustedError):
                self._scheduler.next(1, Budget())
                row = self._running[number] = self._scheduler.start(1, Budget()).item()
                self._proposals[number] = history.space.params(history.cells, row)
        return self._proposals.get(number, {})

    def position(self, number: int, name: str) -> float | None:
        """Return where in its range a floating parameter was proposed."""
        return self._proposals.get(number, {}).get(name) if name in self._floating else None

    def _restart(self, number: int) -> bool:
        """Start a new history if the space or the constraints have changed, and tell whether they had."""
        seen = self._seen
        seen.has_changed = False
        floating = {name for name in seen.distributions if seen.is_floating(name)}
        settings: dict[str, Setting] = {
            name: (Float(0, 1) if name in floating else setting_of(distribution)).replace(
                when=seen.condition(name)
            )
            for name, distribution in seen.distributions.items()
        }
        description = repr((settings, sorted(floating), self._constraints))
        if not settings or description == self._description:
            return False
        for proposal in self._proposals.values() if floating != self._floating else ():
            for name in floating ^ self._floating:
                proposal.pop(name, None)
        self._description = description
        self._floating = floating
        self._running = {}
        self.distributions = {name: own for name, own in seen.distributions.items() if name not in floating}
        self._space, self._goal = Space(settings), goal_of(self._names, self._directions, self._constraints)
        self._scheduler = self._start(self._space, self._goal, number)
        return True

    def _copy(self, trial: FrozenTrial, history: History) -> None:
        is_finished = trial.state.is_finished()
        row = self._running.get(trial.number)
        if trial.state == TrialState.WAITING or (row is not None and not is_finished):
            return
        # What was evaluated counts. It differs from the proposal where a value was fixed or out of range.
        if row is None or self._floating or trial.params != self._proposals.get(trial.number):
            cells, is_whole = self._cells(trial)
            if row is None and not is_whole and trial.state != TrialState.COMPLETE:
                return
            if row is None:
                row = self._running[trial.number] = history.count
                history.apply(events.Started(row, cells, np.array([time()]), 0, may_be_outside=False))
            history.apply(events.Overridden(row, cells))
        if is_finished:
            for step, value in enumerate(curve_of(trial) if len(self._names) == 1 else (), 1):
                history.report_one(row, step, COUNTED, {self._names[0]: value})
            history.finish_one(row, *outcome_of(trial, self._names, self._goal), None)
            del self._running[trial.number]

    def _cells(self, trial: FrozenTrial) -> tuple[Cells, bool]:
        """Return a trial's settings, and whether it has all. Those it lacks take their middle value."""
        values = self._proposals.get(trial.number, {}) | trial.params
        for name in self._floating & trial.params.keys():
            values[name] = _position(trial.distributions[name], trial.params[name])
        given = np.full((1, len(self._space)), INACTIVE)
        for index, (name, setting) in enumerate(self._space.settings.items()):
            # A value of a former list of choices has no cell.
            with suppress(KeyError, ValueError):
                given[0, index] = setting.cell(values[name])
        is_lacking = given == INACTIVE
        cells = self._space.apply_conditions(np.where(is_lacking, self._space.middle, given))
        return cells, not (is_lacking & (cells != INACTIVE)).any()


def value_at(distribution: BaseDistribution, position: float) -> Any:
    """Return the value at a position from 0 to 1 along a distribution's own scale."""
    space = Space({"value": setting_of(distribution)})
    return space.params(space.decode(np.array([[position]])), 0)["value"]


def _position(distribution: BaseDistribution, value: Any) -> float:
    setting = setting_of(distribution)
    return float(Space({"value": setting}).encode(np.array([[setting.cell(value)]])).clip(0, 1).item())
