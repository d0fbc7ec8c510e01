"""Numbers as people write them: with a decimal point or comma, and with digits in groups."""

import re
from collections.abc import Iterable, Mapping, Sequence

# The patterns are for a decimal point.
_EXPONENT = "([eE][+-]?[0-9]+)?"
_GROUP_MARKS = ", '\u00a0\u2009\u202f\u2019"
_PLAIN = rf"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+){_EXPONENT}"
_GROUPED = rf"[+\-\u2212]?([1-9][0-9]{{0,2}}([{_GROUP_MARKS}][0-9]{{3}})+|[0-9]+)(\.[0-9]+)?{_EXPONENT}"
_NUMERAL = re.compile(f"{_PLAIN}|{_GROUPED}")
_HUNDREDS = re.compile("-?[0-9]{3}")
_SWAPPED_MARKS = str.maketrans(",.", ".,")
_WITHOUT_GROUPS = str.maketrans("\u2212", "-", _GROUP_MARKS)


def plain_numeral(cell: str, decimal: str) -> str | None:
    """Return a cell's number as Python spells it, if it holds one."""
    if decimal == ",":
        cell = cell.translate(_SWAPPED_MARKS)
    return cell.translate(_WITHOUT_GROUPS) if _NUMERAL.fullmatch(cell) else None


def decimal_mark(numeric: Mapping[str, Sequence[str]], others: Iterable[str], separator: str) -> str:
    """Return the mark that most cells of the numeric columns demand, or else that most other cells do.

    Cells such as 1.234 and 1,234 fit both. With nothing else to go by, they are refused, unless their mark is
    the usual one: a comma where semicolons separate, and else a point.
    """
    if lead := _lead_of_points(cell for cells in numeric.values() for cell in cells):
        return "." if lead > 0 else ","
    # In a comma-separated file, text such as "64,32" is more likely a list than a number.
    if (lead := _lead_of_points(others)) > 0 or (lead < 0 and separator != ","):
        return "." if lead > 0 else ","
    decimal = "."
    usual = "," if separator == ";" else "."
    for name, cells in numeric.items():
        # Beside 980, 1.250 may well be a thousand and more. No such numbers are saved between commas.
        has_hundreds = separator != "," and any(map(_HUNDREDS.fullmatch, cells))
        for mark, word in ((".", "point"), (",", "comma")):
            for cell in (cell for cell in cells if mark in cell and plain_numeral(cell, mark)):
                if mark != usual or has_hundreds:
                    raise ValueError(
                        f"{cell!r} in column {name!r} may have a decimal {word} or a thousands {word}; "
                        "set decimal to ',' or '.'"
                    )
                decimal = mark
    return decimal


def _lead_of_points(cells: Iterable[str]) -> int:
    return sum(bool(plain_numeral(cell, ".")) - bool(plain_numeral(cell, ",")) for cell in cells)
