"""Handing out GPUs and cleaning up after trials, with stand-ins for the driver and the frameworks."""

import os
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

import paretune as pt
from paretune.execution import devices, gpu_state
from paretune.execution.devices import read_gpus
from paretune.execution.environment import environments
from paretune.execution.gpu_state import GpuState

CUDA, HIP, ROCR = "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"
CUDA_ERROR_ASSERT = 710


@pytest.fixture(autouse=True)
def no_gpus(monkeypatch, tmp_path):
    for name in (CUDA, HIP, ROCR):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(devices, "_nvidia_count", lambda: 0)
    monkeypatch.setattr(devices, "ROCM_NODES", tmp_path)


def run(objective, trials, **arguments):
    study = pt.Study({"x": pt.Float(0, 1)}, minimize="y", sampler=pt.samplers.Random(), seed=0)
    study.optimize(objective, trials=trials, trial_timeout=120, **arguments)
    return [trial.metrics.get("y") for trial in study.trials]


@pytest.mark.parametrize(
    ("gpus", "workers", "variables", "expected"),
    [
        ([0, 1], 2, {}, ["0", "1"]),
        (range(2), 3, {}, ["0", "1", "0"]),
        (np.arange(4), 2, {}, ["0,2", "1,3"]),
        ([(0, 1), (2, 3)], 2, {}, ["0,1", "2,3"]),
        ([0, 1, 0, 1], 2, {}, ["0", "1"]),
        ([(0, 1), "1, 2"], 1, {}, ["0,1,2"]),
        ([1, 0, "GPU-a"], 3, {CUDA: "4,6"}, ["6", "4", "GPU-a"]),
        ([1], 1, {HIP: "2,3", CUDA: "0,1"}, ["3"]),
        ([1], 1, {ROCR: "4,6"}, ["1"]),
    ],
)
def test_gpus_are_dealt_out(monkeypatch, gpus, workers, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    shares = environments(workers, read_gpus(gpus))
    assert [share[CUDA] for share in shares] == [share[HIP] for share in shares] == expected


@pytest.mark.parametrize("name", [CUDA, HIP, ROCR])
@pytest.mark.parametrize(
    ("value", "gpus"), [("", [0]), ("-1", [0]), ("", ["0"]), ("NoDevFiles", [0]), ("3", [1]), ("0,-1,2", [1])]
)
def test_hidden_devices_are_refused(monkeypatch, name, value, gpus):
    monkeypatch.setenv(name, value)
    with pytest.raises(ValueError, match=f"{name}={value}"):
        read_gpus(gpus)


@pytest.mark.parametrize("vendor", ["NVIDIA", "AMD"])
def test_a_card_that_the_machine_lacks_is_refused(monkeypatch, tmp_path, vendor):
    if vendor == "NVIDIA":
        monkeypatch.setattr(devices, "_nvidia_count", lambda: 1)
    else:
        for node, gpu_id in enumerate(["0\n", "5731\n"]):
            (tmp_path / str(node)).mkdir()
            (tmp_path / str(node) / "gpu_id").write_text(gpu_id)
    assert read_gpus([0]) == ["0"]
    with pytest.raises(ValueError, match="this machine has only 1 GPU,"):
        read_gpus([0, 1])


@pytest.mark.slow
def test_any_error_replaces_a_worker_that_has_a_gpu():
    def objective(trial):
        if trial.number == 1:
            raise ValueError("worded anyhow")
        return os.getpid()

    before, _, after = run(objective, 3)
    assert before == after
    before, _, after = run(objective, 3, gpus=[0])
    assert before != after


@pytest.mark.slow
def test_the_cache_is_released_before_the_result_and_a_swallowed_fault_replaces_the_worker(tmp_path):
    def objective(trial):
        def synchronize():
            if trial.number == 1:
                raise RuntimeError("device-side assert triggered")

        empty_cache = (tmp_path / str(trial.number)).touch
        cuda = SimpleNamespace(is_initialized=lambda: True, synchronize=synchronize, empty_cache=empty_cache)
        sys.modules["torch"] = SimpleNamespace(cuda=cuda)
        return os.getpid()

    released = []
    pids = run(objective, 3, callbacks=lambda _, t: released.append((tmp_path / str(t.number)).exists()))
    assert pids[0] == pids[1] != pids[2]
    assert released == [True] * 3


class Driver:
    """Three devices, of which only the last has a context."""

    def __init__(self, status):
        self.cuCtxSynchronize = lambda: status
        self.retained = []
        self.cuCtxPushCurrent_v2 = self.cuCtxPopCurrent_v2 = self.cuDevicePrimaryCtxRelease_v2 = lambda _: 0
        self.cuDeviceGetCount = lambda count: setattr(count.contents, "value", 3)
        self.cuDeviceGet = lambda device, ordinal: setattr(device.contents, "value", ordinal)
        self.cuDevicePrimaryCtxGetState = lambda d, _, active: setattr(active.contents, "value", d.value == 2)
        self.cuDevicePrimaryCtxRetain = lambda _, device: self.retained.append(device.value)


@pytest.mark.slow
@pytest.mark.parametrize("status", [0, CUDA_ERROR_ASSERT])
def test_the_driver_tells_of_a_broken_context_whichever_library_broke_it(monkeypatch, status):
    driver, cupy = Driver(status), Mock()
    monkeypatch.setattr(gpu_state, "_loaded_cuda_driver", lambda: driver)
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    state = GpuState(has_gpus=False)
    assert state.clean_up(has_failed=False) == (status == 0)
    assert driver.retained == [2]
    cupy.get_default_memory_pool().free_all_blocks.assert_called_once()
    assert not state.clean_up(has_failed=True)
