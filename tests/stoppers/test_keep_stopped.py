"""Stopped trials as results."""

import pytest

import paretune as pt

SPACE = {"depth": pt.Float(1, 8)}


def boosting(trial):
    for trees in range(1, 28):
        yield {"error": 1 / trees + abs(trial.params["depth"] - 3), "leaves": trees * trial.params["depth"]}


def searched(objective=boosting, **options):
    options |= {
        "minimize": ["error", "leaves"],
        "sampler": pt.samplers.Random(),
        "stopper": pt.stoppers.Halving(),
    }
    study = pt.Study(SPACE, seed=0, **options)
    study.optimize(objective, trials=30)
    return study


def test_they_enter_the_front_only_if_that_is_asked_for():
    plain, keeping = searched(), searched(keep_stopped=True)
    assert {trial.state for trial in plain.front} == {"complete"}
    points = [[trial.metrics["error"], trial.metrics["leaves"]] for trial in keeping.trials]
    assert sorted(trial.number for trial in keeping.front) == pt.is_nondominated(points).nonzero()[0].tolist()
    assert (
        keeping.hypervolume([6, 220])
        == keeping.hypervolume_history([6, 220])[-1]
        > plain.hypervolume([6, 220])
    )
    small = keeping.best("error", at_most={"leaves": 20})
    assert small.state == "stopped"
    assert keeping.evaluate_final(lambda trial: {"error": 0.5}, small) == {"error": 0.5}


def test_the_store_remembers_it_and_it_can_be_turned_on_later(tmp_path):
    searched(storage=tmp_path / "study.db")
    front = [trial.number for trial in searched(storage=tmp_path / "study.db", keep_stopped=True).front]
    assert front == [trial.number for trial in searched(keep_stopped=True).front]
    assert front == [trial.number for trial in pt.Study.load(tmp_path / "study.db").front]


def test_a_value_from_an_earlier_step_makes_no_result():
    def rarely(trial):
        for trees, row in enumerate(boosting(trial), start=1):
            yield row if trees in (1, 27) else {"error": row["error"]}

    study = searched(rarely, keep_stopped=True)
    assert "stopped" in {trial.state for trial in study.trials}
    assert {trial.state for trial in study.front} == {"complete"}


def test_the_report_shows_them(tmp_path):
    pytest.importorskip("plotly")
    study = searched(keep_stopped=True)
    assert study.report(tmp_path / "report.html").stat().st_size > 0


def test_reruns_are_refused():
    with pytest.raises(ValueError, match="keep_stopped"):
        searched(keep_stopped=True).rerun_finalists(boosting)
