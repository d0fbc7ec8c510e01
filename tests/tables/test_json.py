import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paretune.errors import TooLargeError
from paretune.tables import as_columns, read_table

KEYS = st.sampled_from(["a", "b", "é", 'q"\\', "x y"])
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=4)
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=4)
ROWS = st.lists(st.dictionaries(KEYS, VALUES), min_size=2, max_size=4)


def described(columns):
    return [(name, column.dtype, repr(column.tolist())) for name, column in columns.items()]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("json")

    def read(text, name="rows.json"):
        (folder / name).write_text(text, encoding="utf-8")
        return read_table(folder / name)

    return read


@pytest.mark.slow
@settings(max_examples=60, derandomize=True, deadline=None)
@given(ROWS, st.sampled_from([None, 2]))
def test_rows_are_read_as_python_reads_them(read, rows, indent):
    expected = described(as_columns(json.loads(json.dumps(rows))))
    lines = "\r\n".join(json.dumps(row, indent=indent) for row in rows)
    assert described(read(json.dumps(rows, indent=indent))) == expected
    assert described(read(lines)) == described(read(lines, "rows.jsonl")) == expected


def test_a_column_of_one_type_gets_its_dtype(read):
    columns = read('[{"f": 1e3, "i": -2, "b": true, "m": 1}, {"f": NaN, "i": 0, "b": false, "m": 1.0}]')
    assert [column.dtype.kind for column in columns.values()] == list("fibO")


def test_a_key_counts_once_however_it_is_spelt_or_repeated(read):
    columns = read('{"é": 1, "é": 2}\n{"\\u00e9": 3}')
    assert described(columns) == described(as_columns({"é": [2, 3]}))


def test_settings_are_unpacked_from_lines_but_not_from_a_list(read):
    row = '{"config": {"lr": 0.1}, "params": 7}'
    assert list(read(row)) == ["config/lr", "params"]
    assert read(f"[{row}]")["config"].tolist() == [{"lr": 0.1}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1}\n{"a": tru}', "line 2 has `tru}`"),
        ('{"a": 1}\n{"a": 2, "b"', "line 2 ends too soon"),
        ('[{"a": 1},\n]', "line 2 has `]`"),
        ('[{"a": -}]', "line 1 has `-}]`"),
        ('[{"a": [1,, 2]}]', r"not valid JSON: Expecting value, in .*\[1,, 2\]"),
        ('[{"a": 1}] é', "line 1 has `é`"),
        ('[{"a": ' + "[" * 100_000 + "]" * 100_000 + "}]", "nested too deeply"),
    ],
    ids=range(7),
)
def test_a_fault_is_shown(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_a_new_key_in_every_row_is_refused(read):
    with pytest.raises(TooLargeError, match="5000"):
        read(json.dumps([{f"key{row}": 1} for row in range(6000)]))
