"""Corrections to a study after the fact. Each is an event, and is stored as one."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from paretune.arguments import whole_number
from paretune.history import (
    DISCARDED,
    FAILED,
    PAUSED,
    RUNNING,
    STATE_NAMES,
    STOPPED,
    DetachedTrial,
    Goal,
    Trial,
    Trials,
)
from paretune.history.events import Amended, Noted, Redefined
from paretune.history.goal import Names
from paretune.history.metrics import find_fault, read_metrics
from paretune.kernels.arrays import Indices
from paretune.results.view import StudyView
from paretune.space import Setting, Space
from paretune.space.listed import Listed
from paretune.study.endings import amend
from paretune.study.final import final_notes
from paretune.study.manager import TrialManager

if TYPE_CHECKING:
    from paretune.storage import Storage

TrialOrNumber: TypeAlias = Trial | DetachedTrial | int


class EditableStudy(StudyView):
    """The part of `Study` that changes what is already there. It also works on a loaded study."""

    def __init__(self, manager: TrialManager) -> None:
        super().__init__(manager, manager.journal.reading)
        self._manager = manager
        self._history = manager.history

    def discard(self, trial: TrialOrNumber | Iterable[TrialOrNumber]) -> None:
        """Make one trial or several count nowhere: not on the front, for samplers, or towards the budget.

        They stay in the study, with the state "discarded".

        Args:
            trial: A trial, its number, or several of either.
        """
        numbers = self._numbers_of_any(trial)
        with self._editing():
            if len(numbers := numbers[self._history.states[numbers] != DISCARDED]):
                amend(self._history, Amended(numbers, "discard"))

    def retry(self, trials: TrialOrNumber | Iterable[TrialOrNumber] | None = None) -> int:
        """Have failed or stopped trials run anew, and return how many.

        They keep their numbers, and run in the next `optimize`, within the same total.

        Args:
            trials: A trial, its number, or several of either. By default, all the failed trials.
        """
        history = self._history
        numbers = None if trials is None else self._numbers_of_any(trials)
        with self._editing():
            numbers = history.numbers_in(FAILED) if numbers is None else numbers
            numbers = numbers[~np.isin(numbers, list(history.waiting))]
            if len(refused := numbers[~np.isin(history.states[numbers], (FAILED, STOPPED))]):
                state = STATE_NAMES[history.states[refused[0]]]
                raise ValueError(
                    f"trial {refused[0]} is {state}; only failed and stopped trials can be retried"
                )
            if len(numbers):
                amend(history, Amended(numbers, "retry"))
        return len(numbers)

    def annotate(self, trial: TrialOrNumber, metrics: Mapping[str, Any]) -> None:
        """Add metrics to a finished trial, or correct some: a later measurement, a label, a remark.

        Args:
            trial: The trial, or its number.
            metrics: The new values by name. The trial's other metrics stay.
        """
        if not isinstance(metrics, Mapping):
            raise TypeError(f"metrics must be a dict, as in {{'memory': 512}}, not {metrics!r:.80}")
        history = self._history
        number = self._number_of(trial)
        row = read_metrics(metrics, history.goal)
        if fault := find_fault(row, row.keys() & history.goal.recorded):
            raise ValueError(f"{fault}; to take trial {number} out of the results, discard it")
        with self._editing():
            if (state := history.states[number]) in (RUNNING, PAUSED, DISCARDED):
                raise ValueError(f"trial {number} is {STATE_NAMES[state]}; only finished trials take metrics")
            amend(history, Amended(np.array([number]), "annotate", row))

    def add_note(self, text: str, trial: TrialOrNumber | None = None) -> None:
        """Keep a remark on the study or on a trial. It shows in `notes`, the summary and the report.

        Args:
            text: The remark.
            trial: The trial that it is about, or its number. By default it is about the whole study.
        """
        if not isinstance(text, str):
            raise TypeError(f"text must be a string, not {text!r:.80}")
        subject = {} if trial is None else {"trial": self._number_of(trial)}
        with self._editing():
            self._history.apply(Noted([{"kind": "note", "text": text, **subject}]))

    def add_setting(self, name: str, setting: Setting, value: Any) -> None:
        """Search one more setting from now on.

        Args:
            name: The new setting's name.
            setting: Its range or values, such as `Float(0, 1)`.
            value: The value that the trials so far were run with.
        """
        history = self._history
        if self._manager.scheduler.proposals.candidates is not None:
            raise ValueError("a study with candidates cannot gain a setting, since their table lacks it")
        setting = setting.with_retired([value]) if isinstance(setting, Listed) else setting
        with self._editing():
            if name in history.space.settings:
                raise ValueError(f"the study has the setting {name!r} already")
            space = Space({**history.space.settings, name: setting})
            try:
                row = np.array([[setting.cell(value)]])
            except ValueError as error:
                raise ValueError(f"setting {name!r}: {error}") from None
            if self._manager.store is not None:
                from paretune.storage.definition import require_storable

                require_storable(space)
            value = (
                setting.known[row.item()] if isinstance(setting, Listed) else setting.column(row[0]).item()
            )
            history.apply(Redefined(space, history.goal, {name: value}))
            history.apply(
                Noted([{"kind": "setting", "setting": name, "value": value, "trials": history.count}])
            )

    def add_objective(self, *, minimize: Names = None, maximize: Names = None) -> None:
        """Make metrics that every complete trial has recorded into further objectives.

        Args:
            minimize: A metric to minimise, or a list of them.
            maximize: A metric to maximise, or a list of them.
        """
        history = self._history
        added = Goal(minimize, maximize).objectives
        with self._editing():
            goal = history.goal.extended(minimize, maximize)
            for name in added:
                if missing := history.describe_missing(name):
                    raise ValueError(f"{missing}; add it with study.annotate, or discard those trials")
            if self._manager.store is not None:
                self._manager.store.require_idle("given another objective")
            history.apply(Redefined(history.space, goal))
            history.apply(Noted([{"kind": "objective", "metrics": added, "trials": history.count}]))

    def remove_files(self) -> int:
        """Delete the directories of the finished trials that are off the front, and return how many.

        Trials that are running or paused keep theirs, and so does one that has a final score.
        """
        with self.reading():
            history, files = self._history, self._manager.files
            scored = [note["trial"] for note in final_notes(history.notes)]
            numbers = np.setdiff1d(
                np.array(list(files.removable()), np.int64), [*self.front.numbers, *scored]
            )
            # Another process may have made a directory for a trial that this one has not read of yet.
            numbers = numbers[numbers < history.count]
            numbers = numbers[~np.isin(history.states[numbers], (RUNNING, PAUSED))]
            files.remove(numbers.tolist())
        return len(numbers)

    def copy(self, storage: "Storage", name: str | None = None) -> None:
        """Save the study as a new one, with copies of its trials' files. It may be a study in memory.

        Args:
            storage: The SQLite file or PostgreSQL URL to write to.
            name: The copy's name, which no study in that store may have yet.
        """
        from paretune.storage.catalog import write_copy

        with self.reading():
            history, store = self._history, self._manager.store
            given = history.space if store is None else store.given_space()
            directories = [
                path for number, path in self._manager.files.existing().items() if number < history.count
            ]
            write_copy(history, given, directories, storage, name)

    def _editing(self) -> AbstractContextManager[object]:
        """Return a transaction whose block does not run if the store cannot be reached."""
        return self._manager.journal.transaction(keeps_changes=False)

    def _number_of(self, trial: TrialOrNumber) -> int:
        if isinstance(trial, Trial) and trial.owner is not self._manager:
            raise ValueError(
                f"trial {trial.number} belongs to another study; pass its number if that is meant"
            )
        number = trial.number if isinstance(trial, Trial | DetachedTrial) else whole_number(trial, "trial")
        self._manager.require_started(number)
        return number

    def _numbers_of_any(self, trials: TrialOrNumber | Iterable[TrialOrNumber]) -> Indices:
        if isinstance(trials, Trials) and trials.owner is self._manager:
            return np.sort(trials.numbers)
        listed = trials if isinstance(trials, Iterable) and not isinstance(trials, str) else [trials]
        return np.unique(np.array([self._number_of(trial) for trial in listed], dtype=np.int64))
