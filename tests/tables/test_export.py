import csv
import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from paretune.tables import export, read_table, write_table

TEXTS = ["=1+1", "+a", "-b", "@c", "'=d", "'e", "<b>x</b>", 'say "hi", twice', "two\nlines", "100%", None]


def test_no_cell_of_a_csv_file_starts_a_formula(tmp_path):
    write_table({"=name": TEXTS, "x": [-1.5] * len(TEXTS)}, tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        names, numbers = zip(*csv.reader(file), strict=True)
    assert not any(name.startswith(tuple("=+-@")) for name in names)
    assert set(numbers[1:]) == {"-1.5"}


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json"])
def test_a_table_is_read_back_exactly(tmp_path, suffix, monkeypatch):
    monkeypatch.setattr(export, "CELLS_AT_ONCE", 12)
    floats = np.resize([0.1 + 0.2, 5e-324, np.inf, -np.inf, np.nan], len(TEXTS))
    table = {"=100%": TEXTS, "loss": floats, "n": [2**53 + 1] * len(TEXTS)}
    write_table(table, tmp_path / f"t.{suffix}")
    found = read_table(tmp_path / f"t.{suffix}", "loss")
    assert list(found) == list(table)
    assert (found["=100%"].tolist(), found["n"].tolist()) == (TEXTS, table["n"])
    assert_array_equal(found["loss"], floats)


def test_json_is_strict_and_keeps_types(tmp_path):
    values = [0, False, 0.0, None, "0", (1, np.inf), {"a": np.float32("nan")}]
    write_table({"choice": values}, tmp_path / "t.json")
    rows = json.loads((tmp_path / "t.json").read_text(), parse_constant=pytest.fail)
    assert repr([row["choice"] for row in rows]) == "[0, False, 0.0, None, '0', [1, inf], {'a': None}]"


def test_a_table_without_rows_and_an_unknown_format(tmp_path):
    write_table({"x": []}, tmp_path / "t.json")
    assert json.loads((tmp_path / "t.json").read_text()) == []
    with pytest.raises(ValueError, match="must end in"):
        write_table({"x": []}, tmp_path / "t.xlsx")
