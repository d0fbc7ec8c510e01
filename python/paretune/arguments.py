"""Checks of scalar arguments, whose errors name the argument."""

import math
import os
from collections.abc import Iterable
from numbers import Integral, Real


def whole_number(value: object, name: str, minimum: float = -math.inf, maximum: float = math.inf) -> int:
    """Return `value` as an int. A whole float such as 1e6 passes; a bool does not."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not isinstance(value, Integral) and not float(value).is_integer():
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    number = int(value) if isinstance(value, Integral) else int(float(value))
    _require_within(number, name, minimum, maximum)
    return number


def real_number(value: object, name: str, minimum: float = -math.inf, maximum: float = math.inf) -> float:
    """Return `value` as a finite float."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    number = float(value)
    if not math.isfinite(number):
        raise ValueError(f"{name} must be finite, not {number}")
    _require_within(number, name, minimum, maximum)
    return number


def positive_number(value: object, name: str) -> float:
    """Return `value` as a finite float above 0."""
    number = real_number(value, name)
    if number <= 0:
        raise ValueError(f"{name} must be above 0, not {value!r}")
    return number


def seconds_from_environment(variable: str, default: float) -> float:
    """Return the time that an environment variable gives, which must be above 0."""
    text = os.environ.get(variable, default)
    try:
        return positive_number(float(text), variable)
    except ValueError:
        raise ValueError(f"{variable} must be a number above 0, not {text!r}") from None


def _require_within(number: float, name: str, minimum: float, maximum: float) -> None:
    if number < minimum:
        raise ValueError(f"{name} must be at least {minimum:,}, not {number:,}")
    if number > maximum:
        raise ValueError(f"{name} must be at most {maximum:,}, not {number:,}")


def flag(value: object, name: str) -> bool:
    """Return `value` as a bool. Text such as "false" would count as true, so it is refused."""
    if value not in (True, False):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def suggestion(name: object, known: Iterable[str]) -> str:
    """End a message about an unknown name with the closest known one, or with all of them."""
    from difflib import get_close_matches

    names = list(known)
    by_folded = {known_name.casefold(): known_name for known_name in names}
    if closest := get_close_matches(str(name).casefold(), by_folded, n=1):
        return f"did you mean {by_folded[closest[0]]!r}?"
    return f"there are: {', '.join(map(repr, names))}" if names else "there are none"
