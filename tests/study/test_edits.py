"""Corrections after the fact."""

import copy
import json
import pickle

import pytest

import paretune as pt
from paretune.errors import StorageError
from tests.samplers.test_contract import CLASSES, MIXED, mixed_metrics
from tests.study.test_running import new_study, states


def metrics(trial):
    return {"loss": trial.params["x"], "size": 1 - trial.params["x"], "usd": 10}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tune.db"


@pytest.fixture
def study(path):
    study = new_study(storage=path, cost="usd")
    study.optimize(metrics, trials=6)
    return study


def test_a_discarded_trial_stays_and_counts_nowhere(study, path):
    best, volume, reference = study.best(), study.hypervolume([2]), study.reference_point()
    pt.Study.load(path).discard([best.number, int(study.table()["loss"].argmax())])
    assert study.best() != best and study.hypervolume([2]) < volume and study.reference_point() != reference
    assert (best.state, best.metrics["usd"], study.spent) == ("discarded", 10, 40)
    assert "2 discarded" in study.summary()
    study.optimize(metrics, trials=6)
    assert states(study).count("complete") == 6 and len(study.trials) == 8


@pytest.mark.slow
@pytest.mark.parametrize("kind", CLASSES, ids=lambda kind: kind.__name__)
def test_samplers_forget_discarded_trials(kind):
    study = pt.Study(MIXED, minimize=["error", "size"], sampler=kind(), seed=0)
    study.optimize(mixed_metrics, trials=20)
    study.discard(study.trials[2:15])
    study.optimize(mixed_metrics, trials=20)
    assert states(study).count("complete") == 20
    assert not set(study._scheduler.proposals.sampler().problem.results().numbers) & set(range(2, 15))


def test_stoppers_and_plateau_forget_discarded_trials():
    study, plateau = new_study(stopper=pt.stoppers.Halving()), pt.stoppers.Plateau(3)
    study.optimize(lambda trial: (-99 for _ in range(12)), trials=1, callbacks=plateau)
    study.discard(0)
    study.optimize(lambda trial: (-trial.number for _ in range(12)), trials=8, callbacks=plateau)
    assert states(study) == ["discarded"] + ["complete"] * 8


def test_a_running_trial_that_is_discarded_ends_quietly():
    study = new_study()
    trial = study.ask()
    study.discard(trial)
    assert not trial.report(1)
    study.tell(trial, 1)
    assert states(study) == ["discarded"]


def test_a_discarded_import_stays_out_and_a_discarded_baseline_runs_again(path):
    for round_ in range(3):
        study = new_study(storage=path)
        study.add_trials({"x": [0.5], "loss": [-1]})
        study.enqueue({"x": 0.25})
        study.optimize(metrics, trials=3)
        if not round_:
            study.discard([0, 1])
    assert [(t.params["x"], t.state) for t in study.trials if t.params["x"] in (0.25, 0.5)] == [
        (0.5, "discarded"),
        (0.25, "discarded"),
        (0.25, "complete"),
    ]


def test_retried_trials_run_within_the_same_total(path):
    study = new_study(storage=path)
    study.optimize(lambda trial: 1 / (trial.number % 3 != 1), trials=6)
    settings = [trial.params for trial in study.trials]
    assert pt.Study.load(path).retry() == 2
    with pytest.raises(ValueError, match="trial 0 is complete"):
        study.retry([0, 1])
    study.optimize(lambda trial: 0, trials=6)
    assert [(t.params, t.error) for t in study.trials] == [(params, None) for params in settings]
    assert study.front.numbers.tolist() == [1, 4]


def test_metrics_and_notes_can_be_attached_afterwards(study, path):
    worst = int(study.table()["loss"].argmax())
    study.annotate(worst, {"loss": -1, "verdict": "<ok>"})
    study.add_note("the data loader was mended", worst)
    loaded = pt.Study.load(path)
    assert loaded.best().number == study.best().number == worst
    assert loaded.best().metrics["verdict"] == "<ok>" and loaded.best().metrics["usd"] == 10
    assert f"Note on trial {worst}: the data loader was mended" in loaded.summary()
    with pytest.raises(ValueError, match="discard it"):
        study.annotate(0, {"loss": float("nan")})
    with pytest.raises(ValueError, match="is running"):
        study.annotate(study.ask(), {"a": 1})


