"""All that a sampler may know about its search."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from paretune.arguments import suggestion
from paretune.errors import MetricError
from paretune.history import RUNNING, Goal, History
from paretune.kernels.arrays import Floats, Indices, Mask
from paretune.samplers.base.observed import GrowingResults, Results, projected_losses, results_of
from paretune.samplers.base.untried import Untried
from paretune.space import Cells, Setting, Space

Known: TypeAlias = Mapping[str, Callable[[dict[str, Any]], float]] | None


@dataclass
class Budget:
    """How the study is being run. It changes from one call to the next."""

    #: The study's total number of trials; None under ask and tell, or with only a time limit.
    trials: int | None = None
    #: Whether trials are asked for in batches of columns, which means that they are cheap.
    vectorized: bool = False
    workers: int = 1


class Problem:
    """A study as its sampler sees it."""

    def __init__(
        self,
        history: History,
        goal: Goal,
        plan: Budget,
        known: Known,
        candidates: Cells | None,
        repeats: bool,
    ) -> None:
        self._history = history
        self.goal, self.budget, self.known = goal, plan, dict(known or {})
        self.objective_count = len(goal.objectives)
        self._known_limits = [limit for limit in goal.limits if limit.metric in self.known]
        is_affordable = self._meets_known_limits if self._known_limits else None
        #: Which settings may still be proposed.
        self.untried = Untried(history, candidates, repeats, is_affordable)
        #: How many of the first finished trials came from a broken objective. They say nothing of settings.
        self.excused = max((note["trials"] for note in history.notes if note["kind"] == "broken"), default=0)
        #: How many of the finished trials have been shown to the sampler, or excused.
        self.position = self.excused
        # The results of the first `_read` of those, kept from one call of `results` to the next.
        self._observed: GrowingResults | None = None
        self._read = self.excused
        self._running: Indices = np.empty(0, dtype=np.int64)
        self._scanned = 0

    @property
    def space(self) -> Space:
        return self._history.space

    @property
    def trial_count(self) -> int:
        """How many trials have started."""
        return self._history.count

    @property
    def notes(self) -> list[dict[str, Any]]:
        """The recorded events of the study, such as moves of a range."""
        return self._history.notes

    def results(self) -> Results:
        """Return everything observed so far, not to be written to. Only the first call costs O(n)."""
        unread = self._history.order[self._read : self.position].copy()
        if self._observed is None:
            self._observed = GrowingResults(self.results_of(unread))
        elif len(unread):
            self._observed.append(self.results_of(unread))
        self._read = self.position
        return self._observed.view()

    def results_of(self, numbers: Indices) -> Results:
        """Return the results of some finished trials."""
        return results_of(self._history, self.goal, numbers)

    def forget_results(self) -> None:
        """Let go of what `results` keeps, which its next call prepares anew."""
        self._observed, self._read = None, self.excused

    def final_losses(self, results: Results) -> Floats:
        """Return the losses, those of stopped trials moved by what complete ones gained after that step."""
        return projected_losses(self._history, self.goal, results)

    def running(self, latest: int | None = None) -> Floats:
        """Return the unit codes of the trials that have started and not ended, or of the `latest` few."""
        history = self._history
        numbers = np.concatenate([self._running, np.arange(self._scanned, history.count)])
        self._running, self._scanned = numbers[history.states[numbers] == RUNNING], history.count
        return self.space.encode(history.cells[self._running[-(latest or 0) :]]).clip(0, 1)

    def enqueued(self) -> Floats:
        """Return the unit codes of the hand-picked starts, tried or not."""
        rows = np.array(self._history.enqueued, dtype=np.int64).reshape(-1, len(self.space))
        return self.space.encode(rows).clip(0, 1)

    def cells(self, numbers: Indices) -> Cells:
        """Return the exact settings of trials. Codes of floats can differ from them in the last bit."""
        return self._history.cells.take(numbers, axis=0)

    def known_metrics(self, cells: Cells) -> dict[str, Floats]:
        """Return the metrics that a formula gives, in their own units; `goal.losses` reads such columns."""
        return known_columns(self.known, self.space, cells)

    def move(self, name: str, setting: Setting, note: dict[str, Any]) -> None:
        """Give a setting another range, and record that. Unit codes from before no longer hold."""
        self._history.space = Space({**self.space.settings, name: setting})
        self._history.may_stray = True
        self._history.notes.append(note)
        self.forget_results()
        self.untried.forget_enumeration()

    def advance(self) -> Indices:
        """Return the finished trials that the sampler has not seen, and count them as seen."""
        numbers = self._history.order[self.position : self._history.finished].copy()
        self.position += len(numbers)
        return numbers

    def _meets_known_limits(self, cells: Cells) -> Mask:
        metrics = self.known_metrics(cells)
        within = [limit.excess(metrics[limit.metric]) <= 0 for limit in self._known_limits]
        return np.asarray(np.all(within, axis=0))


def check_known(known: Known, goal: Goal) -> None:
    """Refuse formulas that are none, or whose metric the study has no use for."""
    if known is not None and not (isinstance(known, Mapping) and all(map(callable, known.values()))):
        raise TypeError(f"known must map metrics to functions of the params, not {known!r}")
    for name in known or ():
        if name not in goal.required:
            raise ValueError(
                f"known names {name!r}, which is no objective or limit; {suggestion(name, goal.required)}"
            )


def known_columns(known: Known, space: Space, cells: Cells) -> dict[str, Floats]:
    """Return each formula's value for each row."""
    if not known:
        return {}
    cells = np.ascontiguousarray(cells)
    params = [space.params(cells, row) for row in range(len(cells))]
    return {name: _known_column(name, formula, params) for name, formula in known.items()}


def _known_column(
    name: str, formula: Callable[[dict[str, Any]], float], params: list[dict[str, Any]]
) -> Floats:
    values = [formula(row) for row in params]
    try:
        return np.array([float(value) for value in values])
    except (TypeError, ValueError) as error:
        raise MetricError(f"known[{name!r}] must return a number: {error}") from None
