"""The table's filter, as in `lr < 0.01 optimizer = adam "out of memory"`. It is never run as code."""

import operator
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from paretune.arguments import suggestion
from paretune.dashboard.columns import Column
from paretune.kernels.arrays import Indices, Mask
from paretune.report.variables import Variable

Test = Callable[[Indices], Mask]

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "==": operator.eq,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
# The table shows six digits, and a number that is copied from it must find its trial.
EQUAL_WITHIN = 5e-6
_VALUE = r""""[^"]*"|[^\s,]+"""


def parse_filter(text: str, columns: Iterable[Column]) -> list[Test]:
    """Return the tests that a trial must pass. A bare word is looked for in every column of text."""
    listed = sorted(columns, key=lambda column: column.kind != "trial")
    # Users' names win over the table's own, and a key such as `setting.lr` settles a clash among theirs.
    named = {column.name: column for column in listed} | {
        own.key: own for own in listed if own.kind != "trial"
    }
    names = "|".join(map(re.escape, sorted(named, key=len, reverse=True)))
    tests: list[Test] = []
    for name, symbol, value, word in re.findall(
        rf"({names})\s*({'|'.join(OPERATORS)})\s*({_VALUE})|({_VALUE})", text
    ):
        if name:
            tests.append(_comparison(named[name], symbol, value.strip("\"'")))
        elif not word.startswith('"') and re.search("[<>=]", word):
            before = re.split("[<>=!]", word)[0] or [*text.partition(word)[0].split(), ""][-2:][0]
            known = [column.name for column in listed]
            if before in known or not before:
                raise ValueError("Write a condition as a name, a sign and a value, as in trial < 100.")
            raise ValueError(f"There is no column {before!r}; {suggestion(before, known)}")
        elif word != "and":
            tests.append(partial(_search, listed, word.strip('"').casefold()))
    return tests


def _comparison(column: Column, symbol: str, value: str) -> Test:
    compare, number = OPERATORS[symbol], _number(value)
    if np.isnan(number) and compare not in (operator.eq, operator.ne):
        raise ValueError(f"{column.name} {symbol} needs a number, not {value!r}.")

    def holds(rows: Indices) -> Mask:
        variable = column.read(rows)
        if variable.labels is not None:
            pairs = ((label, _number(label)) for label in variable.labels)
            return _with_label(
                variable,
                [
                    compare in (operator.eq, operator.ne) and compare(label.casefold(), value.casefold())
                    if np.isnan(own + number)
                    else compare(own, number)
                    for label, own in pairs
                ],
            )
        values = variable.positions
        if not number.is_integer():
            values = np.where(np.isclose(values, number, EQUAL_WITHIN, 0), number, values)
        return np.asarray(compare(values, number) & ~np.isnan(values))

    return holds


def _search(columns: list[Column], word: str, rows: Indices) -> Mask:
    is_found = rows == _number(word)
    for column in columns:
        # Reading no rows shows whether a column can hold text.
        if not word.isdecimal() and column.read(rows[:0]).labels is not None:
            variable = column.read(rows)
            is_found |= _with_label(variable, [word in label.casefold() for label in variable.labels or ()])
    return np.asarray(is_found)


def _with_label(variable: Variable, is_wanted: list[bool]) -> Mask:
    return np.isin(variable.positions, np.flatnonzero(is_wanted))


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
