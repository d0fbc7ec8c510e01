import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import paretune as pt
from paretune.dashboard import page
from paretune.dashboard.patches import patch_between
from paretune.storage import delete_study
from tests.dashboard.visitor import Visitor, patched, tuned
from tests.report.studies import MARKUP, SPACE, STUDIES, network

ADDRESSES = [
    {},
    {"view": "trials", "sort": "state", "filter": "e"},
    {"view": "trials", "show": "failed", "sort": "error"},
    {"view": "settings"},
    {"view": "compare"},
    {"trial": "0"},
    {"trial": "9"},
    {"x": "seconds", "y": "trial", "xscale": "log", "yscale": "log"},
    {
        "x": "?",
        "view": "?",
        "from": "9" * 30,
        "best": "?",
        "at_most.a": "nan",
        "at_least.?": "1",
        "trial": "-1",
    },
]


@pytest.fixture(autouse=True)
def no_part_lags(monkeypatch):
    monkeypatch.setattr(page, "LAG_FACTOR", 0)


@pytest.mark.slow
@pytest.mark.parametrize("name", STUDIES)
@pytest.mark.filterwarnings("error")
def test_every_shape_of_study_has_every_page(name, storage):
    study = STUDIES[name]()
    for copy in ("first", "second"):
        study.copy(storage, copy)
    visitor, objective = Visitor(storage), next(iter(study.objectives))
    chosen = [
        {"x": f"setting.{next(iter(study.space))}", "y": f"setting.{list(study.space)[-1]}"},
        {f"at_most.{objective}": "0.5", "best": objective},
        {f"at_least.{objective}": "inf", f"at_most.{objective}": "0"},
    ]
    for address in ADDRESSES + chosen:
        visitor.visit(address)
        assert visitor.root.find(".//header//b").text == f"{len(study.trials):,}"
        assert visitor.root.find(".//img") is None
    assert visitor.visit().pick == (study.best().number if study.front else None)


def test_the_overview_agrees_with_the_study(storage):
    study = tuned(storage)
    study.add_note("Rerun on the new data")
    visitor = Visitor(storage).visit()
    assert visitor.drawn("front", "Recommended") == {study.best().number}
    assert visitor.drawn("front", "Recommended", "Front") == set(study.front.numbers)
    assert visitor.figure("progress")["data"][0]["y"][-1] == pytest.approx(study.hypervolume())
    assert "Not running 60 of 60 trials" in visitor.text("activity")
    assert "Note: Rerun on the new data" in visitor.text("front-section")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("metric", "at_most", "at_least"),
    [
        (None, {"latency": 4}, {}),
        ("accuracy", {"latency": 4}, {}),
        ("latency", {}, {"accuracy": 0.9}),
        (None, {"memory": 30}, {}),
        (None, {}, {"latency": 6}),
    ],
)
def test_limits_move_the_pick_as_they_move_best(metric, at_most, at_least, storage):
    study, visitor = tuned(storage, 30), Visitor(storage)
    sides = {"at_most": at_most, "at_least": at_least}
    address = {f"{side}.{name}": str(bound) for side in sides for name, bound in sides[side].items()}
    for total in (30, 60, 90):
        study.optimize(network, trials=total)
        best = study.best(metric, **sides).number
        assert visitor.visit(address, best=metric or "").pick == best
        assert visitor.drawn("front", "Recommended") == {best}
    study.discard(best)
    assert visitor.visit(address, best=metric or "").pick == study.best(metric, **sides).number
    assert visitor.visit({"at_most.latency": "0"}).pick is None
    assert "the nearest is trial" in visitor.text("front-section")


@pytest.mark.slow
def test_an_open_page_follows_every_amendment(storage):
    study, visitor = tuned(storage), Visitor(storage)
    address = {"sort": "metric.memory", "order": "ascending"}
    failed = [trial.number for trial in study.trials if trial.state == "failed"]
    changes = [
        lambda: study.discard(study.best()),
        study.retry,
        lambda: study.optimize(lambda _: {"accuracy": 0.999, "latency": 9, "memory": 1}, trials=59),
        lambda: study.annotate(20, {"memory": 0.5, "label": "kept"}),
        lambda: study.annotate(21, {"latency": 0.1}),
        lambda: study.add_setting("dropout", pt.Float(0, 1), 0.25),
        lambda: study.add_objective(minimize="memory"),
    ]
    for change in changes:
        before = visitor.visit(address).state
        change()
        assert visitor.visit(address).state != before
        assert visitor.state == Visitor(storage).visit(address).state
        assert visitor.pick == study.best().number
    assert visitor.numbers()[: len(failed) + 1] == [20, *reversed(failed)]
    assert (visitor.rows()[0]["label"], visitor.rows()[0]["dropout"]) == ("kept", "0.25")


