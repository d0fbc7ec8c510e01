"""Executors other than those of Dask and Ray."""

import multiprocessing
import os
import threading
import time
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import paretune as pt
from paretune.errors import MetricError, WorkerError


def new_study(**arguments):
    return pt.Study({"x": pt.Float(0, 1)}, minimize="y", sampler=pt.samplers.Random(), seed=0, **arguments)


class Inline(Executor):
    def submit(self, fn, /, *args, **kwargs):
        future = Future()
        future.set_result(fn(*args, **kwargs))
        return future


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        yield executor


def test_threads_fill_the_executor_and_share_the_objective():
    barrier, seen = threading.Barrier(3), []

    def objective(trial):
        barrier.wait(120)
        seen.append(trial.number)
        return 1 / (trial.number - 4)

    study = new_study()
    with ThreadPoolExecutor(3) as executor:
        study.optimize(objective, trials=9, executor=executor)
        assert executor.submit(abs, -1).result() == 1
    assert sorted(seen) == list(range(9))
    assert [trial.number for trial in study.trials if trial.state != "complete"] == [4]
    assert "ZeroDivisionError" in study.trials[4].error


def test_threads_end_at_their_next_report_once_the_search_is_interrupted():
    is_running, verdicts = threading.Event(), []

    def objective(trial):
        if trial.number == 0:
            is_running.wait(120)
            raise KeyboardInterrupt
        is_running.set()
        verdicts.append(all(time.sleep(0.01) or trial.report(1.0) for _ in range(12_000)))

    study = new_study()
    with ThreadPoolExecutor(2) as executor, pytest.raises(KeyboardInterrupt):
        study.optimize(objective, trials=2, executor=executor)
    assert verdicts == [False]
    assert [trial.state for trial in study.trials] == ["running"] * 2


def test_workers_bounds_the_trials_in_flight():
    study, in_flight = new_study(), []

    def count(study, _):
        in_flight.append(sum(trial.state == "running" for trial in study.trials))

    study.optimize(lambda trial: 1.0, trials=10, workers=3, executor=Inline(), callbacks=count)
    assert (max(in_flight), len(in_flight)) == (2, 10)


@pytest.mark.slow
def test_a_closure_reaches_a_process_once_and_curves_come_back(processes):
    data, sizes = np.ones(100_000), []

    class Counting(Executor):
        def submit(self, fn, task):
            sizes.append(len(task.fetch_job()) if task.fetch_job else 0)
            return processes.submit(fn, task)

    def objective(trial):
        yield 2.0
        yield {"y": data[0], "pid": os.getpid(), "lock": threading.Lock()}

    study = new_study()
    study.optimize(objective, trials=6, workers=1, executor=Counting())
    assert [[row["y"] for row in trial.curve] for trial in study.trials] == [[2, 1]] * 6
    assert study.trials[0].metrics["pid"] != os.getpid()
    assert np.count_nonzero(sizes) == 1


def test_an_objective_that_cannot_be_pickled_costs_no_trial(processes):
    guard, study = threading.Lock(), new_study()
    with pytest.raises(WorkerError, match="cannot be pickled"):
        study.optimize(lambda trial: guard.locked(), trials=4, executor=processes)
    study.optimize(lambda trial: 1.0, trials=4, executor=processes)
    assert [trial.state for trial in study.trials] == ["complete"] * 4


def test_a_broken_executor_ends_the_call_and_fails_no_trial():
    study = new_study()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        for _ in range(2):
            with pytest.raises(WorkerError, match="ProcessPoolExecutor cannot run trials"):
                study.optimize(lambda trial: trial.number < 2 or os._exit(1), trials=4, executor=executor)
    study.optimize(lambda trial: 2.0, trials=4)
    assert study.table()["y"].tolist() == [1, 1, 2, 2]


def test_a_broken_vectorised_objective_costs_no_trial_and_a_later_error_fails_its_part():
    study = new_study()
    arguments = {"trials": 90, "workers": 3, "executor": Inline(), "vectorized": True}
    with pytest.raises(MetricError, match="lacks the metric 'y'"):
        study.optimize(lambda batch: {"why": batch.params["x"]}, **arguments)
    study.optimize(lambda batch: batch.params["x" if batch.numbers[0] != 30 else "typo"], **arguments)
    assert study.table()["state"].tolist() == ["complete"] * 30 + ["failed"] * 30 + ["complete"] * 30


def test_a_stopper_and_a_time_limit_are_refused_by_name():
    class Never(pt.stoppers.Stopper):
        start = observe = may_continue = lambda *_: True

    with ThreadPoolExecutor(1) as executor:
        with pytest.raises(ValueError, match=r"stopper Never.*ThreadPoolExecutor"):
            new_study(stopper=Never()).optimize(lambda trial: 1.0, trials=1, executor=executor)
        with pytest.raises(ValueError, match=r"trial_timeout.*ThreadPoolExecutor"):
            new_study().optimize(lambda trial: 1.0, trials=1, executor=executor, trial_timeout=1)
