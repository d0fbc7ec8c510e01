"""A real Dask cluster and a real Ray, both started here and confined to loopback."""

import logging
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from unittest.mock import Mock

import numpy as np
import pytest

import paretune as pt
from paretune.errors import WorkerError
from tests.execution.checkpoints import assert_pauses_as_in_one_process

pytestmark = pytest.mark.slow

LOOPBACK = "127.0.0.1"
ON_LOOPBACK = {
    "host": LOOPBACK,
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"},
}


def new_study(**arguments):
    return pt.Study({"x": pt.Float(0, 1)}, minimize="y", sampler=pt.samplers.Random(), seed=0, **arguments)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module")
def dask_client():
    distributed = pytest.importorskip("distributed", reason="Dask is not installed (the extra 'dask')")
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=2, **ON_LOOPBACK) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def ray_executor():
    ray = pytest.importorskip("ray", reason="Ray is not installed (the extra 'ray')")
    from paretune.integrations.ray import RayExecutor

    resources = {"num_cpus": 2, "num_gpus": 0, "resources": {"licence": 1}, "object_store_memory": 10**8}
    init = ray.init

    def checked_init():
        assert_ray_would_stay_private(ray)
        init(log_to_driver=False, **resources)

    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("RAY_ADDRESS", "local")
            patch.setattr(ray, "init", checked_init)
            executor = RayExecutor(num_cpus=1)
        yield executor
    finally:
        ray.shutdown()


def assert_ray_would_stay_private(ray):
    # Even with the dashboard and the statistics off, this server would probe cloud metadata services.
    assert isinstance(ray._private.node.Node.start_api_server, Mock)
    assert not ray._private.ray_constants.ENABLE_RAY_CLUSTER
    assert os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == os.environ["RAY_USAGE_STATS_ENABLED"] == "0"


@pytest.mark.parametrize("address", [None, "local", f"{LOOPBACK}:1"])
def test_ray_is_started_without_outside_contact_and_left_as_it_was(monkeypatch, address):
    ray = pytest.importorskip("ray", reason="Ray is not installed (the extra 'ray')")
    from paretune.integrations.ray import RayExecutor

    def settings():
        return (
            ray._private.node.Node.start_api_server,
            ray._private.ray_constants.ENABLE_RAY_CLUSTER,
            dict(os.environ),
        )

    def init():
        if address in (None, "local"):
            assert_ray_would_stay_private(ray)
        else:
            assert settings()[1:] == before[1:]

    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    monkeypatch.setattr(ray, "init", Mock(side_effect=init))
    monkeypatch.setattr(ray._private.services, "get_ray_address_from_environment", lambda *_: address)
    before = settings()
    RayExecutor()
    assert settings() == before
    monkeypatch.delattr(ray._private.node.Node, "start_api_server")
    with pytest.raises(WorkerError, match=r"call ray.init\(\) yourself"):
        RayExecutor()
    ray.init.assert_called_once()


@pytest.fixture(params=["dask_client", "ray_executor"])
def cluster(request):
    return request.getfixturevalue(request.param)


def test_early_stopping_gives_the_same_trials_as_in_one_process(cluster):
    data = np.ones(200_000)

    def objective(trial):
        for epoch in range(1, 8):
            yield {"y": trial.params["x"] * data[0] + 1 / epoch}

    remote, local = (new_study(stopper=pt.stoppers.Halving()) for _ in range(2))
    remote.optimize(objective, trials=12, executor=cluster, workers=1)
    local.optimize(objective, trials=12)
    assert {trial.state for trial in remote.trials} == {"complete", "stopped"}
    assert [(trial.state, trial.curve) for trial in remote.trials] == [
        (trial.state, trial.curve) for trial in local.trials
    ]


def test_trials_pause_and_resume(cluster):
    assert_pauses_as_in_one_process(executor=cluster, workers=1)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_a_worker_that_gets_sigterm_lets_its_trial_save_and_is_no_crash(cluster, monkeypatch):
    def objective(trial):
        if not trial.start_step:
            os.kill(os.getpid(), signal.SIGTERM)
            while trial.report(5.0, step=1):
                time.sleep(0.01)
            (trial.directory / "saved").touch()
            return 5.0
        return float((trial.directory / "saved").exists())

    monkeypatch.setattr("paretune.study.parallel.MAX_ATTEMPTS", 1)
    study = new_study(resumable=True)
    study.optimize(objective, trials=1, executor=cluster, workers=1)
    assert study.trials[0].metrics == {"y": 1}


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_sigterm_to_the_study_lets_a_trial_save(cluster, tmp_path):
    def objective(trial):
        os.kill(study_pid, signal.SIGTERM)
        while trial.report(5.0, step=1):
            time.sleep(0.01)
        time.sleep(0.5)
        (tmp_path / "saved").touch()

    study, study_pid = new_study(resumable=True), os.getpid()
    with pytest.raises(SystemExit, match="143"):
        study.optimize(objective, trials=2, executor=cluster, workers=1)
    assert ((tmp_path / "saved").exists(), list(study.columns.waiting)) == (True, [0])


