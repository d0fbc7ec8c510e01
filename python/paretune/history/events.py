"""All that can happen to a study's trials. `History.apply` carries events out, and a store keeps them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from paretune.history.budget import Budget
from paretune.history.goal import Goal
from paretune.history.metric_table import MetricRows, Row
from paretune.history.sources import Source
from paretune.kernels.arrays import Floats, Indices, Mask
from paretune.space import Cells, Space


@dataclass(slots=True)
class Enqueued:
    """Hand-picked settings join the queue, from the position `first` on."""

    first: int
    cells: Cells


@dataclass(slots=True)
class Started:
    """New trials run, numbered from `first`."""

    first: int
    cells: Cells
    times: Floats
    #: How many of the enqueued settings have now been handed out, in all.
    dequeued: int
    #: Whether some of them may lie outside the space.
    may_be_outside: bool = True


@dataclass(slots=True)
class Overridden:
    """Another library's trial was evaluated at other settings than were proposed. It is never stored."""

    number: int
    cells: Cells


@dataclass(slots=True)
class Reported:
    """Running trials add rows to their curves. Each replaces the rows at and after its step."""

    numbers: Indices
    steps: Floats
    step_kinds: NDArray[np.uint8]
    seconds: Floats
    metrics: MetricRows


@dataclass(slots=True)
class Halted:
    """A running trial has been told not to go on. When its objective returns, it takes this state."""

    numbers: Indices
    state: int


@dataclass(slots=True)
class Released:
    """Nobody evaluates these running trials any more."""

    numbers: Indices
    #: They were given up, lost with their process, or left for another process to `tell`.
    reason: Literal["release", "lose", "park"]
    #: How long each has run in all; NaN where only its reports can tell.
    seconds: Floats


@dataclass(slots=True)
class Paused:
    """Running trials have returned, and may be resumed."""

    numbers: Indices
    seconds: Floats
    metrics: MetricRows


@dataclass(slots=True)
class Resumed:
    """Paused or released trials run again."""

    numbers: Indices
    times: Floats
    keeps_curve: Mask


@dataclass(slots=True)
class Finished:
    """Running or paused trials are complete, stopped or failed. A trial's first result counts."""

    numbers: Indices
    states: NDArray[np.uint8]
    seconds: Floats
    metrics: MetricRows
    #: By position in `numbers`.
    errors: Mapping[int, str]


@dataclass(slots=True)
class Amended:
    """Trials are discarded, made to run anew, excused as a broken objective's, or given further metrics."""

    numbers: Indices
    change: Literal["discard", "retry", "excuse", "annotate"]
    metrics: Row = field(default_factory=dict)


@dataclass(slots=True)
class Redefined:
    """The study has another space or goal. New settings come last."""

    space: Space
    goal: Goal
    #: The value that the earlier trials had, for each new setting.
    fills: Mapping[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class Noted:
    """Remarks on the study as a whole, each plain data with a "kind"."""

    notes: list[dict[str, Any]]


@dataclass(slots=True)
class Repeated:
    """Trials that have just started are reruns of earlier ones."""

    numbers: Indices
    originals: Indices


@dataclass(slots=True)
class Learned:
    """These earlier studies guide the search from now on, in place of any before."""

    sources: tuple[Source, ...]


@dataclass(slots=True)
class FolderClaimed:
    """The trials' directories are being made in this folder."""

    folder: str


@dataclass(slots=True)
class Optimizing:
    """A process has begun, or ended, a call of `optimize` on a stored study. Only readers need this."""

    owner: str
    host: str
    budget: Budget
    timeout: float | None
    #: When it began, and the study's `ended` and cost by then.
    time: float
    ended: int
    spent: float
    is_over: bool = False


@dataclass(slots=True)
class Cleared:
    """Everything is forgotten, to be read from the store again under this definition. It is never stored."""

    space: Space
    goal: Goal
    fills: Mapping[str, Any]


TrialEvent: TypeAlias = Reported | Halted | Released | Paused | Resumed | Finished | Amended | Repeated
StoredEvent: TypeAlias = (
    TrialEvent | Enqueued | Started | Redefined | Noted | Learned | FolderClaimed | Optimizing
)
Event: TypeAlias = StoredEvent | Overridden | Cleared
