"""One call of the objective, wherever it runs."""

from collections.abc import Callable, Generator
from traceback import format_exception_only, format_tb
from types import GeneratorType
from typing import Any, TypeAlias

from paretune.history import DetachedTrial, Trial

Objective: TypeAlias = Callable[[Any], Any]


def evaluate(objective: Objective, trial: Trial | DetachedTrial) -> Any:
    """Return the objective's result. It completes the last report, for which None stands."""
    result = objective(trial)
    return _follow(result, trial) if type(result) is GeneratorType else result


def describe_error(error: BaseException) -> str:
    """Return an exception as a trial's error: its message first, and then where it was raised."""
    return "".join([*format_exception_only(error), *format_tb(error.__traceback__)]).rstrip()


def _follow(steps: Generator[Any, None, Any], trial: Trial | DetachedTrial) -> Any:
    try:
        while trial.report(next(steps)):
            pass
    except StopIteration as end:
        return end.value
    finally:
        steps.close()
    return None
