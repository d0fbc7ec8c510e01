"""Local workers: what they run, what they are given, and what comes back."""

import multiprocessing
import os
import sys
import threading
import time

import numpy as np
import pytest

import paretune as pt
from paretune.errors import MetricError, WorkerError
from paretune.execution.environment import OPENMP_VARIABLES, environments

pytestmark = pytest.mark.slow

SPACE = {"x": pt.Float(0, 1)}


def new_study(space=SPACE, **arguments):
    return pt.Study(space, minimize="y", sampler=pt.samplers.Random(), seed=0, **arguments)


def states(study):
    return [trial.state for trial in study.trials]


def meeting(folder, count):
    """Return a function that blocks until `count` processes have called it."""

    def meet():
        (folder / f"pid-{os.getpid()}").touch()
        deadline = time.monotonic() + 120
        while len(list(folder.glob("pid-*"))) < count and time.monotonic() < deadline:
            time.sleep(0.01)

    return meet


def test_a_closure_runs_in_several_processes_and_travels_once_to_each(tmp_path):
    meet, log = meeting(tmp_path, 2), tmp_path / "loads"

    def load():
        with log.open("a") as file:
            file.write("x")
        return np.ones(1_000_000)

    class Data:
        def __reduce__(self):
            return load, ()

    data = Data()

    def objective(trial):
        meet()
        (trial.directory / "model").write_text(str(trial.seed))
        trial.report(np.float32(9))
        return {
            "y": trial.params["x"] * data[0],
            "pid": os.getpid(),
            "gpu": os.getenv("CUDA_VISIBLE_DEVICES"),
        }

    study, threads = new_study(), set()
    study.optimize(
        objective, trials=12, gpus=["a", "b"], callbacks=lambda *_: threads.add(threading.current_thread())
    )
    serial = new_study()
    serial.optimize(lambda trial: trial.params["x"], trials=12)

    assert study.table()["y"].tolist() == serial.table()["y"].tolist()
    workers = {(trial.metrics["pid"], trial.metrics["gpu"]) for trial in study.trials}
    assert sorted(gpu for _, gpu in workers) == ["a", "b"]
    assert os.getpid() not in {pid for pid, _ in workers}
    assert log.read_text() == "xx"
    assert threads == {threading.current_thread()}
    assert all((trial.directory / "model").read_text() == str(trial.seed) for trial in study.trials)
    assert all(trial.curve == [{"y": 9.0}] for trial in study.trials)
    assert not multiprocessing.active_children()


def test_a_slow_trial_does_not_hold_up_the_others(tmp_path):
    def objective(trial):
        if trial.number == 9:
            (tmp_path / "last").touch()
        while trial.number == 0 and not (tmp_path / "last").exists():
            time.sleep(0.01)
        return 1.0

    study = new_study()
    study.optimize(objective, trials=10, workers=2, trial_timeout=120)
    assert states(study) == ["complete"] * 10


def test_a_grid_with_one_cell_enqueued_takes_six_evaluations():
    study = new_study({"a": pt.Int(1, 2), "b": pt.Int(1, 3)})
    study.enqueue({"a": 2, "b": 2})
    study.optimize(lambda trial: trial.params["a"] * 10 + trial.params["b"], trials=50, workers=3)
    assert sorted(study.table()["y"]) == [11, 12, 13, 21, 22, 23]
    assert study.exhausted


