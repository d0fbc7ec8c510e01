"""All that a sampler may know about its search."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from paretune.arguments import suggestion
from paretune.errors import MetricError
from paretune.history import Goal
from paretune.history.budget import Budget
from paretune.history.curves import Curves
from paretune.history.events import Noted, Redefined
from paretune.history.vector_limits import entry_excesses
from paretune.kernels.arrays import Floats, Indices, Mask
from paretune.samplers.base.observations import Observations
from paretune.samplers.base.observed import Results
from paretune.samplers.base.projection import final_losses
from paretune.samplers.base.untried import Untried
from paretune.samplers.transfer import Guide, guide_of
from paretune.space import Cells, Setting, Space
from paretune.space.region import Region

#: Metrics that a formula gives, by name. Each function takes a trial's params.
Known: TypeAlias = Mapping[str, Callable[[dict[str, Any]], float]] | None


class Problem:
    """A study as its sampler sees it. Only `move` changes anything in the study."""

    def __init__(self, observations: Observations, goal: Goal, known: Known, untried: Untried) -> None:
        self.observations = observations
        self._history = observations.history
        self.goal = goal
        self.objective_count = len(goal.objectives)
        self.known = dict(known or {})
        #: Which settings may still be proposed.
        self.untried = untried

    @property
    def space(self) -> Space:
        return self._history.space

    @property
    def budget(self) -> Budget:
        """How the study is being run. It changes from one call of `optimize` to the next."""
        return self.observations.budget()

    @property
    def trial_count(self) -> int:
        """How many trials have started."""
        return self._history.counted

    @property
    def position(self) -> int:
        """How many trials had paused or finished when results were last shown."""
        return self.observations.position

    @property
    def spent(self) -> float:
        """What the trials have cost so far, in the unit of `budget.cost`."""
        return self.observations.spending.spent()

    @property
    def curves(self) -> Curves:
        """Every report so far."""
        return self._history.curves

    @property
    def notes(self) -> Sequence[Mapping[str, Any]]:
        """The recorded events of the study, such as moves of a range."""
        return self._history.notes

    @property
    def guide(self) -> Guide | None:
        """What the studies of `learn_from` say about this one; None without any."""
        return guide_of(self._history)

    def results(self) -> Results:
        """Return everything observed so far, not to be written to. Only the first call costs O(n).

        A trial that has gone on after a pause keeps its row, which has its latest result.
        """
        return self.observations.results()

    def forget_results(self) -> None:
        """Let go of what `results` keeps, which its next call prepares anew."""
        self.observations.forget()

    def costs(self, numbers: Indices) -> Floats:
        """Return what trials have cost. Seconds differ from run to run, so a search by them does too."""
        return self._history.costs(numbers)

    def final_losses(self, results: Results) -> Floats:
        """Return the losses, with forecasts of their ends for the trials that were stopped or paused."""
        return final_losses(self.observations.forecaster, self.goal, results)

    def constraints(self, results: Results) -> Floats:
        """Return `results.excesses`, but with a column for each entry of a limited vector."""
        return entry_excesses(self.goal, self._history.metrics, results.numbers, results.excesses)

    def running(self, latest: int | None = None) -> Floats:
        """Return the unit codes of the running trials that have no result yet, or of the `latest` few."""
        numbers = self.observations.pending()[-(latest or 0) :]
        return self.space.encode(self._history.cells[numbers]).clip(0, 1)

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
        self._history.apply(Redefined(Space({**self.space.settings, name: setting}), self._history.goal))
        self._history.apply(Noted([note]))
        self.forget_results()
        self.untried.forget_enumeration()


def problem_of(
    observations: Observations, known: Known, candidates: Cells | None, repeats: bool, region: Region | None
) -> Problem:
    history = observations.history
    has_known_limits = any(limit.metric in (known or ()) for limit in history.goal.limits)
    is_affordable = partial(_meets_known_limits, observations, known) if has_known_limits else None
    return Problem(
        observations, history.goal, known, Untried(history, candidates, repeats, is_affordable, region)
    )


def _meets_known_limits(observations: Observations, known: Known, cells: Cells) -> Mask:
    history = observations.history
    metrics = known_columns(known, history.space, cells)
    within = [
        limit.excess(metrics[limit.metric]) <= 0 for limit in history.goal.limits if limit.metric in metrics
    ]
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
