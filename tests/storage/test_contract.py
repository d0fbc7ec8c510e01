"""What a store must do within one process, on both databases."""

import math
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import paretune as pt
from paretune.errors import StorageError
from paretune.storage import records, study_names
from tests.samplers.test_contract import CLASSES, MIXED, mixed_metrics

pytestmark = pytest.mark.slow

LINE = {"x": pt.Float(0, 1)}


def stored(storage, space=LINE, **options):
    defaults = {"minimize": "loss", "sampler": pt.samplers.Random(), "seed": 0}
    return pt.Study(space, storage=storage, **defaults | options)


def loss(trial):
    return trial.params["x"]


def whole(study):
    return repr([(t.number, t.params, t.seed, t.metrics, t.state, t.error, t.curve) for t in study.trials])


def test_everything_is_read_back(storage):
    def objective(trial):
        if trial.number == 3:
            raise RuntimeError("out of memory \0 \udc80")
        for epoch in range(trial.number % 3):
            trial.report({"error": 1 / (1 + epoch), "phase": "warm"})
        later = {"late": 1.0, "tag": "<b>", "shape": (1, [2, {3: None}])} if trial.number > 4 else {}
        return mixed_metrics(trial) | later

    study = stored(storage, MIXED, minimize=["error", "size"], at_most={"size": 300})
    study.enqueue({"lr": 0.01, "optimizer": "adam"})
    study.optimize(objective, trials=40)
    running = study.ask()
    study.evaluate_final(lambda trial: {"test": 0.5})
    loaded = pt.Study.load(storage)
    assert whole(loaded) == whole(study)
    assert loaded.summary() == study.summary()
    assert loaded.notes == study.notes
    assert repr(loaded.space) == repr(study.space)
    assert loaded.front.numbers.tolist() == study.front.numbers.tolist()
    np.testing.assert_equal(loaded.table(times=True), study.table(times=True))
    study.tell(running, mixed_metrics(running))


def test_values_are_exact(storage):
    choices = [0, False, 0.0, None, "0", (0,), [0], {"$tuple": 0}]
    space = {"big": pt.Int(2**53 + 1, 2**53 + 1), "choice": pt.Choice(choices)}
    values = [0.1 + 0.2, 5e-324, math.inf, -math.inf, -0.0, 1e308, 1.0, 2.0]
    stored(storage, space).optimize(lambda trial: values[trial.number], trials=8)
    trials = pt.Study.load(storage).trials
    assert repr([trial.metrics["loss"] for trial in trials]) == repr(values)
    assert {trial.params["big"] for trial in trials} == {2**53 + 1}
    assert sorted(repr(trial.params["choice"]) for trial in trials) == sorted(map(repr, choices))


def test_every_form_of_condition_is_stored(storage):
    space = {
        "n": pt.Int(1, 9),
        "x": pt.Float(0, 1),
        "kind": pt.Choice([(1, 2), "b", "c"]),
        "a": pt.Float(0, 1, when={"n": range(2, 8, 2)}),
        "b": pt.Float(0, 1, when={"x": pt.Float(0.5, 1), "kind": {"b", "c"}}),
        "c": pt.Float(0, 1, when={"kind": (1, 2), "n": np.arange(1, 5)}),
    }
    study = stored(storage, space)
    study.optimize(loss, trials=30)
    assert whole(pt.Study.load(storage)) == whole(stored(storage, space)) == whole(study)


def test_odd_extras_never_cost_a_trial(storage):
    circle = []
    circle.append(circle)
    extras = {"array": np.arange(3), "path": Path("model"), "lock": threading.Lock(), "circle": circle}
    stored(storage).optimize(lambda trial: {"loss": 1, **extras}, trials=1)
    metrics = pt.Study.load(storage).best().metrics
    assert (metrics["array"], metrics["path"]) == ([0, 1, 2], "model")
    assert "lock" in metrics["lock"]


def test_a_result_is_visible_as_soon_as_it_is_told(storage):
    study = stored(storage)
    reader = pt.Study.load(storage)
    trial = study.ask()
    assert reader.trials[0].state == "running"
    study.tell(trial, 0.5)
    assert reader.best().metrics == {"loss": 0.5}