def test_odd_errors_and_results_affect_only_their_trial():
    class NeedsTwo(Exception):
        def __init__(self, first, second):
            super().__init__(f"{first} and {second}")

    class Unloadable:
        def __reduce__(self):
            return int, ("not a number",)

        def __repr__(self):
            return "<unloadable>"

    def objective(trial):
        match trial.number:
            case 0:
                return {"y": 1, "lock": threading.Lock(), "odd": Unloadable(), "list": [1, "a"]}
            case 1:
                raise NeedsTwo("this", "that")
            case 2:
                raise ValueError("held", threading.Lock())
            case 3:
                sys.exit(3)
            case 4:
                return float("nan")
            case 5:
                return {"z": 1}
        with multiprocessing.Pool(1) as pool:
            return pool.apply(abs, (-2,))

    study = new_study()
    study.optimize(objective, trials=7, trial_timeout=120)
    trials = study.trials
    assert states(study) == ["complete"] + ["failed"] * 5 + ["complete"]
    assert "lock" in trials[0].metrics["lock"]
    assert (trials[0].metrics["odd"], trials[0].metrics["list"]) == ("<unloadable>", [1, "a"])
    for number, words in enumerate(["this and that", "held", "SystemExit: 3", "NaN", "lacks"], start=1):
        assert words in trials[number].error
    assert "in objective" in trials[1].error


def test_a_broken_objective_raises_its_own_error_soon():
    study = new_study()
    with pytest.raises(KeyError, match="missing") as caught:
        study.optimize(lambda trial: trial.params["missing"], trials=1000, trial_timeout=120)
    assert len(study.trials) == 10
    assert "test_local.py" in caught.value.__notes__[0]


def test_a_forgotten_metric_is_raised_at_once():
    study = new_study()
    with pytest.raises(MetricError, match="lacks the metric 'y'"):
        study.optimize(lambda trial: {"why": 1}, trials=1000, trial_timeout=120)
    assert len(study.trials) == 1


def test_an_objective_that_holds_a_lock_is_refused_before_any_trial():
    guard, study = threading.Lock(), new_study()
    with pytest.raises(WorkerError, match=r"cannot be pickled.*'guard'"):
        study.optimize(lambda trial: guard.locked(), trials=5, workers=2)
    assert len(study.trials) == 0


def test_settings_may_be_local_classes_but_not_locks():
    class Model:
        size = 3

    study = new_study({"model": pt.Choice([Model, threading.Lock()])})
    study.enqueue({"model": Model})
    with pytest.raises(WorkerError, match=r"settings .* cannot be pickled"):
        study.optimize(lambda trial: trial.params["model"].size, trials=2, trial_timeout=120)
    assert study.trials[0].metrics == {"y": 3}


@pytest.mark.parametrize(
    ("loading", "words"),
    [((__import__, ("no_such_module",)), "cannot load.*no_such_module"), ((os._exit, (7,)), "code 7")],
)
def test_workers_that_cannot_start_give_one_error_before_any_trial(loading, words):
    class Objective:
        def __call__(self, trial): ...
        def __reduce__(self):
            return loading

    study = new_study()
    with pytest.raises(WorkerError, match=words):
        study.optimize(Objective(), trials=1, workers=2)
    assert len(study.trials) == 0
    assert not multiprocessing.active_children()


def test_a_finished_study_starts_no_worker(monkeypatch):
    study = new_study()
    study.optimize(lambda trial: 1.0, trials=3)
    monkeypatch.setattr(sys, "executable", "/no/such/python")
    study.optimize(lambda trial: 1.0, trials=3, workers=4)
    with pytest.raises(WorkerError, match="cannot start"):
        study.optimize(lambda trial: 1.0, trials=4, workers=4)


def test_verdicts_reach_generators_and_callbacks():
    class StopOdd(pt.stoppers.Stopper):
        def start(self): ...
        def observe(self, number, step, metrics): ...
        def may_continue(self, number, step, metrics):
            return number % 2 == 0 or step < 2

    def epochs(trial):
        try:
            yield from (4, 3, 2, 1)
        finally:
            (trial.directory / "closed").touch()

    def objective(trial):
        if trial.number < 4:
            return epochs(trial)
        all(trial.report(loss) for loss in (4, 3, 2, 1))
        return None

    study = new_study(stopper=StopOdd())
    study.optimize(objective, trials=8, workers=2)
    assert states(study) == ["complete", "stopped"] * 4
    assert study.table()["y"].tolist() == [1, 3] * 4
    assert all((trial.directory / "closed").exists() for trial in study.trials[:4])


