"""What newcomers write: it works, or the message gives the remedy."""

import functools
import pickle
import subprocess
import sys
from collections import namedtuple
from dataclasses import make_dataclass
from types import SimpleNamespace

import pandas as pd
import pytest

import paretune as pt
from tests.samplers.stop_odd import StopOdd

SPACE = {"x": pt.Float(0, 1)}


def new_study(space=SPACE, **options):
    return pt.Study(space, **{"minimize": "loss", "sampler": pt.samplers.Random(), "seed": 0} | options)


@pytest.mark.parametrize(
    "record",
    [
        namedtuple("Result", "size loss")(2, 1),
        make_dataclass("Result", ["size", "loss"])(2, 1),
        pd.Series({"size": 2, "loss": 1}),
    ],
)
@pytest.mark.parametrize("goal", [{}, {"minimize": ["loss", "size"]}, {"maximize": "size"}])
def test_records_are_read_by_name_and_not_by_position(record, goal):
    study = new_study(**goal)
    study.optimize(lambda trial: record, trials=1)
    assert study.best().metrics == {"loss": 1, "size": 2}


def test_a_named_tuple_with_other_names_is_a_tuple():
    study = new_study(minimize=["loss", "size"])
    study.optimize(lambda trial: namedtuple("Pair", "a b")(1, 2), trials=1)
    assert study.best().metrics == {"loss": 1, "size": 2}


def test_changing_a_listed_value_changes_neither_the_space_nor_the_trials():
    shared = object()
    space = {"layers": pt.Choice([[64]]), "head": pt.Choice([{"sizes": [8], "act": shared}]), **SPACE}

    def objective(trial):
        trial.params["layers"].append(10)
        trial.params["head"]["sizes"].append(10)
        return len(trial.params["layers"]) + (trial.params["head"].pop("act") is shared)

    study = new_study(space)
    study.optimize(objective, trials=3)
    assert study.table()["loss"].tolist() == [3, 3, 3]
    assert study.space["layers"].values == ([64],)
    assert study.trials[0].params["head"] == {"sizes": [8], "act": shared}


def test_a_function_of_the_settings_is_refused_before_any_trial():
    def train(x, epochs):
        return x

    study = new_study()
    with pytest.raises(TypeError, match=r"takes \(x, epochs\); wrap it"):
        study.optimize(train, trials=3)
    assert len(study.trials) == 0
    study.optimize(functools.wraps(train)(lambda trial: train(epochs=1, **trial.params)), trials=3)


@pytest.mark.parametrize(
    "objective", [lambda trial: trial["x"], lambda trial: trial.suggest_float("x", 0, 1)]
)
def test_reading_settings_from_the_trial_itself_points_to_params(objective):
    with pytest.raises((TypeError, AttributeError), match=r"settings are in the dict trial\.params"):
        new_study().optimize(objective, trials=1)


def test_an_inactive_setting_is_explained(caplog):
    study = new_study({"solver": pt.Choice(["sgd", "adam"]), "x": pt.Float(0, 1, when={"solver": "sgd"})})
    study.optimize(lambda trial: trial.params["x"], trials=10)
    assert "KeyError: 'x' ('x' is absent from trial.params while its condition" in caplog.text


def test_a_fault_after_the_last_epoch_is_raised_although_trials_are_stopped():
    def objective(trial):
        yield from (3, 2, 1)
        raise OSError("cannot save the model")

    study = new_study(stopper=StopOdd())
    with pytest.raises(OSError, match="cannot save"):
        study.optimize(objective, trials=100)
    assert len(study.trials) == 19


def test_faults_half_way_do_not_end_a_search_whose_longest_run_goes_on():
    def objective(trial):
        yield 3
        raise FloatingPointError

    study = new_study(stopper=StopOdd())
    leader = study.ask()
    assert leader.report(3) and leader.report(2)
    study.optimize(objective, trials=40)
    assert len(study.trials) == 40


def test_a_stopper_without_reports_is_pointed_out(caplog):
    new_study(stopper=pt.stoppers.Halving()).optimize(lambda trial: (yield 1), trials=3)
    assert not caplog.text
    new_study(stopper=pt.stoppers.Halving()).optimize(lambda trial: 1, trials=3)
    assert "nothing to judge" in caplog.text


def test_a_budget_that_failures_have_used_up_is_pointed_out(caplog):
    study = new_study()
    study.optimize(lambda trial: float("nan"), trials=3)
    study.optimize(lambda trial: 1, trials=3)
    assert "failed trials use up trials=3" in caplog.text


def test_ctrl_c_says_how_to_go_on():
    def objective(trial):
        if trial.number == 2:
            raise KeyboardInterrupt
        return 1

    with pytest.raises(KeyboardInterrupt, match=r"finished trials \(2\); run optimize again"):
        new_study().optimize(objective, trials=5)


def test_a_table_takes_any_of_the_studys_trials():
    study = new_study()
    study.optimize(lambda trial: trial.number, trials=5)
    assert study.table(trial for trial in study.trials if trial.number % 2)["loss"].tolist() == [1, 3]
    assert study.table([])["loss"].tolist() == []
    for wrong in ([0], study.best(), [new_study().ask()]):
        with pytest.raises(TypeError, match="a list of the study's trials"):
            study.table(wrong)


def test_the_final_score_is_there_in_the_next_run(tmp_path):
    study = new_study(storage=tmp_path / "tune.db")
    study.optimize(lambda trial: 1, trials=2)
    assert study.final_score is None
    with pytest.raises(TypeError, match="fn must be a function"):
        study.evaluate_final(study.best(), lambda trial: 0.5)
    study.evaluate_final(lambda trial: 0.5)
    study.evaluate_final(lambda trial: 0.9, override=True)
    assert new_study(storage=tmp_path / "tune.db").final_score == {"score": 0.5}


def test_pickling_a_study_points_to_storage():
    with pytest.raises(TypeError, match="storage="):
        pickle.dumps(new_study())


@pytest.mark.filterwarnings("error")
def test_a_notebook_gets_a_bar_without_widgets_and_a_forecast_for_long_trials(monkeypatch):
    clock, frames = [0], []

    def show(bar):
        frames.append((bar.tasks[0].completed, bar.tasks[0].time_remaining))

    def objective(trial):
        clock[0] += 3600
        return 1

    ipython = SimpleNamespace(display=lambda bar, display_id: SimpleNamespace(update=show))
    monkeypatch.setitem(sys.modules, "IPython.display", ipython)
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    monkeypatch.setattr("rich.console.monotonic", lambda: clock[0])
    monkeypatch.setattr("paretune.study.progress.monotonic", lambda: clock[0])
    new_study().optimize(objective, trials=4, progress=True)
    assert frames[2:5] == [(2, 7200), (3, 3600), (4, 0)]


SAVES_ITS_MODEL = """
import pickle
import paretune as pt

def scale(x): return 2 * x
class Layer: pass
class Model:
    def __init__(self, layer): self.layer, self.scale = layer(), scale

def objective(trial):
    (trial.directory / "model").write_bytes(pickle.dumps(Model(trial.params["layer"])))
    return 1

study = pt.Study({"layer": pt.Choice([Layer])}, minimize="loss")
study.optimize(objective, workers=2)
model = pickle.loads((study.best().directory / "model").read_bytes())
assert (type(model), type(model.layer), model.scale) == (Model, Layer, scale)
"""


@pytest.mark.slow
def test_a_worker_can_pickle_a_model_whose_class_the_script_defines():
    finished = subprocess.run([sys.executable, "-c", SAVES_ITS_MODEL], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