def test_changes_that_would_be_lost_are_refused(study):
    with pytest.raises(TypeError, match=r"study\.annotate"):
        study.best().metrics["test"] = 1
    with pytest.raises(TypeError, match=r"study\.add_note"):
        study.notes.append({"kind": "mine"})
    found = study.best().metrics
    for own in (found.copy(), found | {}, copy.copy(found), pickle.loads(pickle.dumps(found))):
        own["test"] = 1
    assert json.loads(json.dumps(found)) == found


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "value"),
    [
        (pt.Float(0, 0.5), 0.0),
        (pt.Int(1, 4), 9),
        (pt.Choice(["a", "b"]), "b"),
        (pt.Choice(["a", "b"]), None),
        (pt.Float(0, 1, when={"x": pt.Float(0.5, 1)}), 0.5),
    ],
)
def test_a_setting_can_be_added_with_the_value_that_old_trials_had(study, path, setting, value):
    before = [trial.params for trial in study.trials]
    study.enqueue({"x": 0.75})
    space, reader = {"new": setting, "x": pt.Float(0, 1)}, pt.Study.load(path)
    with pytest.raises(ValueError, match="'new'"):
        pt.Study(space, minimize="loss", storage=path)
    pt.Study.load(path).add_setting("new", setting, value)
    with pytest.raises(StorageError, match="another setting or objective"):
        study.ask()
    resumed = pt.Study(space, minimize="loss", storage=path)
    resumed.optimize(metrics, trials=20)
    expected = [
        old | ({} if setting.when and old["x"] < 0.5 else {"new": value}) for old in [*before, {"x": 0.75}]
    ]
    for each in (resumed, reader, pt.Study.load(path)):
        assert [trial.params for trial in each.trials[:7]] == expected and len(each.trials) == 20


def test_a_setting_can_be_added_in_memory():
    study = new_study(sampler=pt.samplers.GP())
    study.optimize(metrics, trials=8)
    study.add_setting("depth", pt.Int(1, 9), 2)
    study.optimize(metrics, trials=16)
    assert study.table()["depth"][:8].tolist() == [2] * 8 and len(set(study.table()["depth"])) > 1
    with pytest.raises(ValueError, match="already"):
        study.add_setting("depth", pt.Int(1, 9), 2)


@pytest.mark.parametrize("by_script", [False, True])
def test_a_recorded_metric_can_become_an_objective(study, path, by_script):
    reader = pt.Study.load(path)
    assert len(reader.front) == 1
    if by_script:
        study = new_study(minimize=["loss", "size"], storage=path)
    else:
        study.add_objective(minimize="size")
    study.optimize(metrics, trials=8)
    assert len(study.front) == len(reader.front) == 8
    assert reader.objectives == {"loss": "minimize", "size": "minimize"}


def test_an_objective_needs_every_complete_trial_and_no_running_one(study, path):
    study.annotate(0, {"memory": 1})
    for adding in (
        lambda: study.add_objective(maximize="memory"),
        lambda: new_study(maximize="memory", storage=path),
    ):
        with pytest.raises(ValueError, match="trial 1 has no number for 'memory', nor have 4 more"):
            adding()
    trial = study.ask()
    with pytest.raises(StorageError, match="trial 6 is running"):
        pt.Study.load(path).add_objective(minimize="size")
    study.tell(trial, metrics(trial))


@pytest.mark.parametrize("is_stored", [False, True])
def test_only_the_files_off_the_front_are_removed_and_only_when_asked(path, is_stored):
    def objective(trial):
        (trial.directory / "model").touch()
        return [3, 1, 2, 1][trial.number]

    study = new_study(storage=path if is_stored else None)
    study.optimize(objective, trials=4)
    study.evaluate_final(lambda trial: 1, 2)
    folder = study.ask().directory.parent
    assert len(list(folder.glob("trial-*"))) == 5
    assert study.remove_files() == 1
    assert sorted(path.name for path in folder.glob("trial-*")) == [f"trial-{n}" for n in range(1, 5)]
