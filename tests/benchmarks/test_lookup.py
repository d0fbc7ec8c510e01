import itertools

import numpy as np
import pytest

import paretune as pt
from paretune.benchmarks import LookupTable, compare
from paretune.samplers import Auto, Random

ROWS = [
    {
        "run": f"r{a}{b}{kind}",
        "a": a,
        "b": b,
        "kind": kind,
        "host": "x",
        "loss": (a - 3) ** 2 + b,
        "ms": 9 - b + i,
    }
    for a, b, (i, kind) in itertools.product(range(6), (1, 2, 4, 8), enumerate(["fast", "slow"]))
]


def test_the_space_leaves_out_labels_constants_and_later_results():
    lookup = LookupTable(ROWS, minimize="loss")
    assert repr(lookup.space) == repr(
        {"a": pt.Ordinal(range(6)), "b": pt.Ordinal([1, 2, 4, 8]), "kind": pt.Choice(["fast", "slow"])}
    )


def test_ranges_scales_and_conditions_are_inferred_from_a_study():
    space = {
        "lr": pt.Float(1e-5, 1, log=True),
        "width": pt.Int(1, 500),
        "optimizer": pt.Choice(["sgd", "adam", None]),
        "momentum": pt.Float(0.5, 1, when={"optimizer": "sgd"}),
        "nesterov": pt.Choice([True, False], when={"optimizer": "sgd"}),
    }
    study = pt.Study(space, minimize="loss", sampler=Random(), seed=0)
    study.optimize(lambda trial: trial.params["lr"], trials=200)
    lookup = LookupTable(study.table(), minimize="loss")
    assert {name: (type(s), s.when) for name, s in lookup.space.items()} == {
        name: (type(s), {key: [value] for key, value in s.when.items()}) for name, s in space.items()
    }
    assert (lookup.space["lr"].log, lookup.space["width"].log) == (True, False)
    assert sorted(lookup.search(Random())) == list(range(200))


def test_repeats_are_averaged_and_failed_rows_cost_a_look_up():
    table = {"x": [2, 1, 2, 2, 3], "loss": [1.0, 5.0, None, 2.0, None]}
    lookup = LookupTable(table, minimize="loss")
    assert lookup.rows["x"].tolist() == [2, 1, 3]
    assert lookup.rows["loss"].tolist() == pytest.approx([1.5, 5, np.nan], nan_ok=True)
    assert sorted(lookup.search(Random(), initial=0)) == [0, 1, 2]
    assert lookup.metrics(np.array([2, 1, 0]), initial=0)["ftb"] == 3


def test_a_diverged_run_on_the_front_does_not_spoil_regret():
    lookup = LookupTable({"x": [1, 2, 3], "loss": [np.inf, 2, 1], "ms": [1, 2, 3]}, minimize=["loss", "ms"])
    assert lookup.regret(np.arange(3)) == pytest.approx([1, 1 - 0.11 / 0.21, 0])


def test_a_stopped_run_is_not_a_result():
    lookup = LookupTable({"state": ["stopped", "complete"], "x": [1, 2], "loss": [0, 1]}, minimize="loss")
    assert lookup.pareto_rows.tolist() == [1]


def test_a_search_is_seeded_starts_alike_for_all_and_never_repeats():
    lookup = LookupTable(ROWS, minimize=["loss", "ms"])
    order = lookup.search(Auto(), trials=20, seed=4).tolist()
    assert order == lookup.search(Auto(), trials=20, seed=4).tolist()
    assert order[:3] == lookup.search(Random(), trials=20, seed=4)[:3].tolist()
    assert len(set(order)) == 20


@pytest.mark.parametrize(("corpus", "rows", "pareto_rows"), [("zh-en", 118, 3), ("sw-en", 767, 14)])
def test_the_published_tables_need_only_their_objectives(public_data, corpus, rows, pareto_rows):
    path = public_data("hpo_nmt") / f"{corpus}.csv"
    lookup = LookupTable(path, maximize="dev_bleu", minimize="dev_gpu_time")
    assert (len(lookup), len(lookup.pareto_rows), len(lookup.space)) == (rows, pareto_rows, 6)
    assert lookup.pareto_rows.tolist() == np.flatnonzero(pt.tables.read_table(path)["pareto"]).tolist()


@pytest.mark.slow
def test_our_random_search_meets_the_exact_expectations(public_data):
    lookup = LookupTable(public_data("hpo_nmt") / "zh-en.csv", maximize="dev_bleu", minimize="dev_gpu_time")
    table = compare(lookup, [Random()], seeds=200, trials=None).table(tolerance=0.5)
    for name, mean in {"ftb": 59.5, "ftc": 15.0, "fb": 0.261, "fto": 29.8, "fta": 89.25, "fbp": 1.27}.items():
        assert table[name][0] == pytest.approx(mean, abs=4 * table[f"{name}_std"][0] / np.sqrt(200))
    assert table["times_fewer"][0] == pytest.approx(1, abs=0.15)


def test_a_comparison_has_a_row_and_a_line_per_sampler():
    found = compare(LookupTable(ROWS, minimize="loss"), {"<b>": Random(), "auto": Auto()}, seeds=2, trials=10)
    table = found.table()
    assert table["sampler"].tolist() == ["<b>", "auto"]
    assert "fto" not in table
    assert np.isfinite(table["ftb"]).all()
    pytest.importorskip("plotly")
    lines = found.plot().data
    assert [(line.name, len(line.y)) for line in lines] == [("&lt;b&gt;", 10), ("auto", 10)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"minimize": "los"}, "did you mean 'loss'"),
        ({"minimize": "loss", "settings": ["kinds"]}, "did you mean 'kind'"),
        ({"minimize": "loss", "settings": ["loss"]}, "both a setting and an objective"),
        ({}, "at least one objective"),
    ],
)
def test_bad_names_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        LookupTable(ROWS, **options)


def test_a_table_of_mostly_failed_rows_is_searched_to_its_end_in_silence(caplog):
    table = {"x": np.arange(300) / 300, "loss": np.where(np.arange(300) == 7, 1.0, np.nan)}
    order = LookupTable(table, minimize="loss").search(pt.samplers.Random())
    assert (sorted(order), caplog.text) == (list(range(300)), "")
