"""The reading half of a study: its trials, its front, and the pick among them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np

from paretune.history import Goal, Trial, TrialColumns, Trials
from paretune.history.baseline import baseline_number
from paretune.history.costs import CostTracker
from paretune.history.estimates import mean_metrics
from paretune.history.goal import Limits
from paretune.history.readonly import ReadOnlyNotes
from paretune.history.views import TrialOwner
from paretune.kernels import hypervolume as volumes
from paretune.kernels.arrays import Floats, Indices
from paretune.results.best import best_trial
from paretune.results.contenders import front_after_reruns, original_trials
from paretune.results.front import FrontTracker, within_limits
from paretune.results.reference import Reference, ReferenceTracker, reference_losses
from paretune.results.summary import summary_of
from paretune.results.table import table_of
from paretune.space import Column, Setting


class StudyView:
    """A study, to read. A stored one first reads what other processes have added."""

    def __init__(self, owner: TrialOwner, reading: Callable[[], AbstractContextManager[Any]]) -> None:
        self._owner = owner
        #: The trials as arrays, which only the study writes. They hold still inside `with study.reading():`.
        self.columns: TrialColumns = owner.history
        self._reading = reading
        self._tracked_front = FrontTracker(self.columns)
        self._default_reference = ReferenceTracker(self.columns)
        self._costs = CostTracker(self.columns)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Catch up with the store, and keep other threads from changing the study during the block."""
        # Results must not depend on what the program has told NumPy to do at an underflow.
        with self._reading(), np.errstate(all="ignore"):
            yield

    @property
    def goal(self) -> Goal:
        """The objectives and the limits."""
        return self.columns.goal

    @property
    def spent(self) -> float:
        """The trials' total cost, or else their seconds. A running trial counts up to its last report."""
        with self.reading():
            return self._costs.spent()

    @property
    def space(self) -> dict[str, Setting]:
        """The settings, with their current ranges."""
        return dict(self.columns.space.settings)

    @property
    def objectives(self) -> dict[str, str]:
        """Each objective's direction, "minimize" or "maximize"; the minimised ones come first."""
        return dict.fromkeys(self.goal.minimize, "minimize") | dict.fromkeys(self.goal.maximize, "maximize")

    @property
    def trials(self) -> Trials:
        """Every trial so far, by number."""
        with self.reading():
            return Trials(self._owner, range(self.columns.count))

    @property
    def front(self) -> Trials:
        """The complete trials within the limits that no other dominates, ordered by the first objective."""
        with self.reading():
            return Trials(self._owner, self._front())

    @property
    def notes(self) -> list[dict[str, Any]]:
        """Events, each with a "kind": a new sampler, a broken objective, an edit, a final test."""
        with self.reading():
            return ReadOnlyNotes(map(dict, self.columns.notes))

    @property
    def baseline(self) -> Trial | None:
        """The trial with the settings of `baseline=`; None until it has started."""
        with self.reading():
            number = baseline_number(self.columns)
        return None if number is None else Trial(self._owner, number)

    def best(self, metric: str | None = None, *, at_most: Limits = None, at_least: Limits = None) -> Trial:
        """Return the trial that is best in an objective; without one, the knee of the front.

        Args:
            metric: The objective to be best in.
            at_most: Upper limits on metrics, by name, on top of the study's own.
            at_least: Lower limits, likewise.

        Raises:
            NoResultError: No trial meets the limits. The message names the nearest miss.
        """
        with self.reading():
            number = best_trial(self.columns, self.goal, self._front(), metric, at_most, at_least)
        return Trial(self._owner, number)

    def table(self, trials: Iterable[Trial] | None = None, *, times: bool = False) -> dict[str, Column]:
        """Return the trials as a dict of NumPy columns, which pandas and Polars take as it is.

        Args:
            trials: Some of the study's trials, such as `study.front`. By default, all.
            times: Adds when each trial started, in Unix seconds, and how long it took.
        """
        chosen = None if trials is None else self._numbers_of(trials)
        with self.reading():
            numbers = np.arange(self.columns.count) if chosen is None else chosen
            return table_of(self.columns, self.goal, numbers, times)

    def reference_point(self) -> dict[str, float]:
        """Return the default reference of `hypervolume`: a tenth of each span beyond the worst trial."""
        with self.reading():
            return self._default_reference.point()

    def hypervolume(self, reference: Reference | None = None) -> float:
        """Return the volume that the front dominates, up to a reference point.

        Args:
            reference: A value of each objective in its own units, as a dict or as a list in the order of
                `objectives`. By default, `reference_point()`. To compare studies, give each the same.
        """
        with self.reading():
            losses = self.goal.losses(mean_metrics(self.columns), self._front())
            return float(volumes.hypervolume(losses, self._reference(reference)))

    def hypervolume_history(self, reference: Reference | None = None) -> Floats:
        """Return the hypervolume of the first 1, 2, ... trials, all against one reference.

        Args:
            reference: As for `hypervolume`.
        """
        with self.reading():
            numbers = within_limits(self.goal, mean_metrics(self.columns), original_trials(self.columns))
            values = np.zeros(self.columns.count)
            losses = self.goal.losses(mean_metrics(self.columns), numbers)
            values[numbers] = volumes.hypervolume_history(losses, self._reference(reference))
        return np.maximum.accumulate(values)

    def summary(self) -> str:
        """Return a few lines on the trials, the front, the pick, and any setting at the edge of its range."""
        with self.reading():
            front = self._front()
            reference = self._default_reference.point()
            return summary_of(self.columns, self.goal, front, reference, self._costs.spent())

    def _front(self) -> Indices:
        return front_after_reruns(self.columns) if self.columns.reruns else self._tracked_front.numbers()

    def _numbers_of(self, trials: Iterable[Trial]) -> Indices:
        if isinstance(trials, Trials) and trials.owner is self._owner:
            return trials.numbers
        listed: list[Any] = list(trials) if isinstance(trials, Iterable) else [None]
        if not all(isinstance(trial, Trial) and trial.owner is self._owner for trial in listed):
            raise TypeError(f"trials must be study.front or a list of the study's trials, not {trials!r:.80}")
        return np.array([trial.number for trial in listed], dtype=np.int64)

    def _reference(self, reference: Reference | None) -> Floats:
        if reference is None:
            return self._default_reference.losses()
        front = self.goal.losses(mean_metrics(self.columns), self._front())
        return reference_losses(self.goal, reference, front)
