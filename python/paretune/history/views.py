"""Trials and batches as users see them: thin views of the history's columns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar, overload

import numpy as np

from paretune.history.columns import STATE_NAMES, History
from paretune.kernels.arrays import Indices
from paretune.space import Column

_Numbers = TypeVar("_Numbers", int, Indices)


class Keeper(Protocol):
    """What a view needs of the study that it belongs to."""

    history: History

    def report(self, number: int, metrics: Any) -> bool: ...
    def directory_of(self, number: int) -> Path: ...


class Trial:
    """One evaluation of the objective."""

    __slots__ = ("_keeper", "_params", "number")

    def __init__(self, keeper: Keeper, number: int) -> None:
        self._keeper = keeper
        self._params: dict[str, Any] | None = None
        self.number = number

    @property
    def params(self) -> dict[str, Any]:
        """The settings. One whose condition does not hold is absent."""
        if self._params is None:
            history = self._keeper.history
            self._params = history.space.params(history.cells, self.number)
        return self._params

    @property
    def seed(self) -> int:
        """A seed below 2**31 for the trial's own randomness, the same whenever it is run."""
        return _seeds(self._keeper.history.seed, self.number)

    @property
    def metrics(self) -> dict[str, Any]:
        """What the objective returned or last reported."""
        return self._keeper.history.metrics_of(self.number)

    @property
    def state(self) -> str:
        """One of "running", "complete", "stopped" and "failed"."""
        return STATE_NAMES[self._keeper.history.states.item(self.number)]

    @property
    def error(self) -> str | None:
        """Why it failed."""
        return self._keeper.history.errors.get(self.number)

    @property
    def curve(self) -> list[dict[str, Any]]:
        """The metrics of each step that it reported."""
        return [dict(row) for row in self._keeper.history.curves.get(self.number, ())]

    @property
    def duration(self) -> float:
        """Seconds from its start to its end; NaN while it runs. A batch's trials share its time."""
        return self._keeper.history.durations.item(self.number)

    @property
    def directory(self) -> Path:
        """A folder of its own for model files, created when first asked for."""
        return _created(self._keeper.directory_of(self.number))

    def report(self, metrics: Any) -> bool:
        """Record one step's metrics, and return whether to go on."""
        return self._keeper.report(self.number, metrics)

    def detach(self) -> "DetachedTrial":
        """Return a copy that does not hold the study. Pickling does this."""
        folder = self._keeper.directory_of(self.number)
        return DetachedTrial(
            self.number, self.params, self.seed, folder, self.metrics, self.state, self.error
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return DetachedTrial, tuple(vars(self.detach()).values())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Trial) and (self._keeper, self.number) == (other._keeper, other.number)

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
    #: Carries a report to the study and brings back the verdict.
    channel: Callable[[Any], bool] | None = field(default=None, repr=False)

    @property
    def directory(self) -> Path:
        """A folder of its own for model files, created when first asked for."""
        return _created(self.folder)

    def report(self, metrics: Any) -> bool:
        """Record one step's metrics, and return whether to go on."""
        if self.channel is None:
            raise RuntimeError("this copy of the trial has no way back to its study; report on the original")
        return self.channel(metrics)


class Trials(Sequence[Trial]):
    """A sequence of trials that makes each view only when it is asked for."""

    def __init__(self, keeper: Keeper, numbers: range | Indices) -> None:
        self._keeper = keeper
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
            return Trials(self._keeper, self._numbers[index])
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no position {index} among {len(self):,} trials")
        return Trial(self._keeper, int(self._numbers[index]))

    def __iter__(self) -> Iterator[Trial]:
        return (Trial(self._keeper, int(number)) for number in self._numbers)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Trials | list | tuple) and len(self) == len(other) and list(self) == list(other)
        )

    def __repr__(self) -> str:
        shown = [repr(trial) for trial in self[:10]]
        return "[" + ",\n ".join(shown + [f"... {len(self) - 10:,} more"] * (len(self) > 10)) + "]"


class Batch:
    """Trials asked for together. `params` has a NumPy column per setting."""

    def __init__(self, history: History, numbers: Indices) -> None:
        self.numbers = numbers
        self.params: dict[str, Column] = history.space.columns(history.cells.take(numbers, axis=0))
        self.history = history

    @property
    def seeds(self) -> Indices:
        """Each trial's seed."""
        return _seeds(self.history.seed, self.numbers)

    def __len__(self) -> int:
        return len(self.numbers)

    def __repr__(self) -> str:
        return f"Batch({len(self):,} trials of {list(self.params)})"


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