def test_trials_is_a_total_and_a_script_can_run_again(storage):
    calls = []
    for total in (10, 10, 15):
        study = stored(storage, seed=None)
        study.enqueue({"x": 0.25})
        study.add_trials({"x": [0.5, 0.75], "loss": [0.5, None]})
        study.optimize(lambda trial: calls.append(trial.number) or 1.0, trials=total)
    assert calls == list(range(2, 15))
    assert [trial.params["x"] for trial in study.trials].count(0.25) == 1


@pytest.mark.parametrize("kind", CLASSES, ids=lambda kind: kind.__name__)
def test_an_interrupted_search_gives_the_same_trials(tmp_path, kind):
    options = {"minimize": ["error", "size"], "seed": 5}
    unbroken = pt.Study(MIXED, sampler=kind(), **options)
    unbroken.optimize(mixed_metrics, trials=40)
    for last in (0, 7, 22, 23, None):

        def objective(trial, last=last):
            if trial.number == last:
                raise KeyboardInterrupt
            return mixed_metrics(trial)

        study = pt.Study(MIXED, sampler=kind(), storage=tmp_path / "tune.db", **options)
        try:
            study.optimize(objective, trials=40)
        except KeyboardInterrupt:
            assert study.trials[-1].number == last
    assert whole(study) == whole(unbroken)


def test_vectorised_batches_resume_and_are_cut_into_records(storage, monkeypatch):
    monkeypatch.setattr(records, "MAX_RECORD_VALUES", 1000)
    space = {f"x{index}": pt.Float(0, 1) for index in range(50)}

    def objective(batch):
        return np.where(batch.params["x0"] < 0.01, np.nan, batch.params["x1"])

    def interrupted(batch):
        if batch.numbers[0]:
            raise KeyboardInterrupt
        return objective(batch)

    with pytest.raises(KeyboardInterrupt):
        stored(storage, space).optimize(interrupted, trials=5000, vectorized=True)
    stored(storage, space).optimize(objective, trials=5000, vectorized=True)
    unbroken = stored(None, space)
    unbroken.optimize(objective, trials=5000, vectorized=True)
    np.testing.assert_equal(pt.Study.load(storage).table(), unbroken.table())


def test_two_studies_in_one_store_are_independent(storage):
    names = ["first", "'; DROP TABLE x --/../é"]
    studies = [stored(storage, name=name, seed=seed) for seed, name in enumerate(names)]
    for total in (5, 10):
        for study in studies:
            study.optimize(loss, trials=total)
    assert study_names(storage) == names
    for seed, name in enumerate(names):
        alone = stored(None, seed=seed)
        alone.optimize(loss, trials=10)
        assert whole(pt.Study.load(storage, name)) == whole(alone)
    assert studies[1].trials[0].directory.parent.parent == studies[0].trials[0].directory.parent.parent
    with pytest.raises(StorageError, match="several studies"):
        pt.Study.load(storage)
    with pytest.raises(StorageError, match="did you mean 'first'"):
        pt.Study.load(storage, "frist")


def test_an_objective_may_run_another_study_in_the_same_store(storage):
    def objective(trial):
        if trial.number == 30:
            stored(storage, name="inner").optimize(loss, trials=3)
        return loss(trial)

    stored(storage, name="outer").optimize(objective, trials=40)
    assert [len(pt.Study.load(storage, name).trials) for name in ("outer", "inner")] == [40, 3]


def test_fast_trials_are_committed_while_a_slow_one_runs(storage):
    def objective(trial):
        if trial.number == 200:
            deadline = time.monotonic() + 30
            while len(reader.trials) <= 200 and time.monotonic() < deadline:
                time.sleep(0.02)
            seen.extend(trial.state for trial in reader.trials)
        return loss(trial)

    study, seen = stored(storage), []
    reader = pt.Study.load(storage)
    study.optimize(objective, trials=210)
    assert seen == ["complete"] * 200 + ["running"]


def test_a_changed_space_keeps_the_meaning_of_old_trials(storage):
    old = stored(storage, {"x": pt.Float(0, 1), "kind": pt.Choice(["a", "b"])})
    old.optimize(loss, trials=10)
    before = whole(old)
    space = {
        "kind": pt.Choice(["c", "b"]),
        "x": pt.Float(0.5, 2),
        "extra": pt.Int(1, 3, when={"kind": "c"}),
    }
    for total in (20, 30):
        new = stored(storage, space)
        new.optimize(loss, trials=total)
    for study in (new, pt.Study.load(storage)):
        assert [trial.params for trial in study.trials[:10]] == [trial.params for trial in old.trials[:10]]
        assert {trial.params["kind"] for trial in study.trials[10:]} == {"b", "c"}
    assert [t.params["kind"] for t in old.trials] == [t.params["kind"] for t in new.trials]
    assert whole(old).startswith(before[:-1])


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"minimize": "error"}, r"minimize=\['loss'\], not \['error'\]"),
        ({"minimize": None, "maximize": "loss"}, r"maximize=\[\], not \['loss'\]"),
        ({"space": {"y": pt.Float(0, 1)}}, "the setting 'x', which is now missing.*new setting 'y'"),
        ({"space": {"x": pt.Int(0, 1)}}, r"its 'x' is Float\(low=0.0, high=1.0\), not Int"),
        ({"space": LINE | {"y": pt.Int(0, 1, when={"x": pt.Float(0, 1)})}}, "trial 0 has no value for 'y'"),
    ],
)
def test_another_search_is_refused_with_the_difference(storage, changed, message):
    study = stored(storage)
    study.optimize(loss, trials=3)
    with pytest.raises(ValueError, match=message):
        stored(storage, **changed)
    assert repr(pt.Study.load(storage).space) == repr(study.space)


def test_a_misspelt_objective_loses_nothing_and_can_be_corrected(storage):
    with pytest.raises(pt.errors.MetricError):
        stored(storage, minimize="los").optimize(lambda trial: {"loss": 7}, trials=3)
    stored(storage).optimize(loss, trials=3)
    loaded = pt.Study.load(storage)
    assert loaded.trials[0].metrics == {"loss": 7} and loaded.objectives == {"loss": "minimize"}


def test_quick_reports_share_commits_and_the_result_has_its_own(tmp_path):
    def objective(trial):
        time.sleep(0.06)
        yield from range(2000)

    def check(study, trial):
        assert whole(pt.Study.load(tmp_path / "tune.db")) == whole(study)

    study = stored(tmp_path / "tune.db")
    study.optimize(objective, trials=2, callbacks=check)
    assert study._manager.journal.replica.position.length < 1000


def test_several_lists_may_drop_values_at_once(tmp_path):
    def opened(first, second):
        space = {"a": pt.Choice(first), "b": pt.Ordinal(second)}
        return pt.Study(space, minimize="loss", sampler=pt.samplers.Random(), storage=tmp_path / "tune.db")

    old = opened(["x", "y"], [1, 2])
    old.optimize(lambda trial: 1)
    for _ in range(2):
        new = opened(["z", "y"], [2, 3])
        new.optimize(lambda trial: 1)
    assert [trial.params for trial in new.trials[:4]] == [trial.params for trial in old.trials[:4]]
    assert sorted(tuple(trial.params.values()) for trial in new.trials[4:]) == [("y", 3), ("z", 2), ("z", 3)]


def test_a_loaded_study_proposes_nothing(storage):
    stored(storage).optimize(loss, trials=2)
    with pytest.raises(StorageError, match="to read it"):
        pt.Study.load(storage).ask()


def test_threads_share_a_study(storage):
    study = stored(storage)

    def work():
        for _ in range(15):
            trial = study.ask()
            study.tell(trial, loss(trial))

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    table = pt.Study.load(storage).table()
    assert table["loss"].tolist() == table["x"].tolist() and len(set(table["x"])) == 60


def test_studies_with_one_seed_propose_different_trials(storage):
    studies = [stored(storage, allow_repeats=True) for _ in range(3)]
    asked = [(study, study.ask()) for _ in range(5) for study in studies]
    assert len({trial.params["x"] for _, trial in asked}) == 15
    for study, trial in asked:
        study.tell(trial, 0)
