"""The baseline, the rerun of finalists, and the knee."""

import json
from contextlib import suppress

import numpy as np
import pytest

import paretune as pt
from paretune.cli import main
from paretune.errors import NoResultError
from paretune.report.source import report_data

PLANE = {"x": pt.Float(0, 1), "y": pt.Float(0, 1)}
TRADE = {"maximize": "accuracy", "minimize": "latency"}


def truth(params):
    return {
        "accuracy": 0.9 - 0.3 * (1 - params["x"]) ** 2 - 0.2 * params["y"] ** 2,
        "latency": 10 + 80 * params["x"],
    }


def noisy(trial):
    errors, true = np.random.default_rng(trial.seed).standard_normal(2), truth(trial.params)
    return {
        "accuracy": true["accuracy"] + 0.02 * errors[0],
        "latency": true["latency"] * (1 + 0.05 * errors[1]),
    }


def searched(objective=noisy, seed=0, trials=40, **options):
    study = pt.Study(PLANE, sampler=pt.samplers.Random(), seed=seed, **(options or TRADE))
    study.optimize(objective, trials=trials)
    return study


def test_the_baseline_runs_first_and_once_and_is_marked(tmp_path):
    for trials in (3, 6):
        study = searched(trials=trials, **TRADE, baseline={"x": 0.25}, storage=tmp_path / "a.db")
    study.copy(tmp_path / "b.db")
    for own in (study, pt.Study.load(tmp_path / "b.db")):
        assert own.baseline == own.trials[0] and own.baseline.params == {"x": 0.25, "y": 0.5}
        assert own.table()["baseline"].tolist() == (own.table()["x"] == 0.25).tolist() == [True] + [False] * 5
        assert "Baseline: trial 0" in own.summary() and "Baseline: trial 0" in own._repr_html_()
    page = study.report(tmp_path / "a.html").read_text()
    assert '"name":"Baseline"' in page and ", baseline</td>" in page
    assert searched(trials=1).baseline is None


def test_a_baseline_may_come_later_and_outlives_a_change_of_the_space(tmp_path):
    storage = tmp_path / "a.db"
    second = searched(trials=3, **TRADE, storage=storage).trials[1].params
    assert searched(trials=3, **TRADE, storage=storage, baseline=second).baseline.number == 1
    assert searched(trials=4, **TRADE, storage=storage, baseline={"x": 0.1}).baseline.number == 3
    pt.Study.load(storage).add_setting("z", pt.Int(0, 9), 1)
    study = pt.Study(
        PLANE | {"y": pt.Float(0, 4), "z": pt.Int(0, 9)}, **TRADE, storage=storage, baseline={"x": 0.1}
    )
    assert study.baseline.number == 3 and study.ask().params["x"] != 0.1


@pytest.mark.parametrize("baseline", [{"z": 1}, {"x": 2}, {"x": 0.9, "y": 0.1}, [0.5]])
def test_a_bad_baseline_is_refused(baseline):
    with pytest.raises((TypeError, ValueError), match="baseline: "):
        pt.Study(PLANE, **TRADE, baseline=baseline, require="x < y")


def test_the_summary_gives_the_gain_in_each_objective_and_the_best_in_each():
    study = pt.Study({"x": pt.Int(0, 9)}, **TRADE, baseline={"x": 0})
    study.tell(study.ask(), {"accuracy": 0.8, "latency": 50})
    assert "Gain over the baseline: none" in study.summary()
    study.add_trials({"x": [1, 2, 3, 4], "accuracy": [0.8, 0.85, 0.5, 0.9], "latency": [20, 50, 5, 90]})
    lines = study.summary().splitlines()
    assert (
        "Gain over the baseline: trial 1 has the same accuracy or better, at 0.4 times the latency" in lines
    )
    assert (
        "Gain over the baseline: trial 2 has the same latency or better, with accuracy higher by 0.05"
        in lines
    )
    assert "Best latency: trial 3, latency = 5, accuracy = 0.5" in lines
    assert "Best accuracy: trial 4, latency = 90, accuracy = 0.9" in lines


class StopAll(pt.stoppers.Stopper):
    def start(self): ...
    def observe(self, number, step, metrics): ...
    def may_continue(self, number, step, metrics):
        return False


def test_neither_the_baseline_nor_a_rerun_is_stopped():
    def epochs(trial):
        yield from [noisy(trial)] * 3

    study = searched(epochs, trials=3, **TRADE, baseline={"x": 0.5}, stopper=StopAll())
    study.rerun_finalists(epochs, trials=2)
    assert [len(trial.curve) for trial in study.trials] == [3, 1, 1, 3, 3]


def test_the_knee_is_found_on_the_scales_of_the_plot(tmp_path):
    table = {
        "x": range(7),
        "accuracy": [0.1, 0.3, 0.5, 0.8, 0.85, 0.87, 0.88],
        "latency": [1, 2, 4, 8, 60, 300, 1000],
    }
    study = pt.Study({"x": pt.Int(0, 9)}, **TRADE)
    study.add_trials(table)
    from_table = pt.report.from_table(table, **TRADE)
    # On a linear scale, seven times the latency would seem a small price for trial 4.
    assert study.best().number == report_data(study).pick == from_table.pick == 3
    assert "Best accuracy: row 6" in pt.report.write(from_table, tmp_path / "a.html").read_text()


