"""The reading half of a study: its trials, its front, and the pick among them."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from paretune.history import COMPLETE, Goal, History, Trial, Trials
from paretune.history.goal import Limits
from paretune.history.views import Keeper
from paretune.kernels import hypervolume as volumes
from paretune.kernels.arrays import Floats, Indices
from paretune.results.best import best_trial
from paretune.results.front import FrontTracker, within_limits
from paretune.results.reference import Reference, ReferenceTracker, reference_losses
from paretune.results.summary import summary_of
from paretune.results.table import table_of
from paretune.space import Column, Setting
from paretune.study.expected import expected_front

if TYPE_CHECKING:
    from paretune.report.source import Results


class Findings:
    """Answers from a history. A stored study first reads what other processes have added."""

    def __init__(
        self, keeper: Keeper, goal: Goal, reading: Callable[[], AbstractContextManager[Any]]
    ) -> None:
        self._keeper, self._goal, self._reading = keeper, goal, reading
        self._history: History = keeper.history
        self._front = FrontTracker(self._history, goal)
        self._default_reference = ReferenceTracker(self._history, goal)

    @property
    def space(self) -> dict[str, Setting]:
        """The settings, with their current ranges."""
        return dict(self._history.space.settings)

    @property
    def objectives(self) -> dict[str, str]:
        """Each objective's direction, "minimize" or "maximize"; the minimised ones come first."""
        return dict.fromkeys(self._goal.minimize, "minimize") | dict.fromkeys(self._goal.maximize, "maximize")

    @property
    def trials(self) -> Trials:
        """Every trial so far, by number."""
        with self._reading():
            return Trials(self._keeper, range(self._history.count))

    @property
    def front(self) -> Trials:
        """The complete trials within the limits that no other dominates, ordered by the first objective."""
        with self._reading():
            return Trials(self._keeper, self._front.numbers())

    @property
    def notes(self) -> list[dict[str, Any]]:
        """Events, each with a "kind": a new sampler, a moved range, a broken objective, a final test."""
        with self._reading():
            return [dict(note) for note in self._history.notes]

    def best(self, metric: str | None = None, *, at_most: Limits = None, at_least: Limits = None) -> Trial:
        """Return the trial that is best in an objective; without one, the knee of the front.

        `at_most` and `at_least` add to the study's limits. If no trial meets them, `NoResultError` names
        the nearest miss.
        """
        with self._reading():
            number = best_trial(self._history, self._goal, self._front.numbers(), metric, at_most, at_least)
        return Trial(self._keeper, number)

    def table(self, trials: Iterable[Trial] | None = None, *, times: bool = False) -> dict[str, Column]:
        """Return all trials, or some such as `study.front`, as a dict of columns for pandas or Polars.

        `times` adds when each started, in Unix seconds, and how long it took.
        """
        chosen = None if trials is None else self._numbers_of(trials)
        with self._reading():
            numbers = np.arange(self._history.count) if chosen is None else chosen
            return table_of(self._history, self._goal, numbers, times)

    def expected_front(self) -> dict[str, Column]:
        """Return the front of noisy objectives by a Gaussian process's means, which luck does not reach.

        It is a table like `table(front)`, with a column `expected_<metric>` for each objective and limit.
        """
        with self._reading():
            return expected_front(self._history, self._goal)

    def reference_point(self) -> dict[str, float]:
        """Return the default reference of `hypervolume`: a tenth of each span beyond the worst trial."""
        with self._reading():
            return self._default_reference.point()

    def hypervolume(self, reference: Reference | None = None) -> float:
        """Return the volume that the front dominates, up to a reference in the metrics' own units.

        Give it as a dict, or as a list in the order of `objectives`. To compare studies, give each the same.
        """
        with self._reading():
            losses = self._goal.losses(self._history.metrics, self._front.numbers())
            return volumes.hypervolume(losses, self._reference(reference))

    def hypervolume_history(self, reference: Reference | None = None) -> Floats:
        """Return the hypervolume of the first 1, 2, ... trials, all against one reference."""
        with self._reading():
            numbers = within_limits(self._goal, self._history.metrics, self._history.numbers_in(COMPLETE))
            values = np.zeros(self._history.count)
            losses = self._goal.losses(self._history.metrics, numbers)
            values[numbers] = volumes.hypervolume_history(losses, self._reference(reference))
        return np.maximum.accumulate(values)

    def summary(self) -> str:
        """Return a few lines on the trials, the front, the pick, and any setting at the edge of its range."""
        with self._reading():
            front, reference = self._front.numbers(), self._default_reference.point()
            return summary_of(self._history, self._goal, front, reference)

    def report(self, path: str | PathLike[str] = "report.html", *, title: str | None = None) -> Path:
        """Write one HTML page, which works offline, and return its path. It needs the `plot` extra."""
        from paretune.report import write

        return write(self, path, title=title)

    def _repr_html_(self) -> str:
        from paretune.report.texts import notebook_summary

        return notebook_summary(self._results())

    def _results(self) -> "Results":
        from paretune.report.source import from_history

        with self._reading():
            return from_history(self._history, self._goal, self._front.numbers())

    def _numbers_of(self, trials: Iterable[Trial]) -> Indices:
        if isinstance(trials, Trials) and trials._keeper is self._keeper:
            return trials.numbers
        listed: list[Any] = list(trials) if isinstance(trials, Iterable) else [None]
        if not all(isinstance(trial, Trial) and trial._keeper is self._keeper for trial in listed):
            raise TypeError(f"trials must be study.front or a list of the study's trials, not {trials!r:.80}")
        return np.array([trial.number for trial in listed], dtype=np.int64)

    def _reference(self, reference: Reference | None) -> Floats:
        if reference is None:
            return self._default_reference.losses()
        front = self._goal.losses(self._history.metrics, self._front.numbers())
        return reference_losses(self._goal, reference, front)
