"""Numbers as people write them: with a decimal point or comma, and with digits in groups."""

import re
from collections.abc import Iterable, Mapping, Sequence

# The patterns are for a decimal point.
_EXPONENT = "([eE][+-]?[0-9]+)?"
_GROUP_MARKS = ", '\u00a0\u2009\u202f\u2019"
_PLAIN = rf"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+){_EXPONENT}"
_GROUPED = rf"[+\-\u2212]?([1-9][0-9]{{0,2}}([{_GROUP_MARKS}][0-9]{{3}})+|[0-9]+)(\.[0-9]+)?{_EXPONENT}"
_NUMERAL = re.compile(f"{_PLAIN}|{_GROUPED}")
_SWAPPED_MARKS = str.maketrans(",.", ".,")
_WITHOUT_GROUPS = str.maketrans("\u2212", "-", _GROUP_MARKS)


def plain_numeral(cell: str, decimal: str) -> str | None:
    """Return a cell's number as Python spells it, if it holds one."""
    if decimal == ",":
        cell = cell.translate(_SWAPPED_MARKS)
    return cell.translate(_WITHOUT_GROUPS) if _NUMERAL.fullmatch(cell) else None


def decimal_mark(numeric: Mapping[str, Sequence[str]], others: Iterable[str], separator: str) -> str:
    """Return the mark that most cells of the numeric columns demand, or else that most other cells do.

    Cells such as 1.234 and 1,234 fit both. With nothing else to go by, a point is a decimal point, and a
    comma is a decimal comma where semicolons separate the fields.
    """
    if lead := _lead_of_points(cell for cells in numeric.values() for cell in cells):
        return "." if lead > 0 else ","
    # In a comma-separated file, text such as "64,32" is more likely a list than a number.
    if (lead := _lead_of_points(others)) > 0 or (lead < 0 and separator != ","):
        return "." if lead > 0 else ","
    for name, cells in numeric.items():
        for cell in cells:
            if "," in cell and _NUMERAL.fullmatch(cell):
                if separator == ";":
                    return ","
                raise ValueError(
                    f"{cell!r} in column {name!r} may have a decimal comma or a thousands comma; "
                    "set decimal to ',' or '.'"
                )
    return "."


def _lead_of_points(cells: Iterable[str]) -> int:
    return sum(bool(plain_numeral(cell, ".")) - bool(plain_numeral(cell, ",")) for cell in cells)
