"""What becomes known about a trial that runs elsewhere.

A message always survives pickling: a value in it that cannot make the journey arrives as text.
"""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from paretune.errors import WorkerError
from paretune.execution.pickling import by_value
from paretune.values import safe_repr

MAX_TEXT = 200


@dataclass(slots=True)
class Began:
    """The trial has left a queue. Over all its attempts, it has run for `seconds` so far."""

    seconds: float


@dataclass(slots=True)
class StepReport:
    """The trial has reported a step."""

    metrics: dict[str, Any]
    step: float | None = None
    #: It is not to be judged, since the trial has gone past it without waiting for a verdict.
    is_late: bool = False
    #: The trial can make it again after a kill, so it need not be committed at once.
    is_replayable: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        return StepReport, (_packed(self.metrics), self.step, self.is_late, self.is_replayable)


@dataclass(slots=True)
class Returned:
    """The objective has returned. None stands for its last report."""

    metrics: dict[str, Any] | None

    def __reduce__(self) -> tuple[Any, ...]:
        return Returned, (self.metrics and _packed(self.metrics),)


@dataclass(slots=True)
class Raised:
    """The trial has failed. `text` has the traceback, which pickling drops from `error`."""

    error: BaseException
    text: str

    @classmethod
    def because(cls, reason: str) -> "Raised":
        """Return the failure of a trial that raised nothing itself."""
        return cls(WorkerError(reason), f"WorkerError: {reason}")

    @classmethod
    def overdue(cls, seconds: float) -> "Raised":
        """Return the failure of a trial that was killed for its time."""
        return cls.because(f"the trial timed out: it ran past trial_timeout={seconds:g} s")

    def __reduce__(self) -> tuple[Any, ...]:
        return _raised_elsewhere, (_Parcel(self.error, lambda _: None), self.text)


@dataclass(slots=True)
class Lost:
    """The trial's worker has died, which may or may not be the trial's doing."""

    reason: str


@dataclass(slots=True)
class Preempted:
    """The trial's worker was told to go, which is not the trial's doing."""


Message: TypeAlias = Began | StepReport | Returned | Raised | Lost | Preempted
#: A trial's number, and a message about it.
TrialMessage: TypeAlias = tuple[int, Message]


class _Parcel:
    """Unpickles as its value, or as the stand-in for it if either direction fails."""

    def __init__(self, value: Any, stand_in: Callable[[Any], Any]) -> None:
        self._stand_in = stand_in(value)
        try:
            self._pickled: bytes = by_value(value)
        except Exception:
            self._pickled = b""

    def __reduce__(self) -> tuple[Any, ...]:
        return _opened, (self._pickled, self._stand_in)


def _opened(pickled: bytes, stand_in: Any) -> Any:
    try:
        return pickle.loads(pickled)
    except Exception:
        return stand_in


def _packed(metrics: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value if type(value) in (float, str) else _Parcel(value, _as_text)
        for name, value in metrics.items()
    }


def _as_text(value: Any) -> str:
    return safe_repr(value)[:MAX_TEXT]


def _raised_elsewhere(error: BaseException | None, text: str) -> Raised:
    message, _, traceback = text.partition("\n  File ")
    error = error if isinstance(error, BaseException) else WorkerError(message)
    if traceback:
        error.add_note(f"It was raised in a worker, at:\n  File {traceback}")
    return Raised(error, text)