def test_reruns_count_by_their_means(storage):
    def noisy(trial):
        metrics = network(trial)
        return metrics | {"accuracy": metrics["accuracy"] + np.random.default_rng(trial.seed).normal(0, 0.02)}

    study, visitor = tuned(storage, 30, noisy), Visitor(storage)
    visitor.visit()
    study.rerun_finalists(noisy, trials=12)
    assert visitor.visit().drawn("front", "Recommended", "Front") == set(study.front.numbers)
    assert visitor.rows()[0]["state"] == "Rerun"
    assert visitor.visit({"at_most.latency": "6"}).pick == study.best(at_most={"latency": 6}).number


def test_a_study_that_is_deleted_and_made_anew_is_read_anew(storage):
    tuned(storage, 20).close()
    visitor = Visitor(storage).visit()
    delete_study(storage)
    with pytest.raises(pt.errors.StorageError, match="holds no paretune study"):
        visitor.visit()
    tuned(storage, 3).close()
    assert visitor.visit().numbers() == [2, 1, 0]
    storage.unlink()
    tuned(storage, 2)
    with pytest.raises(pt.errors.StorageError, match="replaced"):
        visitor.visit()
    assert visitor.visit().numbers() == [1, 0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("lr<0.001", lambda t: t.params["lr"] < 0.001),
        ("width >= 100, optimizer = sgd", lambda t: t.params["width"] >= 100 and "momentum" in t.params),
        (
            "batch>16 and accuracy > 0.9",
            lambda t: t.params["batch"] > 16 and t.metrics.get("accuracy", 0) > 0.9,
        ),
        ("momentum != 0.7", lambda t: "momentum" in t.params),
        ("optimizer!=ADAM state=complete", lambda t: "momentum" in t.params and t.state == "complete"),
        ('"loss diverged"', lambda t: t.state == "failed"),
        ("adam", lambda t: t.params["optimizer"] == "adam"),
        ("17", lambda t: t.number == 17),
    ],
)
def test_the_table_filters_all_trials_also_as_they_arrive(text, holds, storage):
    study, visitor = tuned(storage, 30), Visitor(storage)
    for total in (30, 50):
        study.optimize(network, trials=total)
        expected = [trial.number for trial in study.trials if holds(trial)][::-1]
        assert visitor.visit(view="trials", filter=text).numbers() == expected
    assert f"1 to {len(expected)} of {len(expected)}" in visitor.text("pager")


def test_a_number_copied_from_the_table_finds_its_trial(storage):
    tuned(storage, 20)
    visitor = Visitor(storage).visit()
    assert visitor.visit(filter=f"lr = {visitor.rows()[0]['lr']}").numbers() == [19]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("acuracy > 1", "no column 'acuracy'; did you mean 'accuracy'"),
        ("acuracy>1", "no column 'acuracy'"),
        ("lr < small", "needs a number"),
        ("lr <", "a name, a sign and a value"),
        ("__import__('os').getpid()>0", "no column"),
    ],
)
def test_a_wrong_filter_is_explained(text, said, storage):
    tuned(storage, 5)
    assert said in Visitor(storage).visit(filter=text).text("mistake")


def test_the_table_sorts_with_gaps_last_and_turns_pages(storage):
    study, visitor = tuned(storage, 70), Visitor(storage)
    complete = [trial for trial in study.trials if trial.state == "complete"]
    for order, sign in (("ascending", 1), ("descending", -1)):
        address = {"view": "trials", "sort": "metric.accuracy", "order": order}
        numbers = visitor.visit(address).numbers() + visitor.visit(address | {"from": "50"}).numbers()
        expected = sorted(complete, key=lambda trial: sign * trial.metrics["accuracy"])
        assert numbers[: len(complete)] == [trial.number for trial in expected]
        assert sorted(numbers) == list(range(70))
    assert set(visitor.visit(view="trials", show="front").numbers()) == set(study.front.numbers)
    failed = visitor.visit(show="failed", error="FloatingPointError: the loss diverged").numbers()
    assert len(failed) == 70 - len(complete)


