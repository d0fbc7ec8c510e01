"""The training benchmark charges each step once, counts only whole runs, and trains real models."""

import json
from functools import partial
from importlib.resources import files

import numpy as np
import pytest

pytest.importorskip("platformdirs")

import paretune as pt
from benches.prior.rebuild import rebuild
from benches.quality import cache
from benches.quality.task import Run
from benches.training import ours, score, yahpo
from benches.training.search import Job, Search
from benches.training.task import MODES, Task
from benches.training.tasks import FAMILIES, TASKS
from paretune.benchmarks import Regret


class Falling:
    def __init__(self, params, seed):
        self.floor = params["x"]

    def advance(self, step):
        return self.floor + 1 / step, 1 - self.floor


TOY = Task("toy", "falling", {"x": pt.Float(0, 1)}, 10, Falling, is_set_aside=False)


def test_a_third_of_each_kind_of_task_is_set_aside():
    for is_trained in (True, False):
        flags = [task.is_set_aside for task in TASKS if task.is_trained == is_trained]
        assert 3 * sum(flags) == len(flags) >= 18


def test_a_resumed_run_pays_for_its_new_steps_and_a_repeat_for_none():
    jobs = iter(
        Job(key, {"x": 0.5}, lambda *_: False, step)
        for key, step in [("a", 3), ("b", 3), ("a", 10), ("a", 10), ("b", 2)]
    )
    search = Search(TOY, MODES["epochs"], 0)
    run = search.record(lambda search: search.run(lambda: next(jobs, None)))
    assert search.spent == 13
    assert run.values.tolist() == [[1.3, 0.6]]


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 4])
def test_our_study_spends_the_budget(workers):
    search = Search(TOY, MODES["epochs"], 0, workers)
    run = search.record(
        partial(ours.run, "sampler=samplers.Random(), stopper=stoppers.Auto(steps), resumable=True")
    )
    assert search.spent == search.budget == 200
    assert 1 <= len(run.values) < 20


def test_half_the_cost_is_a_saving_of_two():
    losses, regret = np.geomspace(0.5, 0.01, 20), Regret([[0.0]], [1.0])
    slow, fast = (
        score.regrets_by_cost(Run(np.column_stack([np.arange(1, 21) / speed, losses]), 0), regret, 20)[None]
        for speed in (1, 2)
    )
    assert score.savings(fast, slow) == [2, 2, 2]


@pytest.mark.slow
@pytest.mark.parametrize("family", [family for family in FAMILIES if not family.startswith("rbv2")])
def test_models_learn_and_pausing_changes_nothing(family, monkeypatch, tmp_path):
    task = next(task for task in TASKS if task.family == family)
    pytest.importorskip(
        {"lightgbm": "lightgbm", "xgboost": "xgboost", "lcbench": "onnxruntime"}.get(family, "sklearn")
    )
    if not task.is_trained and not yahpo.FOLDER.exists():
        pytest.skip(f"{yahpo.FOLDER} is missing")
    monkeypatch.setattr(cache, "FOLDER", tmp_path)
    params = pt.Study(task.space, minimize="loss", seed=0).ask().params
    paused, other = task.start(params, 1), task.start(params, 2)
    first = paused.advance(1)
    other.advance(2)
    last = paused.advance(task.steps)
    assert last == pytest.approx(task.start(params, 1).advance(task.steps))
    assert last[0] < first[0]


@pytest.mark.slow
def test_rebuilding_a_preset_gives_the_layout_that_ships(tmp_path):
    pytest.importorskip("lightgbm")
    rebuild("lightgbm", ["linear", "friedman3"], 4, tmp_path)
    rebuilt = json.loads((tmp_path / "lightgbm.json").read_text())
    assert (
        rebuilt["columns"]
        == json.loads(files("paretune.presets").joinpath("lightgbm.json").read_text())["columns"]
    )
    # Four trials, the middle of the space, and each data set's winner.
    assert [len(rows) for rows in rebuilt["studies"].values()] == [7, 7]