def test_a_retired_dask_worker_is_no_crash(monkeypatch, tmp_path):
    distributed = pytest.importorskip("distributed", reason="Dask is not installed (the extra 'dask')")

    def objective(trial):
        while not trial.start_step and trial.report(5.0, step=1):
            (tmp_path / str(distributed.get_worker().name)).touch()
            time.sleep(0.01)
        return 1.0 if trial.start_step else 5.0

    def retire():
        wait_until(lambda: any(tmp_path.iterdir()))
        client.retire_workers(names=[int(next(tmp_path.iterdir()).name)], close_workers=True)

    monkeypatch.setattr("paretune.study.parallel.MAX_ATTEMPTS", 1)
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **ON_LOOPBACK) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
        ThreadPoolExecutor(1) as threads,
    ):
        threads.submit(retire)
        study = new_study(resumable=True)
        study.optimize(objective, trials=1, executor=client, workers=1)
    assert study.trials[0].metrics == {"y": 1}


def test_the_cluster_is_filled_and_an_error_fails_one_trial(cluster, tmp_path):
    def objective(trial):
        (tmp_path / str(trial.number)).touch()
        deadline = time.monotonic() + 120
        while not (tmp_path / "1").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        if trial.number == 2:
            raise ValueError("held", threading.Lock())
        return {"y": (tmp_path / "1").exists(), "lock": threading.Lock()}

    study = new_study()
    study.optimize(objective, trials=5, executor=cluster)
    assert [trial.metrics.get("y") for trial in study.trials] == [1, 1, None, 1, 1]
    assert "held" in study.trials[2].error


def test_a_trial_whose_worker_is_killed_is_run_again(cluster, tmp_path):
    def objective(trial):
        yield 2.0
        if trial.number == 1 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
        yield 1.0

    study = new_study()
    study.optimize(objective, trials=3, executor=cluster, workers=1)
    assert [(trial.state, len(trial.curve)) for trial in study.trials] == [("complete", 2)] * 3


def test_an_interrupted_search_ends_its_trials(cluster, tmp_path):
    def objective(trial):
        while trial.number == 0 and not (tmp_path / "running").exists():
            time.sleep(0.01)
        while trial.number and trial.report(1.0):
            (tmp_path / "running").touch()
        return 0.0

    def interrupt(study, trial):
        raise KeyboardInterrupt

    study = new_study()
    with pytest.raises(KeyboardInterrupt):
        study.optimize(objective, trials=2, executor=cluster, callbacks=interrupt)
    assert [trial.state for trial in study.trials] == ["complete", "running"]

    def meet(trial):
        """Needs both of the cluster's places, and so the end of the endless trial."""
        (tmp_path / f"met-{trial.number}").touch()
        deadline = time.monotonic() + 120
        while len(list(tmp_path.glob("met-*"))) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        return len(list(tmp_path.glob("met-*")))

    study.optimize(meet, trials=3, executor=cluster)
    assert study.table()["y"].tolist() == [0, 2, 2]


def test_an_objective_that_cannot_travel_gives_one_error(cluster):
    class Unloadable:
        def __call__(self, trial): ...
        def __reduce__(self):
            return __import__, ("no_such_module",)

    guard, study = threading.Lock(), new_study()
    with pytest.raises(WorkerError, match="cannot be pickled"):
        study.optimize(lambda trial: guard.locked(), trials=2, executor=cluster)
    assert len(study.trials) == 0
    with pytest.raises(WorkerError, match="no_such_module"):
        study.optimize(Unloadable(), trials=2, executor=cluster)
    assert {trial.state for trial in study.trials} == {"running"}


def test_dasks_own_executor_takes_a_stopper_but_no_time_limit(dask_client):
    study, executor = new_study(stopper=pt.stoppers.Median()), dask_client.get_executor()
    study.optimize(lambda trial: (level for level in [trial.number] * 6), trials=9, executor=executor)
    assert study.trials[8].state == "stopped"
    with pytest.raises(ValueError, match="trial_timeout"):
        study.optimize(lambda trial: 1.0, trials=10, executor=executor, trial_timeout=1)


