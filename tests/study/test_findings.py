"""The front, the pick, the table, and what users add themselves."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import paretune as pt
from paretune.errors import NoResultError
from paretune.tables import write_table

MIXED = {
    "kind": pt.Choice([0, False, 0.0, None, "0", "007"]),
    "n": pt.Int(1, 9, when={"kind": "0"}),
    "lr": pt.Float(1e-4, 1, log=True),
}


def told(rows, space=None, **goal):
    study = pt.Study(space or {"x": pt.Float(0, 1)}, sampler=pt.samplers.Random(), seed=0, **goal)
    for row in rows:
        study.tell(study.ask(), row)
    return study


def points(*rows, **goal):
    return told([dict(zip("abc", row, strict=False)) for row in rows], **{"minimize": ["a", "b"]} | goal)


def numbers(trials):
    return [trial.number for trial in trials]


def test_limits_hold_in_every_view():
    study = points((1, 1, 2), (3, 3, 0), (0, 0, np.nan), at_most={"c": 0})
    assert numbers(study.front) == [1] and study.best().number == study.best("a").number == 1
    assert study.hypervolume([4, 4]) == 1 and study.hypervolume_history([4, 4]).tolist() == [0, 1, 1]
    assert len(study.table()["a"]) == len(study.trials) == 3


@pytest.mark.slow
@pytest.mark.parametrize("wide_front", [1, 500])
def test_the_front_follows_new_results(wide_front, monkeypatch):
    monkeypatch.setattr("paretune.results.front.WIDE_FRONT", wide_front)
    study, rng = points(minimize=["a", "b"], maximize="c"), np.random.default_rng(0)
    trials = [study.ask() for _ in range(80)]
    for number in rng.permutation(80):
        a, b, slack = rng.integers(0, 4, size=3)
        study.tell(trials[number], {"a": a, "b": b, "c": a + b - slack})
        table = pd.DataFrame(study.table()).dropna().sort_values(["a", "number"])
        is_on_front = pt.is_nondominated(table[["a", "b", "c"]], maximize=[False, False, True])
        assert numbers(study.front) == table["number"][is_on_front].tolist()


def test_best():
    study = points((0, 100, 1), (1, 10, 5), (5, 8, 1), (10, 0, 1), (2, 50, 0), (0, 200, 0))
    assert [study.best(metric).number for metric in (None, "a", "b")] == [1, 0, 3]
    assert study.best("b", at_most={"a": 5}).number == 2
    assert study.best("b", at_most={"c": 0}).number == 4
    with pytest.raises(NoResultError, match="the nearest is trial 3, with b = 0"):
        study.best("a", at_most={"b": -1})
    with pytest.raises(NoResultError, match="no trial is complete"):
        points().best()


def test_directions():
    study = points((1, 1), (2, 3), (3, 2), minimize="a", maximize="b")
    assert numbers(study.front) == [0, 1] and study.best("b").number == 1
    assert study.hypervolume({"b": 0, "a": 4}) == study.hypervolume([4, 0]) == 7
    with pytest.raises(ValueError, match=r"in the order \['a', 'b'\]"):
        study.hypervolume([0, 4])


@pytest.mark.parametrize("rows", [[(0, 1), (1, 0)], [(1, 5), (2, 5)], [(0, 0)], [(1, np.inf), (2, 3)]])
def test_the_default_reference_gives_a_volume(rows):
    study = points(*rows)
    assert 0 < study.hypervolume() == study.hypervolume(study.reference_point())
    assert study.hypervolume_history()[-1] == pytest.approx(study.hypervolume())


def test_a_late_metric_has_a_column_that_data_frames_accept():
    study = told([{"loss": 1}] * 3 + [{"loss": 1, "late": 2, "tag": "t"}], minimize="loss")
    assert pd.DataFrame(study.table())["late"].isna().tolist() == [True, True, True, False]
    frame = pl.DataFrame(study.table())
    assert (
        frame["tag"].to_list() == [None, None, None, "t"]
        and frame["tag"].dtype == frame["error"].dtype == pl.String
    )
    assert study.trials[0].metrics == {"loss": 1}


def test_settings_with_gaps_have_a_type_in_polars_and_none_in_the_table():
    listed = {"text": ["a", "b"], "whole": [16, 32], "flag": [True, False]}
    space = {name: pt.Choice(values, when={"on": True}) for name, values in listed.items()}
    study = told([], {"on": pt.Choice([False, True])} | space, minimize="loss")
    for params in ({"on": False}, {"on": True, "text": "b", "whole": 16, "flag": False}):
        study.enqueue(params)
        study.tell(study.ask(), 1)
    table = study.table()
    frame = pl.DataFrame(table).select(*listed)
    assert frame.dtypes == [pl.String, pl.Int64, pl.Boolean]
    assert frame.rows() == [(None, None, None), ("b", 16, False)]
    assert list(table["text"]) == [None, "b"] and type(table["text"] == "b") is np.ndarray
    assert pd.DataFrame(table)["whole"].tolist() == [None, 16]


def test_limits_on_best_agree_with_a_search_of_all_trials():
    rows = np.random.default_rng(0).random((200, 2))
    study = points(*rows)
    for side, is_within in (("at_most", rows[:, 0] <= 0.3), ("at_least", rows[:, 0] >= 0.3)):
        assert study.best("b", **{side: {"a": 0.3}}).metrics["b"] == rows[is_within, 1].min()


def test_the_default_reference_follows_new_results():
    study = points((0, 10, 0), (10, 0, 0), at_most={"c": 0})
    assert study.reference_point() == {"a": 11, "b": 11}
    for a, b, c in ((20, np.inf, 0), (99, 99, 1)):
        study.tell(study.ask(), {"a": a, "b": b, "c": c})
    assert study.reference_point() == {"a": 22, "b": 11}


def test_a_table_of_another_studys_trials_is_refused():
    with pytest.raises(TypeError, match="the study's trials"):
        points((1, 1)).table(points((1, 1)).front)


def test_the_summary_names_edges():
    space = {"lr": pt.Float(1e-4, 1, log=True), "n": pt.Int(2, 5), "m": pt.Int(1, 5)}
    natural = {"layers": pt.Int(1, 5), "dropout": pt.Float(0, 0.5), "heads": pt.Ordinal([1, 2, 4])}
    study = pt.Study(space | natural, minimize="loss")
    study.add_trials([{"lr": 0.9, "n": 2, "m": 2, "layers": 1, "dropout": 0.01, "heads": 1, "loss": 0}])
    edges = [line for line in study.summary().splitlines() if line.startswith("Edge")]
    assert (
        len(edges) == 2
        and "lr = 0.9 lies at the high end" in edges[0]
        and "n = 2 lies at the low" in edges[1]
    )


@pytest.mark.parametrize("through", ["memory", "pandas", "table.json"])
def test_a_table_goes_back_into_a_study(through, tmp_path):
    rows = [{"lr": index, "error": np.nan if index == 3 else index % 5} for index in range(40)]
    study, copy = (told(some, MIXED, minimize=["lr", "error"]) for some in (rows, []))
    table = study.table()
    if through == "pandas":
        table = pd.DataFrame(table)
    elif through != "memory":
        write_table(table, table := tmp_path / through)
    assert (copy.add_trials(table), copy.add_trials(table)) == (40, 0)
    assert repr(list(copy.trials)) == repr(list(study.trials))


def test_additions_know_what_the_study_has_gained_since_their_last_call():
    study = told([], minimize="loss")
    rows = [{"x": 0.1, "loss": 1}, {"x": 0.2, "loss": np.nan}, {"x": 0.3, "loss": np.nan}]
    assert [study.add_trials(rows[:end]) for end in (1, 2, 3, 3)] == [1, 1, 1, 0]
    assert [trial.error for trial in study.trials] == [None, *["the metric 'loss' is NaN"] * 2]
    study.enqueue({"x": 0.1})
    study.tell(tried := study.ask(), 5)
    for x in (tried.params["x"], 0.7, 0.7, 0.8):
        study.enqueue({"x": x})
    assert tried.params["x"] != 0.1 and study.ask_batch(2).params["x"].tolist() == [0.7, 0.8]
    assert study.add_trials(study.table()) == 0


def test_csv_cells_are_read_by_the_spaces_types(tmp_path):
    (tmp_path / "runs.csv").write_text("Code,n,loss\nNone,3,1\n007,4,\n3,5,2\n")
    study = told([], {"code": pt.Choice([None, "007", 3, 7]), "n": pt.Float(0, 9)}, minimize="loss")
    study.add_trials(tmp_path / "runs.csv")
    assert repr([tuple(t.params.values()) for t in study.trials]) == "[(None, 3.0), ('007', 4.0), (3, 5.0)]"
    assert study.trials[1].state == "failed"


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"lrr": 1}, "did you mean 'lr'"),
        ({"lr": 2}, "lies outside"),
        ({"kind": None, "n": 1}, "exists only when"),
    ],
)
def test_bad_starts_are_refused(params, message):
    with pytest.raises(ValueError, match=message):
        told([], MIXED, minimize="loss").enqueue(params)


def test_the_test_set_is_used_once():
    study = told([2, 1], minimize="loss")
    assert study.evaluate_final(lambda trial: {"loss": 9}, study.best()) == {"loss": 9}
    with pytest.raises(ValueError, match="already used, on trial 1"):
        study.evaluate_final(pytest.fail, 0)
    assert study.evaluate_final(lambda trial: 0.5, 0, override=True) == {"score": 0.5}
    finals = [(note["trial"], note["use"], note["trials"]) for note in study.notes if note["kind"] == "final"]
    assert finals == [(1, 1, 2), (0, 2, 2)] and "use 2 of the test set" in study.summary()
    assert study.table()["loss"].tolist() == [2, 1]


@pytest.mark.parametrize(("high", "is_open"), [(1.0, False), (0.9, True)])
def test_a_share_has_no_edge_at_one(high, is_open):
    study = pt.Study({"subsample": pt.Float(0.5, high)}, maximize="score")
    study.add_trials([{"subsample": high, "score": 1.0}])
    assert ("Edge:" in study.summary()) == is_open
