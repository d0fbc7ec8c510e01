import itertools

import pytest

import paretune as pt
from paretune.samplers import Grid, ladder


def tried(space, trials=None, **options):
    study = pt.Study(space, minimize="loss", sampler=Grid(**options))
    study.optimize(lambda trial: 0, trials=trials)
    return [trial.params for trial in study.trials]


@pytest.mark.parametrize(
    ("setting", "options", "values"),
    [
        (pt.Float(1e-3, 0.1, log=True), {}, [0.001, 0.003, 0.01, 0.03, 0.1]),
        (pt.Float(1e-3, 0.1, log=True), {"ladder": "1-10"}, [0.001, 0.01, 0.1]),
        (pt.Float(1e-20, 1e-16, log=True), {"points": 3}, [1e-20, 1e-18, 1e-16]),
        (pt.Int(8, 256, log=True), {"ladder": "1-2-5"}, [8, 10, 20, 50, 100, 200, 256]),
        (pt.Int(32, 512, log=True), {"points": 5}, [32, 64, 128, 256, 512]),
        (pt.Float(0.1, 0.5), {}, [0.1, 0.2, 0.3, 0.4, 0.5]),
        (pt.Float(-1, 1), {"points": 3}, [-1.0, 0.0, 1.0]),
        (pt.Float(0.1, 0.7, step=0.1), {}, [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]),
        (pt.Int(2, 12, step=3), {}, [2, 5, 8, 11]),
        (pt.Int(0, 100), {"points": 3}, [0, 50, 100]),
        (pt.Float(2, 2), {}, [2.0]),
        (pt.Choice(["b", None, 0]), {"points": 2}, ["b", None, 0]),
    ],
)
def test_the_values_of_a_setting(setting, options, values):
    assert repr([params["x"] for params in tried({"x": setting}, **options)]) == repr(values)


def test_every_combination_in_order():
    found = tried({"a": pt.Int(0, 6), "b": pt.Int(0, 10), "c": pt.Int(0, 12)})
    assert [tuple(params.values()) for params in found] == list(
        itertools.product(range(7), range(11), range(13))
    )


def test_a_huge_grid_is_lazy():
    assert tried({f"x{index}": pt.Int(0, 10**12) for index in range(30)}, trials=3)[2]["x29"] == 2


def test_inactive_branches_cost_nothing():
    space = {f"p{kind}{index}": pt.Int(0, 4, when={"kind": kind}) for kind in range(10) for index in range(3)}
    found = tried(space | {"kind": pt.Choice(range(10))})
    assert len(found) == len({tuple(params.items()) for params in found}) == 10 * 5**3


def test_ladders():
    assert ladder(0.001, 0.1, zero=True) == [0, 0.001, 0.003, 0.01, 0.03, 0.1]
    assert ladder(1.5, 50, "1-2-5") == [2, 5, 10, 20, 50]
    with pytest.raises(ValueError, match="did you mean '1-3-10'"):
        Grid(ladder="1-3")
