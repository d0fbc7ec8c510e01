"""Whatever a trial returns beside its objectives, the result is stored and the store reads back."""

import random
import sqlite3
from collections import OrderedDict, namedtuple
from contextlib import closing
from pathlib import Path
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest

import paretune as pt
from paretune.storage.serialization import to_plain
from tests.storage.test_contract import loss, stored

Point = namedtuple("Point", "x y")


class Unprintable:
    def __repr__(self):
        raise RuntimeError

    def tolist(self):
        raise RuntimeError


class FrozenDict(dict):
    def __hash__(self):
        return 0


EXACT = [None, True, -3, 2**64, -(10**5000), 0.1, float("inf"), "", "\0", "\udc80", "é😀"]
EXACT += ["$tuple", "$dict", "$int", "arrays"]
ODD_KEYS = [Point(1, (2, Point(3, 4))), frozenset({1}), FrozenDict(a=[1]), Unprintable(), np.float32, b"\xff"]
ODD_KEYS += [np.float32(2), np.longdouble(1), np.str_("a"), np.datetime64("NaT"), 1j, Path("a"), range(3)]
ODD_VALUES = [np.eye(2), np.ma.masked_invalid([1, np.nan]), pd.Series([1, 2]), pd.DataFrame({"a": [1]})]
ODD_VALUES += [pd.Series, np.ndarray, {10**5000}, np.zeros(2, dtype="i4,f4"), np.array([{}, None])]


def drawn(rng, keys, leaves, mappings, depth=4):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(leaves)
    items = [drawn(rng, keys, leaves, mappings, depth - 1) for _ in range(rng.randrange(4))]
    pairs = {rng.choice([key, (key, 1)]): item for key, item in zip(rng.sample(keys, 3), items, strict=False)}
    return rng.choice([items, tuple(items), rng.choice(mappings)(pairs)])


def read_back(storage, values):
    stored(storage).optimize(
        lambda trial: {"loss": trial.number, "extra": [values[trial.number]]}, trials=len(values)
    )
    trials = pt.Study.load(storage).trials
    assert [(t.state, t.metrics["loss"]) for t in trials] == [("complete", n) for n in range(len(values))]
    return [trial.metrics["extra"][0] for trial in trials]


@pytest.mark.slow
def test_plain_values_come_back_equal(storage):
    rng = random.Random(0)
    values = [drawn(rng, EXACT, EXACT, [dict]) for _ in range(300)]
    assert read_back(storage, values) == values


@pytest.mark.slow
def test_no_value_costs_a_result(storage):
    rng, keys = random.Random(0), EXACT + ODD_KEYS
    mappings = [dict, OrderedDict, MappingProxyType]
    assert len(read_back(storage, [drawn(rng, keys, keys + ODD_VALUES, mappings) for _ in range(300)])) == 300


def test_nearest_forms(tmp_path):
    cycle = []
    cycle += [cycle, cycle]
    forms = [
        ({Point(1, 2): 3}, {(1, 2): 3}),
        (np.float32, "<class 'numpy.float32'>"),
        (pd.Series({"cat": 0.5, "dog": 0.25}), {"cat": 0.5, "dog": 0.25}),
        (pd.Series([1, 2], index=["a", "a"]), [["a", 1], ["a", 2]]),
        (pd.DataFrame({"f1": {"cat": 0.5}}), {"f1": {"cat": 0.5}}),
        (cycle, ["...", "..."]),
    ]
    assert read_back(tmp_path / "tune.db", [value for value, _ in forms]) == [form for _, form in forms]


def test_values_too_deep_or_too_large_are_cut(tmp_path, monkeypatch):
    monkeypatch.setattr("paretune.storage.serialization.MAX_VALUE_BYTES", 2**20)
    deep = doubled = []
    for _ in range(5000):
        deep = [deep]
        doubled = [doubled, doubled]
    values = [deep, doubled, np.broadcast_to(0.0, (10**6, 10**6)), "x" * 2**21]
    stored(tmp_path / "tune.db").optimize(lambda trial: {"loss": 1, "extra": values[trial.number]}, trials=4)
    cut, *dropped = (trial.metrics["extra"] for trial in pt.Study.load(tmp_path / "tune.db").trials)
    assert repr(cut).strip("[]") == "'...'"
    assert dropped == [f"<{kind} too large to store>" for kind in ("list", "ndarray", "str")]


def test_a_store_that_its_own_release_could_not_read(tmp_path):
    """Release 0.2.0 wrote this store, with keys that were named tuples, hashable mappings and tensors."""
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript(Path(__file__).with_name("unreadable_extras.sql").read_text())
    expected = [{(1, 2): 3}, {((1, 2), "a"): 3}, {(("a", (1,)),): 3}, {(0.5, 1.5): 3}, [10**4400], "plain"]
    study = stored(tmp_path / "old.db")
    assert [trial.metrics["extra"] for trial in study.trials] == expected
    study.optimize(loss, trials=8)
    assert [trial.state for trial in pt.Study.load(tmp_path / "old.db").trials] == ["complete"] * 8


@pytest.mark.parametrize(
    "choice", [np.longdouble(1), Point(1, 2), Unprintable()], ids=["long", "tuple", "object"]
)
def test_a_choice_is_never_stored_as_something_else(choice):
    with pytest.raises(TypeError):
        to_plain([choice], exact=True)
