"""One call of the objective, wherever it runs."""

from collections.abc import Callable, Generator, Mapping
from traceback import format_exception_only, format_tb
from types import GeneratorType
from typing import Any, TypeAlias

from paretune.history import DetachedTrial, Trial

Objective: TypeAlias = Callable[[Any], Any]


def evaluate(objective: Objective, trial: Trial | DetachedTrial) -> Any:
    """Return the objective's result. None stands for the last row that it reported."""
    result = objective(trial)
    return _follow(result, trial) if type(result) is GeneratorType else result


def describe_error(error: BaseException) -> str:
    """Return an exception as a trial's error: its message first, and then where it was raised."""
    return "".join([*format_exception_only(error), *format_tb(error.__traceback__)]).rstrip()


def _follow(steps: Generator[Any, None, Any], trial: Trial | DetachedTrial) -> Any:
    row = None
    try:
        while trial.report(row := next(steps)):
            pass
    except StopIteration as end:
        # What a generator returns, such as a latency measured once at the end, completes its last row.
        return (
            {**row, **end.value} if isinstance(row, Mapping) and isinstance(end.value, Mapping) else end.value
        )
    finally:
        steps.close()
    return None
