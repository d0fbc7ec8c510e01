from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import paretune as pt
from paretune.space import Space


def drawn(space, count=4000):
    study = pt.Study(space, minimize="loss", sampler=pt.samplers.Random(), seed=0, allow_repeats=True)
    study.ask_batch(count)
    return [trial.params for trial in study.trials]


def values_at(setting, codes):
    space = Space({"x": setting})
    return space.columns(space.decode(np.array(codes, dtype=float)[:, None]))["x"].tolist()


@pytest.mark.parametrize(("low", "high"), [(1e-4, 0.1), (1e-20, 1e-16), (5e-324, 1.7e308)])
def test_log_ranges_have_exact_ends(low, high):
    values = values_at(pt.Float(low, high, log=True), [0, 1, -1, 2, 1e-17, 1 - 1e-16, 0.5])
    assert values[:4] == [low, high, low, high] and all(low <= value <= high for value in values)


def test_the_widest_ranges():
    assert values_at(pt.Float(-1.7e308, 1.7e308), [0, 0.5, 1]) == [-1.7e308, 0, 1.7e308]
    assert values_at(pt.Int(1 - 2**63, 2**63 - 1), [0, 1]) == [1 - 2**63, 2**63 - 1]


@pytest.mark.parametrize(
    ("setting", "values"),
    [
        (pt.Int(2, 11, step=3), [2, 5, 8, 11]),
        (pt.Float(0.1, 0.7, step=0.1), [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]),
        (pt.Choice([0, False, 0.0, None, "0"]), [0, False, 0.0, None, "0"]),
    ],
)
def test_values_are_clean_typed_and_equally_likely(setting, values):
    counts = Counter(repr(params["x"]) for params in drawn({"x": setting}))
    assert counts.keys() == set(map(repr, values))
    assert max(counts.values()) < 1.2 * min(counts.values())


@st.composite
def ranges(draw):
    low, width, log = draw(st.integers(1, 1000)), draw(st.integers(0, 10**6)), draw(st.booleans())
    if draw(st.booleans()):
        return pt.Int(low, low + width, log=log, step=draw(st.integers(1, 7)))
    return pt.Float(low / 100, (low + width) / 100, log=log, step=draw(st.sampled_from([0.01, 0.25, 1 / 3])))


@given(ranges(), st.lists(st.floats(0, 1), min_size=2, max_size=20))
def test_codes_keep_order_and_round_trip(setting, codes):
    space, values = Space({"x": setting}), values_at(setting, sorted(codes))
    assert values == sorted(values) and setting.low <= values[0] and values[-1] <= setting.high
    cells = space.decode(np.array(codes)[:, None])
    assert space.contains(cells).all() and (space.decode(space.encode(cells)) == cells).all()


def test_conditions_nest_in_any_order():
    space = {
        "nesterov": pt.Choice([False, True], when={"momentum": pt.Float(0.9, 1)}),
        "momentum": pt.Float(0.5, 0.99, when={"optimizer": ["sgd", "rmsprop"]}),
        "optimizer": pt.Choice(["sgd", "adam", "rmsprop"]),
        "third": pt.Int(1, 9, when={"layers": range(3, 10), "optimizer": "adam"}),
        "layers": pt.Int(1, 4),
    }
    for params in drawn(space, 500):
        assert ("momentum" in params) == (params["optimizer"] != "adam")
        assert ("nesterov" in params) == (params.get("momentum", 0) >= 0.9)
        assert ("third" in params) == (params["layers"] >= 3 and params["optimizer"] == "adam")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (dict, "space is empty"),
        (lambda: {"x": (0, 1)}, r"space\['x'\] must be a Float"),
        (lambda: {"x": pt.Float(1, 0)}, "low is above high"),
        (lambda: {"x": pt.Float(0, 1, log=True)}, "needs a low above 0"),
        (lambda: {"x": pt.Float(0, np.inf)}, "high must be finite"),
        (lambda: {"x": pt.Float(0, 1, step=0)}, "step must be above 0"),
        (lambda: {"x": pt.Int(0.5, 3)}, "low must be a whole number"),
        (lambda: {"x": pt.Choice([])}, "at least one value"),
        (lambda: {"x": pt.Choice("abc")}, "takes a list"),
        (lambda: {"x": pt.Choice({1, 2})}, "takes a list"),
        (lambda: {"x": pt.Ordinal([1, 1])}, "lists 1 twice"),
        (lambda: {"kind": pt.Choice([1]), "x": pt.Int(0, 1, when={"kin": 1})}, "did you mean 'kind'"),
        (
            lambda: {"kind": pt.Choice(["a"]), "x": pt.Int(0, 1, when={"kind": "b"})},
            "'x' on 'kind'.*'b' is not",
        ),
        (lambda: {"a": pt.Int(0, 1, when={"b": 1}), "b": pt.Int(0, 1, when={"a": 1})}, "circle"),
    ],
)
def test_a_bad_space_is_refused_by_name(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        pt.Study(make(), minimize="loss")
