"""Numbers as people write them: with a decimal point or comma, and with digits in groups."""

import re
from collections.abc import Iterable, Mapping, Sequence

# The patterns are for a decimal point, and suit both Python and DuckDB.
_EXPONENT = "([eE][+-]?[0-9]+)?"
_GROUP_MARK = "[, '\u00a0\u2009\u202f\u2019]"
_PLAIN = rf"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+){_EXPONENT}"
_GROUPED = rf"[+\-\x{{2212}}]?([1-9][0-9]{{0,2}}({_GROUP_MARK}[0-9]{{3}})+|[0-9]+)(\.[0-9]+)?{_EXPONENT}"
_NUMERAL = re.compile(f"{_PLAIN}|{_GROUPED}".replace(r"\x{2212}", "\u2212"))
_SWAPPED_MARKS = str.maketrans(",.", ".,")


def decimal_mark(cells: Mapping[str, Sequence[str]], numeric: Iterable[str], separator: str) -> str:
    """Return the mark that most cells of the numeric columns demand, or else that most other cells do.

    Cells such as 1.234 and 1,234 fit both. With nothing else to go by, a point is a decimal point, and a
    comma is a decimal comma where semicolons separate the fields.
    """
    numeric = list(numeric)
    in_numeric = [cell for name in numeric for cell in cells[name]]
    everywhere = [cell for column in cells.values() for cell in column]
    if lead := _lead_of_points(in_numeric):
        return "." if lead > 0 else ","
    # In a comma-separated file, text such as "64,32" is more likely a list than a number.
    if (lead := _lead_of_points(everywhere)) > 0 or (lead < 0 and separator != ","):
        return "." if lead > 0 else ","
    for name in numeric:
        for cell in cells[name]:
            if "," in cell and _NUMERAL.fullmatch(cell):
                if separator == ";":
                    return ","
                raise ValueError(
                    f"{cell!r} in column {name!r} may have a decimal comma or a thousands comma; "
                    "set decimal to ',' or '.'"
                )
    return "."


def _lead_of_points(cells: Iterable[str]) -> int:
    fits = _NUMERAL.fullmatch
    return sum(bool(fits(cell)) - bool(fits(cell.translate(_SWAPPED_MARKS))) for cell in cells)


def plain_numeral(cell: str, decimal: str, groups: bool = True) -> str:
    """Return SQL for a cell's number as Python spells it, which is NULL where the cell holds none."""
    if decimal == ",":
        cell = f"replace(replace(replace({cell}, '.', chr(1)), ',', '.'), chr(1), ',')"
    # DuckDB's cast is quicker than a pattern, but also takes 2024_01_05 and +-1.
    is_plain = f"TRY_CAST({cell} AS DOUBLE) IS NOT NULL AND '_' NOT IN {cell} AND '+-' NOT IN {cell}"
    sql = f"CASE WHEN {is_plain} THEN {cell}"
    if groups:
        ungrouped = f"replace(regexp_replace({cell}, $${_GROUP_MARK}$$, '', 'g'), '\u2212', '-')"
        sql += f" WHEN regexp_full_match({cell}, $${_GROUPED}$$) THEN {ungrouped}"
    return sql + " END"