def test_a_long_wait_on_dask_logs_nothing(dask_client, caplog):
    class Slow(pt.stoppers.Stopper):
        start = observe = lambda *_: None

        def may_continue(self, *_):
            time.sleep(1.2)
            return True

    logger = logging.getLogger("distributed.core")
    logger.addHandler(caplog.handler)
    try:
        new_study(stopper=Slow()).optimize(lambda trial: trial.report(1.0), trials=1, executor=dask_client)
        wait_until(lambda: "paretune-channel" not in {thread.name for thread in threading.enumerate()})
    finally:
        logger.removeHandler(caplog.handler)
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


def test_an_adaptive_dask_cluster_grows_even_for_short_trials(monkeypatch):
    distributed = pytest.importorskip("distributed", reason="Dask is not installed (the extra 'dask')")
    monkeypatch.setattr("paretune.execution.executors.RESIZE_SECONDS", 0.2)

    def objective(trial):
        time.sleep(0.05)
        return {"y": 0, "worker": distributed.get_worker().address}

    def stop_at_three(study, trial):
        workers.add(trial.metrics["worker"])
        if len(workers) == 3:
            study.stop()

    workers = set()
    shape = {"n_workers": 1, "threads_per_worker": 1, "processes": False}
    with (
        distributed.LocalCluster(**shape, **ON_LOOPBACK, protocol="tcp://") as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        cluster.adapt(minimum=1, maximum=3, interval="100ms")
        new_study().optimize(objective, timeout=60, executor=client, callbacks=stop_at_three)
        assert len(workers) == 3
        wait_until(lambda: not cluster.scheduler.tasks)


def test_a_full_ray_cluster_has_demand_for_its_autoscaler(ray_executor, tmp_path, monkeypatch):
    import ray

    def objective(trial):
        while not (tmp_path / "seen").exists():
            time.sleep(0.01)
        return 1.0

    def watch():
        def has_demand():
            usage = ray._private.state.state._connect_and_get_accessor().get_all_resource_usage()
            load = ray.core.generated.gcs_pb2.ResourceUsageBatchData.FromString(usage).resource_load_by_shape
            return any(
                demand.shape.get("CPU") == 1 and demand.num_ready_requests_queued
                for demand in load.resource_demands
            )

        try:
            wait_until(lambda: (tmp_path / "1").exists() and has_demand())
        finally:
            (tmp_path / "seen").touch()

    monkeypatch.setattr("paretune.execution.executors.RESIZE_SECONDS", 0.2)
    with ThreadPoolExecutor(1) as threads:
        watching = threads.submit(watch)
        new_study().optimize(
            lambda trial: (tmp_path / str(trial.number)).touch() or objective(trial),
            trials=3,
            executor=ray_executor,
        )
    assert watching.exception() is None


def test_waiting_for_a_verdict_on_ray_is_not_the_trials_time(ray_executor):
    class SlowOnce(pt.stoppers.Stopper):
        start = observe = lambda *_: None

        def may_continue(self, number, step, metrics):
            time.sleep(2.5 * (number == 0 and metrics["y"] == 3))
            return True

    def objective(trial):
        yield from (3, 2)
        while trial.number:
            time.sleep(0.1)
            yield 1

    study = new_study(stopper=SlowOnce())
    study.optimize(objective, trials=2, executor=ray_executor, trial_timeout=2)
    assert [trial.state for trial in study.trials] == ["complete", "failed"]


def test_ray_gives_each_trial_its_resources_and_keeps_the_time_limit(ray_executor):
    import ray

    def objective(trial):
        time.sleep(600 * (trial.number == 1))
        return ray.get_runtime_context().get_assigned_resources()["licence"]

    executor, study = type(ray_executor)(num_cpus=0.5, resources={"licence": 1}), new_study()
    assert executor.backend().capacity() == 1
    study.optimize(objective, trials=3, executor=executor, trial_timeout=3)
    assert [trial.metrics.get("y") for trial in study.trials] == [1, None, 1]
    assert "trial_timeout" in study.trials[1].error


def test_the_ray_executor_is_an_ordinary_executor(ray_executor):
    with type(ray_executor)() as executor:
        assert list(executor.map(pow, [2, 3], [2, 2])) == [4, 9]
        with pytest.raises(ZeroDivisionError):
            executor.submit(divmod, 1, 0).result()
        sleeping = executor.submit(time.sleep, 600)
        assert sleeping.cancel()
        assert wait([sleeping], 120).done
    with pytest.raises(RuntimeError, match="after shutdown"):
        executor.submit(abs, 1)
    with pytest.raises(ValueError, match="num_gpus"):
        type(ray_executor)(num_gpus=-1)
