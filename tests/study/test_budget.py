"""A budget in seconds or money."""

import numpy as np
import pytest

import paretune as pt
from paretune.errors import MetricError
from tests.study.test_running import new_study, states


def costing(usd):
    return lambda trial: {"loss": trial.params["x"], "usd": usd}


def test_the_budget_is_a_total_across_restarts(tmp_path):
    for _ in range(3):
        study = new_study(cost="usd", storage=tmp_path / "tune.db")
        study.optimize(costing(10), budget=50)
    loaded = pt.Study.load(tmp_path / "tune.db")
    assert (len(loaded.trials), loaded.spent, loaded.best().cost) == (5, 50, 10)
    assert "Spent: 50 usd" in loaded.summary()
    study.optimize(costing(10), budget=71)
    assert len(study.trials) == 8


def test_rounding_buys_no_further_trial():
    study = new_study(cost="usd")
    study.optimize(costing(0.1), budget=1)
    assert len(study.trials) == 10


def test_the_first_limit_to_be_reached_ends_the_search():
    study = new_study(cost="usd")
    study.optimize(costing(1), trials=3, budget=50)
    study.optimize(costing(1), trials=50, budget=5)
    study.optimize(costing(1), budget=0)
    assert len(study.trials) == 5


def test_running_trials_count_at_the_usual_cost():
    from concurrent.futures import ThreadPoolExecutor

    study = new_study(cost="usd")
    with ThreadPoolExecutor(4) as threads:
        study.optimize(costing(10), budget=50, executor=threads)
    assert study.spent == 50


def test_batches_keep_to_the_budget():
    study = new_study(cost="usd")
    study.optimize(lambda b: {"loss": b.params["x"], "usd": np.full(len(b), 2)}, budget=1000, vectorized=True)
    assert (len(study.trials), study.spent) == (500, 1000)


def test_by_default_the_cost_is_the_seconds_of_all_attempts(monkeypatch, tmp_path):
    clock = [1000.0]
    for module in ("history.history", "history.columns", "scheduling.scheduler", "study.starts"):
        monkeypatch.setattr(f"paretune.{module}.time", lambda: clock[0])

    def objective(trial):
        for epoch in range(trial.start_step + 1, 6):
            clock[0] += 2
            trial.report(1 / epoch)
            if (trial.number, epoch) == (1, 3):
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        new_study(resumable=True, storage=tmp_path / "tune.db").optimize(objective, budget=35)
    clock[0] += 86_400
    study = new_study(resumable=True, storage=tmp_path / "tune.db")
    assert study.spent == 16
    study.optimize(objective, budget=35)
    assert [trial.duration for trial in study.trials] == [10] * 4 and study.spent == 40


def test_a_failed_trial_costs_what_it_last_reported():
    def objective(trial):
        yield {"loss": 1, "usd": 4}
        yield {"loss": 1}
        if trial.number:
            raise MemoryError

    study = new_study(cost="usd")
    study.optimize(objective, budget=12)
    assert states(study) == ["complete", "failed", "failed"] and study.spent == 12


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_result_without_its_cost_is_refused_at_once(vectorized):
    study = new_study(cost="usd")
    with pytest.raises(MetricError, match="'usd'"):
        study.optimize(lambda trial: trial.params["x"], budget=5, vectorized=vectorized)
    assert len(study.trials) == 1


def test_samplers_see_the_budget():
    seen = []

    class Watcher(pt.samplers.Random):
        def propose(self, count):
            seen.append((self.problem.budget.cost, self.problem.spent))
            return pt.samplers.base.Proposals(super().propose(count).cells[:1])

    new_study(sampler=Watcher(), cost="usd").optimize(costing(10), budget=30)
    assert seen == [(30, 0), (30, 10), (30, 20)]


def test_the_bar_shows_the_budget(capfd):
    new_study(cost="usd").optimize(costing(10), budget=50, progress=True)
    assert "50/50 usd" in capfd.readouterr().err


@pytest.mark.parametrize("budget", [-1, "1h", float("nan")])
def test_a_bad_budget_is_named(budget):
    with pytest.raises((TypeError, ValueError), match="budget must be"):
        new_study().optimize(lambda trial: 1, budget=budget)
