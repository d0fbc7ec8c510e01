import numpy as np
import pandas as pd
import polars as pl
import pytest

from paretune.tables import as_columns

COLUMNS = {"n": [1, 2], "lr": [0.1, 0.5], "on": [True, False], "name": ["007", None]}
ROWS = [{"n": 1, "lr": 0.1, "on": True, "name": "007"}, {"n": 2, "lr": 0.5, "on": False}]


@pytest.mark.parametrize("table", [COLUMNS, ROWS, iter(ROWS), pd.DataFrame(COLUMNS), pl.DataFrame(COLUMNS)])
def test_every_form_gives_the_same_columns(table):
    columns = as_columns(table)
    assert {name: column.tolist() for name, column in columns.items()} == COLUMNS
    assert [column.dtype.kind for column in columns.values()] == ["i", "f", "b", "O"]


@pytest.mark.parametrize(
    "values", [[0, False, 0.0, None, "0"], [1, 2.5], [1, True], [(1, 2), (3, 4)], [2**70]]
)
def test_mixed_values_keep_their_types(values):
    column = as_columns({"x": values})["x"]
    assert column.dtype == object
    assert [(type(value), value) for value in column] == [(type(value), value) for value in values]


@pytest.mark.parametrize(
    "series", [pd.Series([2**53 + 1, None], dtype="Int64"), pl.Series([2**53 + 1, None])]
)
def test_integers_with_gaps_stay_exact(series):
    assert as_columns({"x": series})["x"].tolist() == [2**53 + 1, None]


def test_a_structured_array_and_no_rows():
    assert as_columns(np.array([(1, "a")], dtype=[("n", int), ("s", "U1")]))["s"].tolist() == ["a"]
    assert as_columns([]) == {}
    assert len(as_columns({"x": []})["x"]) == 0


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"a": [1], "b": [1, 2]}, "'a' has 1, 'b' has 2"),
        ({"a": 3}, "one value per row"),
        ({"a": "text"}, "one value per row"),
        ({"a": np.zeros((2, 2))}, r"shape \(2, 2\)"),
        ({0: [1]}, "must be text"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "two columns named 'a'"),
        ([[1, 2]], "list of row dicts"),
        ("runs.csv", "not this str"),
    ],
)
def test_bad_tables_are_explained(table, message):
    with pytest.raises((TypeError, ValueError), match=message):
        as_columns(table)
