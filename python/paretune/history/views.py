"""Trials and batches as users see them: thin views of the history's columns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, TypeVar, overload

import numpy as np

from paretune.history.columns import RUNNING, STATE_NAMES, TrialColumns
from paretune.history.estimates import estimates_of
from paretune.history.readonly import ReadOnlyMetrics
from paretune.kernels.arrays import Floats, Indices
from paretune.space import Column

_Numbers = TypeVar("_Numbers", int, Indices)


class TrialOwner(Protocol):
    """What a view needs of the study that it belongs to."""

    @property
    def history(self) -> TrialColumns: ...
    @property
    def resumable(self) -> bool: ...
    def report(self, number: int, metrics: Any, step: float | None, is_replayable: bool = False) -> bool: ...
    def start_step(self, number: int) -> float: ...
    def directory_of(self, number: int) -> Path: ...
    def path_of(self, number: int) -> Path: ...


class Trial:
    """One evaluation of the objective. The objective gets one, and so do callbacks and `study.ask`."""

    __slots__ = ("_params", "number", "owner")

    def __init__(self, owner: TrialOwner, number: int) -> None:
        self.owner = owner
        self._params: dict[str, Any] | None = None
        #: Its position among the study's trials, from 0.
        self.number = number

    @property
    def params(self) -> dict[str, Any]:
        """The settings. One whose condition does not hold is absent."""
        if self._params is None:
            history = self.owner.history
            self._params = history.space.params(history.cells, self.number)
        return self._params

    @property
    def seed(self) -> int:
        """A seed below 2**31 for the trial's own randomness, the same whenever it is run."""
        return _seeds(self.owner.history.seed, self.number)

    @property
    def metrics(self) -> dict[str, Any]:
        """What the objective returned or last reported; for a finalist, the means of its reruns."""
        history = self.owner.history
        row = history.metrics_of(self.number)
        # A running trial is no finalist, and must not pay for the means.
        if history.reruns and history.states[self.number] != RUNNING:
            row |= estimates_of(history).means(self.number)
        return ReadOnlyMetrics(row)

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """For a finalist, the 95% interval of each mean in `metrics`."""
        history = self.owner.history
        return estimates_of(history).intervals(self.number) if history.reruns else {}

    @property
    def reruns(self) -> "Trials":
        """The trials that `rerun_finalists` has made of it."""
        numbers = [number for number, own in self.owner.history.reruns.items() if own == self.number]
        return Trials(self.owner, np.array(numbers, dtype=np.int64))

    @property
    def state(self) -> str:
        """One of "running", "paused", "complete", "stopped", "failed" and "discarded"."""
        return STATE_NAMES[self.owner.history.states.item(self.number)]

    @property
    def error(self) -> str | None:
        """Why it failed."""
        return self.owner.history.errors.get(self.number)

    @property
    def curve(self) -> list[dict[str, Any]]:
        """The metrics of each step that it reported."""
        return self.owner.history.curves.get(self.number, [])

    @property
    def steps(self) -> list[float]:
        """The step of each row of `curve`."""
        curves = self.owner.history.curves
        return [plain_step(step) for step in curves.steps[curves.rows_of(self.number)].tolist()]

    @property
    def start_step(self) -> float:
        """The step after which to go on from the trial's directory. It is 0 unless the study is resumable."""
        return plain_step(self.owner.start_step(self.number))

    @property
    def resumable(self) -> bool:
        """Whether the study may pause it, and expects it to go on from its directory."""
        return self.owner.resumable

    @property
    def metric_names(self) -> tuple[str, ...]:
        """The metrics that the study needs: its objectives, those with a limit, and its cost."""
        return self.owner.history.goal.recorded

    @property
    def cost(self) -> float:
        """What it has cost so far: the study's cost metric, or else its seconds."""
        return float(self.owner.history.costs(np.array([self.number]))[0])

    @property
    def duration(self) -> float:
        """The seconds of all its attempts; NaN while it runs. A batch's trials share its time."""
        return self.owner.history.durations.item(self.number)

    @property
    def directory(self) -> Path:
        """A folder of its own for model files, created when first asked for."""
        return _created(self.owner.directory_of(self.number))

    def report(self, metrics: Any, *, step: float | None = None) -> bool:
        """Record one step's metrics, and return whether to go on.

        False means that the trial is to stop or pause, and the objective should return.

        Args:
            metrics: A dict of metrics, or a bare number if there is one objective.
            step: Any increasing number, such as the epoch. The report replaces those at and after it. By
                default it is the metric named by the study's `step`, or else the reports are counted.
        """
        return self.owner.report(self.number, metrics, step)

    # For the frameworks' callbacks, which can make a report again from their checkpoint if a kill loses it.
    # It may therefore share a commit with the next ones, even in a resumable study.
    def report_replayable(self, metrics: Any, step: float) -> bool:
        return self.owner.report(self.number, metrics, step, is_replayable=True)

    def detach(self) -> "DetachedTrial":
        """Return a copy that does not hold the study. Pickling does this."""
        return DetachedTrial(
            self.number,
            self.params,
            self.seed,
            self.owner.path_of(self.number),
            dict(self.metrics),
            self.state,
            self.error,
            self.start_step,
            self.resumable,
            self.metric_names,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return DetachedTrial, tuple(vars(self.detach()).values())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Trial) and (self.owner, self.number) == (other.owner, other.number)

    def __hash__(self) -> int:
        return hash(self.number)

    def __repr__(self) -> str:
        return (
            f"Trial(number={self.number}, state={self.state!r}, params={self.params}, metrics={self.metrics})"
        )


