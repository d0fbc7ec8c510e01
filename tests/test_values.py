import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import paretune as pt
from paretune.history import Goal
from paretune.history.metrics import read_columns
from paretune.kernels.pareto import pareto_rank
from paretune.tables import as_columns, read_table

SPACE = {"x": pt.Float(0, 1)}
MISSING = {
    "masked mean": np.ma.masked_invalid([np.nan, np.inf]).mean(),
    "masked entry": np.ma.array([0.0], mask=[True]),
    "masked integer": np.ma.array(0, mask=True),
    "NA": pd.NA,
    "series of NA": pd.Series([None], dtype="Float64"),
}
# Each holds 3, a gap and 2.
GAPPED = {
    "masked floats": np.ma.array([3.0, 0.0, 2.0], mask=[0, 1, 0]),
    "masked integers": np.ma.array([3, 0, 2], mask=[0, 1, 0]),
    "list with masked": [3.0, np.ma.masked, 2],
    "list with NA": [3.0, pd.NA, 2.0],
    "list with None": [3, None, 2],
    "objects": np.array([3, pd.NA, 2], dtype=object),
    "pandas floats": pd.Series([3, None, 2], dtype="Float64"),
    "pandas integers": pd.Series([3, None, 2], dtype="Int64"),
    "polars floats": pl.Series([3.0, None, 2.0]),
    "polars integers": pl.Series([3, None, 2]),
}


class Unprintable:
    def __repr__(self):
        raise RuntimeError("no repr")


class Hostile(Unprintable):
    def __getattr__(self, name):
        raise KeyError(name)


@pytest.mark.parametrize("form", MISSING)
@pytest.mark.parametrize("in_dict", [False, True])
def test_a_missing_result_fails_its_trial(form, in_dict):
    study = pt.Study(SPACE, minimize="loss")
    study.tell(study.ask(), 0.5)
    study.tell(study.ask(), {"loss": MISSING[form]} if in_dict else MISSING[form])
    assert [trial.state for trial in study.trials] == ["complete", "failed"]


@pytest.mark.parametrize("form", GAPPED)
def test_batches_tables_and_kernels_agree_on_a_gap(form):
    values = GAPPED[form]
    columns = read_columns({"loss": values, "extra": values}, Goal("loss"), 3, {})
    for column in (*columns.values(), read_table({"loss": values}, "loss")["loss"]):
        assert_array_equal(column, [3, np.nan, 2])
    with pytest.raises(ValueError, match="NaN"):
        pt.hypervolume([[1, 1, 1]], values)


@pytest.mark.parametrize(
    "points",
    [
        np.ma.array([[1, 2], [0, 0]], mask=[[0, 0], [1, 0]]),
        [np.ma.array([1.0, 2]), np.ma.array([0.0, 0], mask=[1, 0])],
        [[1, 2], [np.ma.masked, 0]],
        pd.DataFrame({"a": pd.array([1, None]), "b": [2.0, 0]}),
        pl.DataFrame({"a": [1, None], "b": [2.0, 0]}),
    ],
)
def test_a_kernel_never_ranks_a_gap(points):
    with pytest.raises(ValueError, match="NaN"):
        pareto_rank(points)


def test_a_gap_among_integers_or_text_is_none():
    table = {"n": np.ma.array([2**60 + 1, 0], mask=[0, 1]), "s": np.ma.array(["a", "b"], mask=[0, 1])}
    assert [column.tolist() for column in as_columns(table).values()] == [[2**60 + 1, None], ["a", None]]


@pytest.mark.parametrize(
    "form",
    [
        np.array,
        lambda rows: np.array(rows, dtype=np.uint64),
        lambda rows: [[a, float(b)] for a, b in rows],
        lambda rows: [[a + 2**70, b] if a > 2**53 + 1 else [a, b] for a, b in rows],
        lambda rows: pd.DataFrame(rows).astype({1: float}),
        lambda rows: pl.DataFrame({"a": [a for a, _ in rows], "b": [float(b) for _, b in rows]}),
    ],
)
def test_large_integers_are_ranked_exactly_or_refused(form):
    assert pareto_rank(form([[2**60 + 1, 1], [2**55 + 1, 1]])).tolist() == [1, 0]
    with pytest.raises(ValueError, match="9007199254740993 and 9007199254740992"):
        pareto_rank(form([[2**53 + 1, 1], [2**53, 1]]))


def test_tensors_of_any_precision_are_read():
    torch = pytest.importorskip("torch")
    values = torch.tensor([[0.5, 2.0], [1.0, 1.0]], dtype=torch.bfloat16, requires_grad=True)
    for result in (values, {"a": values[:, 0], "b": list(values[:, 1])}):
        columns = read_columns(result, Goal(["a", "b"]), 2, {})
        assert [column.tolist() for column in columns.values()] == [[0.5, 1], [2, 1]]
    assert pareto_rank(values).tolist() == [0, 0]
    assert read_table({"a": values[:, 0]}, "a")["a"].tolist() == [0.5, 1]


def test_an_extra_never_costs_a_result(tmp_path):
    extras = {
        "dtype": np.float32,
        "odd": Unprintable(),
        "odder": Hostile(),
        "f1": pd.Series({"a": 1, "b": 2}),
    }
    study = pt.Study(SPACE, minimize="loss", storage=tmp_path / "s.db")
    study.optimize(lambda trial: {"loss": 0.5, **extras}, trials=1)
    assert pt.Study.load(tmp_path / "s.db").best().metrics == {
        "loss": 0.5,
        "dtype": "<class 'numpy.float32'>",
        "odd": "<Unprintable>",
        "odder": "<Hostile>",
        "f1": {"a": 1, "b": 2},
    }


def test_an_extra_never_costs_a_batch():
    result = {
        "loss": [1, 2],
        "device": "cpu",
        "folds": np.eye(2),
        "ragged": [[1], [2, 3]],
        "short": [1, 2, 3],
    }
    with pytest.warns(UserWarning, match="'short' is left out"):
        columns = read_columns(result, Goal("loss"), 2, {})
    assert {name: column.tolist() for name, column in columns.items()} == {
        "loss": [1, 2],
        "device": ["cpu", "cpu"],
        "folds": [[1, 0], [0, 1]],
        "ragged": [[1], [2, 3]],
    }