def test_results_use_the_means_of_the_reruns(tmp_path):
    study = searched(**TRADE, baseline={"x": 0.5, "y": 0.9})
    study.rerun_finalists(noisy, trials=20)
    best, table = study.best(), study.table()
    assert len(study.trials) == 60 == len({trial.seed for trial in study.trials})
    assert len(best.reruns) >= 2 and all(trial.params == best.params for trial in best.reruns)
    assert len(study.baseline.reruns) >= 1
    for name, (low, high) in best.intervals.items():
        mean = np.mean([trial.metrics[name] for trial in best.reruns])
        assert low < best.metrics[name] == pytest.approx(mean) == table[name][best.number] and mean < high
        assert table[f"{name}_low"][best.number] == low
    assert table["rerun_of"][best.reruns[0].number] == best.number == report_data(study).pick
    assert best in study.front and study.front.numbers.max() < 40
    front = study.table(study.front)
    assert pt.is_nondominated(np.column_stack([front["latency"], -front["accuracy"]])).all()
    assert "±" in study.summary() and "±" in study.report(tmp_path / "a.html").read_text()


@pytest.mark.slow
def test_reruns_take_the_luck_out_of_the_pick():
    before, after, covered = [], [], []
    breaches = 0
    for seed in range(12):
        study = searched(seed=seed, trials=60, maximize="accuracy", at_most={"latency": 70})
        before.append(study.best().metrics["accuracy"] - truth(study.best().params)["accuracy"])
        study.rerun_finalists(noisy, trials=20)
        best = study.best()
        after.append(best.metrics["accuracy"] - (true := truth(best.params)["accuracy"]))
        covered.append(best.intervals["accuracy"][0] < true < best.intervals["accuracy"][1])
        assert best.metrics["latency"] <= 70
        breaches += truth(best.params)["latency"] > 70
    assert np.mean(before) > 0.012 and abs(np.mean(after)) < np.mean(before) / 2 and sum(covered) >= 9
    assert breaches <= 1


def test_a_lucky_trial_beyond_a_limit_gives_way():
    def objective(trial):
        x, error = trial.params["x"], np.random.default_rng(trial.seed).normal(0, 0.3)
        return {"accuracy": x, "latency": 47 if x == 9 and trial.number < 10 else 42.5 + x + error}

    study = pt.Study({"x": pt.Int(0, 9)}, maximize="accuracy", at_most={"latency": 50}, seed=0)
    study.optimize(objective)
    assert study.best().params == {"x": 9}
    study.rerun_finalists(objective, trials=12)
    assert study.best().params["x"] in (6, 7) and study.exhausted


def test_reruns_are_stored_resumed_and_copied(tmp_path):
    whole = searched()
    whole.rerun_finalists(noisy, trials=10)
    for _ in range(2):
        study = searched(**TRADE, storage=tmp_path / "a.db")
        study.rerun_finalists(noisy, trials=10, callbacks=lambda study, trial: trial.number == 43)
    study.rerun_finalists(noisy, trials=10)
    study.copy(tmp_path / "b.db")
    summaries = [
        own.summary().partition("Front:")[2] for own in (whole, study, pt.Study.load(tmp_path / "b.db"))
    ]
    assert len(set(summaries)) == 1 and "Reruns: 10" in summaries[0]
    study.discard(study.trials[40:])
    assert study.front.numbers.tolist() == searched().front.numbers.tolist()


def test_the_command_line_picks_as_the_study_does(tmp_path, capsys):
    study = searched(**TRADE, storage=tmp_path / "a.db")
    study.rerun_finalists(noisy, trials=12)
    for command, trials in (("best", [study.best()]), ("front", study.front)):
        with suppress(SystemExit):
            main([command, str(tmp_path / "a.db"), "--format", "json"])
        printed = {row["number"]: row["accuracy"] for row in json.loads(capsys.readouterr().out)}
        assert printed == {trial.number: trial.metrics["accuracy"] for trial in trials}


def test_without_noise_few_reruns_are_made_and_nothing_changes():
    study = searched(lambda trial: truth(trial.params))
    front, best = study.front.numbers.tolist(), study.best()
    study.rerun_finalists(lambda trial: truth(trial.params), trials=20)
    assert len(study.trials) <= 43 and study.front.numbers.tolist() == front and study.best() == best


def test_a_finalist_whose_reruns_fail_is_left_out():
    study = searched(maximize="accuracy")
    lucky = study.best()
    study.rerun_finalists(lambda trial: np.nan if trial.params == lucky.params else noisy(trial), trials=10)
    assert study.best() != lucky and f"Left out: trial {lucky.number}" in study.summary()


@pytest.mark.slow
def test_reruns_work_in_batches_and_with_workers():
    def batch(trials):
        return {"accuracy": trials.params["x"] + trials.seeds % 100 / 1000}

    study = searched(maximize="accuracy")
    study.rerun_finalists(batch, trials=8, vectorized=True)
    study.rerun_finalists(noisy, trials=14, workers=2)
    assert sum(len(trial.reruns) for trial in study.trials) == 14 == len(study.trials) - 40
    with pytest.raises(NoResultError, match="call optimize"):
        searched(trials=0).rerun_finalists(noisy)


def test_single_runs_keep_their_order_however_large_the_noise():
    """Taking five deviations of 60% off a maximised value would turn the largest into the least."""
    study = pt.Study(PLANE, maximize="speed", at_most={"size": 1}, sampler=pt.samplers.Random(), seed=0)

    def objective(trial):
        is_rerun = trial.number >= 30
        noise = np.exp(np.random.default_rng(trial.seed).normal(0, 0.6))
        return {"speed": 1000 ** trial.params["x"] * noise, "size": 5.0 * is_rerun}

    study.optimize(objective, trials=30)
    study.rerun_finalists(objective, trials=12)
    singles = [trial for trial in study.trials[:30] if not trial.reruns]
    assert study.best() == max(singles, key=lambda trial: trial.metrics["speed"])
