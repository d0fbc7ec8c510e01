"""How text stays text in a CSV file, for our own reader and for spreadsheets."""

import re
from collections.abc import Callable
from functools import partial

# In order of preference, since names hold commas more often than the first two.
SEPARATORS = "\t;,|"
FENCE = "```"
_TOTAL = "(grand )?totals?:?"
is_total = re.compile(_TOTAL, re.IGNORECASE).fullmatch

#: Whether bare text would be split, trimmed, skipped, or taken for a number or a bool.
needs_quotes = re.compile(
    rf'["\r\n{SEPARATORS}]|\A[\s\ufeff]|\s\Z'
    rf"|\A(|([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity|nan|true|false|{FENCE}|{_TOTAL})\Z",
    re.IGNORECASE,
).search

# A spreadsheet may start a cell at any of these, even within quotes, if it expects another separator.
_BREAKS = "\t\r\n;,"
_FORMULA_FIRST = r"""['"\s]*[=+\-@\t\r]"""
_FORMULA_LATER = r"""(?:['"]|[^\S\t\r\n])*[=+\-@]"""
_GUARD = re.compile(rf"\A'(?={_FORMULA_FIRST})|(?<=[{_BREAKS}])'(?={_FORMULA_LATER})")


def guard_for(separator: str) -> Callable[[str], str]:
    """Return a function that puts an apostrophe before all that a spreadsheet could run as a formula."""
    # Quotes are enough for the file's own separator. An apostrophe there is doubled, for `unguard`.
    breaks = f"(?<=[{_BREAKS.replace(separator, '')}])|(?<={separator})(?=')"
    return partial(re.compile(rf"\A(?={_FORMULA_FIRST})|(?:{breaks})(?={_FORMULA_LATER})").sub, "'")


def unguard(text: str) -> str:
    """Undo `guard_for`."""
    return _GUARD.sub("", text) if "'" in text else text