def test_a_running_trial_shows_its_step_metrics_and_curve(storage):
    study = pt.Study(SPACE, minimize="loss", storage=storage, sampler=pt.samplers.Random())
    trial, visitor = study.ask(), Visitor(storage)
    for step, loss in ((0.5, 3.0), (250, 2.0)):
        trial.report({"loss": loss}, step=step)
        (row,) = visitor.visit().rows("running")
        assert (row["status"], row["step"], row["loss"]) == ("running", f"{step:g}", f"{loss:g}")
        assert visitor.rows()[0]["loss"] == f"{loss:g}"
    assert visitor.figure("curves")["data"][0]["x"][:2] == [0.5, 250]
    assert visitor.drawn("curves", "Running") == {0}
    study.tell(trial)
    assert visitor.visit().text("running") is None


def test_a_trials_page_has_its_error_notes_and_growing_log(storage):
    study = pt.Study(SPACE, minimize="loss", storage=storage, sampler=pt.samplers.Random())
    trial, visitor = study.ask(), Visitor(storage)
    log = trial.directory / "train.log"
    log.write_bytes(b"x\n" * 100_000 + b" 10%\r\x1b[32m100%\x1b[0m\r\n" + MARKUP.encode() + b"\n")
    assert visitor.visit(trial="0").text("log").endswith(f"x\n100%\n{MARKUP}\n")
    with log.open("a") as file:
        file.write("one more line\n")
    assert visitor.visit(trial="0").text("log").endswith("one more line\n")
    assert visitor.bytes < 1500
    study.tell(trial, ValueError(MARKUP))
    study.add_note("a bad batch", trial)
    assert visitor.visit(trial="0").text("error") == f"ValueError: {MARKUP}"
    assert "a bad batch" in visitor.text("trial-section")
    (trial.directory / "loss curve.png").write_bytes(b"png")
    assert (
        visitor.visit(trial="0")
        .root.find(".//img")
        .get("src")
        .startswith("file?study=default&trial=0&name=loss+")
    )
    assert "There is no trial 7" in visitor.visit(trial="7").text()


def test_two_studies_side_by_side(storage):
    first, second = tuned(storage, 20, name="a"), tuned(storage, 40, name="b", seed=1)
    tuned(storage, 3, name="c", minimize="memory", maximize=None)
    visitor = Visitor(storage).visit(study="a", view="compare", other="b")
    facts = {row[""]: (row["a"], row["b"]) for row in visitor.rows("sides")}
    assert facts["trials"] == ("20", "40")
    assert facts["on its front"] == (str(len(first.front)), str(len(second.front)))
    assert {trace.get("name") for trace in visitor.figure("compared")["data"]} == {"a", "b", None}
    assert "do not share an objective" in visitor.visit(study="a", view="compare", other="c").text()


def test_an_update_to_a_large_study_is_small_and_exact(storage):
    def objective(batch):
        x, y = batch.params["x"], batch.params["y"]
        return {"a": x, "b": 1 - np.sqrt(x) + y}

    space = {"x": pt.Float(0, 1), "y": pt.Float(0, 1)}
    study = pt.Study(space, minimize=["a", "b"], storage=storage, sampler=pt.samplers.Random(), seed=0)
    study.optimize(objective, trials=50_000, vectorized=True)
    visitor, address = Visitor(storage), {"sort": "metric.b", "order": "ascending"}
    assert len(visitor.visit(address).drawn("front")) < 2_000
    assert visitor.figure("progress")["data"][0]["y"][-1] == pytest.approx(study.hypervolume(), rel=1e-3)
    assert visitor.visit(address).bytes < 100
    study.tell(study.ask(), {"a": 0.999, "b": -0.001})
    assert visitor.visit(address).numbers()[0] == 50_000
    assert 50_000 in visitor.drawn("front", "Front")
    assert visitor.bytes < 20_000
    assert visitor.pick == study.best().number


JSON = st.recursive(
    st.none() | st.integers(2, 5) | st.sampled_from("ab") | st.lists(st.integers(2, 9), min_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "value", "keys"]), inner)
    ),
    max_leaves=8,
)


@pytest.mark.slow
@given(JSON, JSON)
def test_a_patch_turns_one_value_into_the_other(old, new):
    assert patched(old, patch_between(old, new)) == new
