"""The usual slips in a first objective, and what to say about them."""

import inspect
import re
from contextlib import suppress

from paretune.execution.evaluate import Objective
from paretune.space import Space


def require_objective(objective: Objective) -> None:
    """Refuse what cannot be called with a trial, before any trial is lost to it."""
    if not callable(objective):
        raise TypeError(f"objective must be a function of a trial, not {objective!r}")
    # Compiled functions may have no signature, and a decorator may supply some arguments itself.
    with suppress(ValueError):
        signature = inspect.signature(objective, follow_wrapped=False)
        try:
            signature.bind(None)
        except TypeError:
            raise TypeError(
                f"objective must take one argument, the trial, but takes {signature}; "
                "wrap it, as in lambda trial: train(**trial.params)"
            ) from None


def hint_for(error: BaseException, space: Space) -> str | None:
    """Return the remedy for an objective's error, if it comes from reading the settings wrongly."""
    if isinstance(error, KeyError) and error.args and isinstance(name := error.args[0], str):
        if name in space.settings and space.settings[name].when:
            return f"{name!r} is absent from trial.params while its condition does not hold; use .get()"
    elif isinstance(error, AttributeError | TypeError) and re.match("'(Detached)?Trial' object", str(error)):
        return "a trial's settings are in the dict trial.params"
    return None