def test_batches_are_split_among_the_workers_and_survive_a_crash(tmp_path):
    def objective(batch):
        if batch.numbers[0] == 0 and not (tmp_path / "crashed").exists():
            (tmp_path / "crashed").touch()
            os._exit(1)
        return {"y": batch.params["x"], "size": np.full(len(batch), len(batch)), "own_seed": batch.seeds}

    study = new_study()
    study.optimize(objective, trials=1001, workers=2, vectorized=True)
    table = study.table()
    assert table["y"].tolist() == table["x"].tolist()
    assert table["size"].tolist() == [501] * 501 + [500] * 500
    assert table["own_seed"].tolist() == [trial.seed for trial in study.trials]


@pytest.fixture
def four_cores(monkeypatch):
    for name in (*OPENMP_VARIABLES, "PARETUNE_NUM_THREADS", "CUDA_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("loky.cpu_count", lambda: 4)
    monkeypatch.setattr("paretune.execution.environment.get_num_threads", lambda: 4)


def test_four_workers_on_four_cores_get_one_thread_each(four_cores):
    threadpoolctl = pytest.importorskip("threadpoolctl")

    def objective(trial):
        blas = max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())
        return {"y": blas, "kernels": pt.get_num_threads()}

    study = new_study()
    study.optimize(objective, trials=1, workers=4)
    assert study.trials[0].metrics == {"y": 1, "kernels": 1}


def test_thread_counts_that_the_user_set_stay(four_cores, monkeypatch):
    assert environments(2, None)[1]["MKL_NUM_THREADS"] == "2"
    assert environments(9, None)[0]["PARETUNE_NUM_THREADS"] == "1"
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.setenv("PARETUNE_NUM_THREADS", "3")
    assert not environments(2, None)[0].keys() & {*OPENMP_VARIABLES, "PARETUNE_NUM_THREADS"}


@pytest.mark.parametrize("waits_for", ["a verdict", "room for its reports", "room for its result"])
def test_waiting_for_the_study_is_not_the_trials_time(tmp_path, waits_for):
    limit, ballast = 2, "x" * 2**21

    def objective(trial):
        (tmp_path / str(trial.number)).touch()
        while not (tmp_path / ("busy" if trial.number else "1")).exists():
            time.sleep(0.01)
        for _ in range(3 if trial.number and waits_for != "room for its result" else 0):
            trial.report({"y": 2.0, "ballast": ballast if waits_for == "room for its reports" else ""})
        return {"y": 1.0, "ballast": ballast}

    def stall(study, trial):
        (tmp_path / "busy").touch()
        time.sleep((limit + 0.2) * (trial.number == 0))

    def load():
        meeting(tmp_path, 2)()
        return objective

    class StartedTogether:
        def __call__(self, trial): ...
        def __reduce__(self):
            return load, ()

    study = new_study(stopper=pt.stoppers.Median() if waits_for == "a verdict" else None)
    study.optimize(StartedTogether(), trials=2, workers=2, trial_timeout=limit, callbacks=stall)
    assert states(study) == ["complete"] * 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"workers": 0}, "workers must be at least 1"),
        ({"workers": True}, "workers must be a whole number"),
        ({"workers": 10**9}, "workers must be at most"),
        ({"trial_timeout": 0}, "trial_timeout must be above 0"),
        ({"gpus": 2}, "gpus must be a list"),
        ({"gpus": []}, "at least one device"),
        ({"gpus": [-1]}, "each of gpus"),
        ({"gpus": [2]}, "CUDA_VISIBLE_DEVICES=4,6"),
        ({"executor": "ray"}, "executor must be"),
        ({"executor": object(), "gpus": [0]}, "gpus is for local workers"),
    ],
)
def test_bad_arguments_are_named(monkeypatch, arguments, words):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    study = new_study()
    with pytest.raises((TypeError, ValueError), match=words):
        study.optimize(lambda trial: 1.0, trials=2, **arguments)
    assert len(study.trials) == 0