@dataclass
class DetachedTrial:
    """A trial away from its study, as a worker gets it."""

    number: int
    params: dict[str, Any]
    seed: int
    folder: Path
    metrics: dict[str, Any]
    state: str
    error: str | None
    start_step: float = 0
    resumable: bool = False
    metric_names: tuple[str, ...] = ()
    #: Carries a report and its step to the study, and brings back whether to go on.
    channel: Callable[..., bool] | None = field(default=None, repr=False)

    @property
    def directory(self) -> Path:
        """A folder of its own for model files, created when first asked for."""
        return _created(self.folder)

    def report(self, metrics: Any, *, step: float | None = None) -> bool:
        """Record one step's metrics, and return whether to go on. The arguments are as for `Trial.report`."""
        return self._open_channel()(metrics, step)

    def report_replayable(self, metrics: Any, step: float) -> bool:
        return self._open_channel()(metrics, step, is_replayable=True)

    def _open_channel(self) -> Callable[..., bool]:
        if self.channel is None:
            raise RuntimeError("this copy of the trial has no way back to its study; report on the original")
        return self.channel


class Trials(Sequence[Trial]):
    """A sequence of trials that makes each view only when it is asked for."""

    def __init__(self, owner: TrialOwner, numbers: range | Indices) -> None:
        self.owner = owner
        self._numbers = numbers

    @property
    def numbers(self) -> Indices:
        """The trials' numbers."""
        numbers = self._numbers
        return (
            np.arange(numbers.start, numbers.stop, numbers.step)
            if isinstance(numbers, range)
            else numbers.copy()
        )

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, index: int) -> Trial: ...
    @overload
    def __getitem__(self, index: slice) -> "Trials": ...
    def __getitem__(self, index: int | slice) -> "Trial | Trials":
        if isinstance(index, slice):
            return Trials(self.owner, self._numbers[index])
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no position {index} among {len(self):,} trials")
        return Trial(self.owner, int(self._numbers[index]))

    def __iter__(self) -> Iterator[Trial]:
        return (Trial(self.owner, int(number)) for number in self._numbers)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Trials | list | tuple) and len(self) == len(other) and list(self) == list(other)
        )

    def __repr__(self) -> str:
        shown = [repr(trial) for trial in self[:10]]
        if len(self) > len(shown):
            shown.append(f"... {len(self) - len(shown):,} more")
        return "[" + ",\n ".join(shown) + "]"


class Batch:
    """Trials asked for together. Their settings are in `params` and `matrix`, each made when first read."""

    def __init__(self, history: TrialColumns, numbers: Indices) -> None:
        #: Each trial's number.
        self.numbers = numbers
        self.history = history
        self._space = history.space
        self._cells = history.cells.take(numbers, axis=0)

    @cached_property
    def params(self) -> dict[str, Column]:
        """A NumPy column for each setting."""
        return self._space.columns(self._cells)

    @cached_property
    def matrix(self) -> Floats:
        """The settings as floats, with a row for each trial and the columns in the order of the space.

        A `Choice` or an `Ordinal` gives its value if all its values are numbers, and otherwise the position
        of its value in the list. A setting whose condition does not hold is NaN.
        """
        return self._space.matrix(self._cells)

    @property
    def seeds(self) -> Indices:
        """Each trial's seed."""
        return _seeds(self.history.seed, self.numbers)

    def __len__(self) -> int:
        return len(self.numbers)

    def __repr__(self) -> str:
        return f"Batch({len(self):,} trials of {self._space.names})"


def plain_step(step: float) -> float:
    """Return a whole step as an int, as `range` needs it."""
    return step if step % 1 else int(step)


def _seeds(study_seed: int, numbers: _Numbers) -> _Numbers:
    """Scramble numbers one-to-one within 31 bits, so that no two trials of a study share a seed."""
    mask = 2**31 - 1
    mixed = numbers + (study_seed * 0x9E3779B97F4A7C15 >> 33 & mask)
    for multiplier in (0x7FEB352D, 0x446CA68B):
        mixed = (mixed & mask) * multiplier & mask
        mixed ^= mixed >> 15
    return mixed


def _created(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder
