"""A broken objective ends the call and costs nothing. Settings that fail now and then do not end it."""

import gc
import signal
import tracemalloc
import weakref

import numpy as np
import pytest

import paretune as pt
from paretune.errors import MetricError
from tests.samplers.test_contract import CLASSES, MIXED, mixed_metrics
from tests.study.test_running import new_study, states


def loss(trial):
    return trial.params["x"]


@pytest.mark.slow
@pytest.mark.parametrize("sampler", [pt.samplers.Random, pt.samplers.GP, pt.samplers.NSGA2])
@pytest.mark.parametrize("first_bad", [0, 1, 8, 30])
def test_a_run_of_failures_ends_the_call_and_costs_no_budget(sampler, first_bad, tmp_path):
    def poisoned(trial):
        if trial.number >= first_bad:
            raise RuntimeError("device-side assert triggered")
        return loss(trial)

    options = {"sampler": sampler(), "storage": tmp_path / "tune.db"}
    study = new_study(**options)
    with pytest.raises(RuntimeError, match="device-side assert"):
        study.optimize(poisoned, trials=70)
    assert 10 <= states(study).count("failed") <= 30
    study = new_study(**options)
    study.optimize(loss, trials=70)
    assert states(study) == ["complete"] * 70


def test_a_run_of_nans_ends_the_call_too():
    study = new_study()
    with pytest.raises(MetricError, match="is NaN"):
        study.optimize(lambda trial: loss(trial) if trial.number < 20 else np.nan, trials=500)
    assert len(study.trials) == 70


def test_a_run_of_failed_batches_ends_the_call_too():
    study = new_study(sampler=pt.samplers.NSGA2(population=10))
    with pytest.raises(ZeroDivisionError):
        study.optimize(lambda b: b.params["x"] + (b.numbers[0] > 20 and 1 / 0), trials=500, vectorized=True)
    study.optimize(loss, trials=500, vectorized=True)
    assert states(study) == ["complete"] * 500


def test_calls_that_stay_broken_lose_nothing_either():
    study = new_study()
    for _ in range(4):
        with pytest.raises(ZeroDivisionError):
            study.optimize(lambda trial: 1 / 0, trials=25)
    study.optimize(loss, trials=25)
    assert states(study) == ["complete"] * 25


def test_settings_that_really_fail_do_not_trap_the_search():
    def objective(trial):
        return loss(trial) if trial.number >= 10 else 1 / 0

    study = new_study()
    with pytest.raises(ZeroDivisionError):
        study.optimize(objective, trials=30)
    study.optimize(objective, trials=30)
    assert states(study) == ["failed"] * 10 + ["complete"] * 20


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_frequent_failures_do_not_end_a_search(seed):
    study = new_study(seed=seed)
    study.optimize(lambda t: loss(t) if t.number < 2 or t.seed % 10 < 3 else 1 / 0, trials=2000)
    assert len(study.trials) == 2000


def test_a_grid_goes_on_through_a_value_that_always_fails():
    space = {"batch": pt.Ordinal([32, 64, 4096]), "kind": pt.Choice(["a", "bad", "c"]), "n": pt.Int(1, 40)}
    study = pt.Study(space, minimize="loss", sampler=pt.samplers.Random())
    for batch in (32, 64, 4096):
        for kind in ("a", "bad", "c") if batch < 4096 else ("a",):
            for n in range(1, 41):
                study.enqueue({"batch": batch, "kind": kind, "n": n})
    study.optimize(lambda t: 1 / (t.params["batch"] < 4096 and t.params["kind"] != "bad"), trials=280)
    assert states(study).count("failed") == 120


@pytest.mark.parametrize("typo", [lambda trial: trial.params["y"], lambda trial: {"los": 1}])
def test_a_baseline_that_failed_on_a_typo_is_evaluated_after_the_fix(typo):
    study = new_study()
    study.enqueue({"x": 0.25})
    with pytest.raises((KeyError, MetricError)):
        study.optimize(typo, trials=20)
    study.optimize(loss, trials=20)
    assert study.trials[0].metrics == {"loss": 0.25}


@pytest.mark.parametrize(("failure", "state"), [(lambda: 1 / 0, "complete"), (lambda: np.nan, "failed")])
def test_a_script_that_enqueues_again_retries_an_error_but_not_a_nan(failure, state, tmp_path):
    for objective in (lambda trial: loss(trial) if trial.number else failure(), loss):
        study = new_study(storage=tmp_path / "tune.db")
        study.enqueue({"x": 0.25})
        study.optimize(objective, trials=5)
    assert states(study) == [state] + ["complete"] * 4


def test_a_failed_trials_model_is_freed_before_the_next_trial():
    class Model:
        pass

    models, alive = [], []

    def objective(trial):
        alive.append(sum(model() is not None for model in models))
        model = Model()
        models.append(weakref.ref(model))
        return model.missing if trial.number < 2 else 1

    gc.disable()
    try:
        new_study().optimize(objective, trials=4)
    finally:
        gc.enable()
    assert alive == [0] * 4


def test_a_waiting_trial_outside_the_new_space_fails(tmp_path):
    def interrupted(trial):
        raise KeyboardInterrupt

    def opened(*batches):
        return pt.Study({"batch": pt.Ordinal(batches)}, minimize="loss", storage=tmp_path / "tune.db")

    study = opened(32, 4096)
    study.enqueue({"batch": 4096})
    with pytest.raises(KeyboardInterrupt):
        study.optimize(interrupted, trials=3)
    study = opened(32, 64)
    study.optimize(lambda trial: 1 / (trial.params["batch"] < 4096), trials=3)
    assert states(study) == ["failed", "complete", "complete"]
    assert "outside the space: {'batch': 4096}" in study.trials[0].error


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="it needs a timer's signal")
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(("is_stored", "vectorized"), [(False, False), (False, True), (True, False)])
def test_ctrl_c_at_any_moment_leaves_no_trial_running(is_stored, vectorized, tmp_path):
    def objective(work):
        if not is_last and not signal.getitimer(signal.ITIMER_REAL)[0]:
            signal.setitimer(signal.ITIMER_REAL, rng.uniform(1e-5, 5e-3 if is_stored else 4e-4))
        return work.params["x"]

    rng, is_last = np.random.default_rng(0), False
    sampler = pt.samplers.NSGA2(population=8)
    study = new_study(sampler=sampler, storage=tmp_path / "tune.db" if is_stored else None)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for _ in range(100 if is_stored else 300):
            with pytest.raises(KeyboardInterrupt):
                study.optimize(objective, trials=10**6, vectorized=vectorized)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    is_last = True
    study.optimize(objective, trials=len(study.trials), vectorized=vectorized)
    for table in (study.table(), pt.Study.load(tmp_path / "tune.db").table() if is_stored else study.table()):
        assert set(table["state"]) == {"complete"} and table["loss"].tolist() == table["x"].tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "stopper"),
    [*((kind, pt.stoppers.Halving) for kind in CLASSES), (pt.samplers.GP, pt.stoppers.Auto)],
)
def test_results_do_not_depend_on_numpys_error_state(kind, stopper):
    def objective(trial):
        yield from (mixed_metrics(trial) | {"tiny": 1e-320 * epoch} for epoch in range(1, 5))

    def searched():
        goal = {"minimize": ["error", "tiny"], "at_most": {"size": 1e308}}
        study = pt.Study(MIXED, **goal, sampler=kind(), stopper=stopper(), seed=0)
        study.optimize(objective, trials=25, callbacks=pt.stoppers.Plateau(99), progress=True)
        return repr((list(study.trials), study.best(), study.hypervolume_history(), study.expected_front()))

    expected = searched()
    with np.errstate(all="raise"):
        assert searched() == expected


@pytest.mark.slow
def test_metric_names_that_differ_in_each_trial_take_linear_memory(tmp_path):
    def objective(trial):
        trial.report({"loss": 1, f"step_{trial.number}": 2})
        return {f"own_{trial.number}": trial.number, **({"late": 1} if trial.number > 1000 else {})}

    study = new_study(storage=tmp_path / "tune.db")
    tracemalloc.start()
    study.optimize(objective, trials=3000)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 15e6 and (tmp_path / "tune.db").stat().st_size < 2e6
    for each in (study, pt.Study.load(tmp_path / "tune.db")):
        assert each.trials[2500].metrics == {"loss": 1, "step_2500": 2, "own_2500": 2500, "late": 1}
        assert each.best(at_least={"own_2000": 5}).number == 2000
        assert np.flatnonzero(~np.isnan(each.table(each.trials[1999:2002])["own_2000"])).tolist() == [1]


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_dropped_study_is_freed_at_once(is_stored, tmp_path):
    study = new_study(stopper=pt.stoppers.Halving())
    study.optimize(lambda trial: (yield loss(trial)), trials=3)
    if is_stored:
        study.copy(tmp_path / "tune.db")
        study = pt.Study.load(tmp_path / "tune.db")
    columns = weakref.ref(study.columns)
    gc.disable()
    try:
        del study
        assert columns() is None
    finally:
        gc.enable()
