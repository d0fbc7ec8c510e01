"""A text file's cells as typed columns."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from paretune.kernels.arrays import Floats, Indices, Mask
from paretune.kernels.table import CODE, NUMBER, TEXT, Sheet
from paretune.space import Column
from paretune.tables.export import Written
from paretune.tables.numerals import plain_numeral
from paretune.tables.quoting import unguard

# A cell without a digit, such as "n/a" or "OOM", or a spreadsheet's error such as "#DIV/0!".
_is_no_result = re.compile(r"\D*|#[A-Z].*").fullmatch
# In a column that nobody declared numeric, only these are gaps. "None" or "auto" may be a value there.
_is_gap = re.compile(r"#?n/?a|#[A-Z/0]+[!?]", re.IGNORECASE).fullmatch
_BOOLS = {"true": True, "false": False, "": None}


def place(row: int) -> str:
    """Name a row of a sheet, which starts below the header."""
    return f"row {row + 1:,} below the header"


@dataclass(frozen=True)
class ColumnReader:
    """Some rows of one column. Python sees each distinct text once, and no plain number at all."""

    sheet: Sheet
    index: int
    rows: Indices
    name: str
    decimal: str
    quotes_mark_text: bool

    def metric(self) -> Floats:
        """Return floats, with NaN for a failed run."""
        floats, is_number = self._declared_numbers()
        if not is_number.any() and (texts := self.sheet.distinct(self.index, self.rows)[0]) and any(texts):
            raise ValueError(f"column {self.name!r} holds no number, only text such as {max(texts)!r}")
        return floats

    def numbers(self, may_be_whole: bool) -> Column:
        """Return a numeric setting's values."""
        floats, is_number = self._declared_numbers()
        return self._whole_if_all_are(floats, is_number) if may_be_whole else floats

    def listed(self, values: Sequence[Any]) -> Column:
        """Return a listed setting's entries. Unless it lists text, numbers get Python's spelling."""
        texts = {value for value in values if isinstance(value, str)}
        if not texts:
            return self.text(lambda text: plain_numeral(text.strip(), self.decimal) or _unguarded(text))
        column = self.text()
        if self.quotes_mark_text:
            # Of 0 and "0", the one without quotes is the number.
            for twin in (value for value in values if isinstance(value, int | float) and str(value) in texts):
                column[self.sheet.equals(self.index, self.rows, str(twin)) & ~self._is_marked] = twin
        return column

    def text(self, convert: Callable[[str], Any] | None = None) -> Column:
        texts, codes = self.sheet.distinct(self.index, self.rows)
        column = np.fromiter(map(convert or _unguarded, texts), object, len(texts))[codes]
        if "" in texts:
            column[(codes == texts.index("")) & self._is_marked] = ""
        return column

    def as_written(self) -> Column:
        """Return the inferred values, with the file's spelling of each that we would spell otherwise."""
        column = self.inferred()
        texts, codes = self.sheet.distinct(self.index, self.rows)
        values = column[np.unique(codes, return_index=True)[1]].tolist()
        spelt = [self._spelt(text, value) for text, value in zip(texts, values, strict=True)]
        return np.fromiter(spelt, object, len(spelt))[codes] if Written in map(type, spelt) else column

    def inferred(self) -> Column:
        """Return numbers or bools where every cell is one, and text otherwise. 007 and long ids are text."""
        if self._is_marked.any():
            return self.text()
        floats, kinds = self.sheet.numbers(self.index, self.rows, self.decimal)
        is_number = kinds == NUMBER
        words = self.rows[kinds == TEXT]
        # A column of nothing but "NA" may hold a country's code.
        if is_number.any() and not (kinds == CODE).any():
            if all(map(_is_gap, self.sheet.distinct(self.index, words)[0])):
                return self._whole_if_all_are(floats, is_number)
            return self.text()
        column = self.text()
        if len(words) and all(text is None or text.lower() in _BOOLS for text in column):
            return self.text(lambda text: _BOOLS[text.lower()]).astype(object if None in column else bool)
        return column

    def _spelt(self, text: str, value: Any) -> Any:
        if isinstance(value, str):
            # An id such as 007 would gain quotes.
            return Written(value, value) if value[:1].isdigit() and value.isalnum() else value
        if not text or (text == str(value) and value == value):
            return value
        return Written(text.strip().replace(self.decimal, "."), value)

    @cached_property
    def _is_marked(self) -> Mask:
        """Which cells are text by their quotes."""
        return self.sheet.quoted(self.index, self.rows) & self.quotes_mark_text

    def _declared_numbers(self) -> tuple[Floats, Mask]:
        floats, kinds = self.sheet.numbers(self.index, self.rows, self.decimal)
        is_text = kinds == TEXT
        texts, codes = self.sheet.distinct(self.index, self.rows[is_text])
        numerals = [plain_numeral(text.strip(), self.decimal) for text in texts]
        for code, text in enumerate(texts):
            if not numerals[code] and not _is_no_result(text):
                raise ValueError(
                    f"{place(self.rows[is_text][codes == code][0])} has {text!r} in column {self.name!r}; "
                    f"write a number such as 12{self.decimal}5, or leave the cell empty"
                )
        floats[is_text] = np.array([float(numeral or "nan") for numeral in numerals])[codes]
        return floats, (kinds >= NUMBER) | ~np.isnan(floats)

    def _whole_if_all_are(self, floats: Floats, is_number: Mask) -> Column:
        """Read integers anew, since floats would round the large ones. Gaps among them become None."""
        integers = self.sheet.integers(self.index, self.rows[is_number])
        if integers is None or is_number.all():
            return floats if integers is None else integers
        column = np.full(len(floats), None)
        column[is_number] = integers
        return column


def _unguarded(text: str) -> str | None:
    return unguard(text) or None
