"""What a trial leaves behind on a worker's GPUs: cached memory, or a context that fails every later call.

Nothing here imports a framework, loads a driver or creates a context.
"""

import ctypes
import gc
import math
import os
import sys
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any

# A failed search for the driver costs as much as a short trial. Creating a context takes longer than this.
SEARCH_SECONDS = 0.05
# NVIDIA, ROCm, and any GPU under WSL.
DEVICE_FILES = ("/dev/nvidia", "/dev/kfd", "/dev/dxg")


class GpuState:
    """Cleans up after each trial of one worker."""

    def __init__(self, has_gpus: bool) -> None:
        self._has_gpus = has_gpus
        self._driver: Any = None
        self._next_search = -math.inf

    def clean_up(self, has_failed: bool) -> bool:
        """Release cached GPU memory, and return whether this process can run another trial."""
        if self._driver is None and monotonic() >= self._next_search:
            self._driver = _loaded_cuda_driver()
            self._next_search = monotonic() + SEARCH_SECONDS
        try:
            devices = _active_devices(self._driver) if self._driver else []
            torch_cuda = _initialized_torch_cuda()
            is_in_use = bool(devices or torch_cuda)
            # An error can also break what no probe reaches, such as a cuBLAS handle or an NCCL communicator.
            if has_failed:
                return not (is_in_use or self._has_gpus or _has_open_device())
            if is_in_use:
                _release_caches(torch_cuda)
            # Under ROCm there is no CUDA driver to ask.
            if torch_cuda and not devices:
                torch_cuda.synchronize()
            return all(_synchronizes(self._driver, device) for device in devices)
        except Exception:
            return False


def _loaded_cuda_driver() -> Any:
    with suppress(OSError):
        if sys.platform != "win32":
            return ctypes.CDLL("libcuda.so.1", mode=os.RTLD_NOLOAD)
        if ctypes.windll.kernel32.GetModuleHandleW("nvcuda.dll"):
            return ctypes.WinDLL("nvcuda.dll")
    return None


def _active_devices(driver: Any) -> list[ctypes.c_int]:
    """Return the devices with a primary context, which all libraries on the CUDA runtime share."""
    count, flags, is_active = ctypes.c_int(), ctypes.c_uint(), ctypes.c_int()
    # This fails, and leaves the count at 0, until a library has initialized the driver.
    driver.cuDeviceGetCount(ctypes.pointer(count))
    devices = []
    for ordinal in range(count.value):
        device = ctypes.c_int()
        driver.cuDeviceGet(ctypes.pointer(device), ordinal)
        status = driver.cuDevicePrimaryCtxGetState(device, ctypes.pointer(flags), ctypes.pointer(is_active))
        if status or is_active.value:
            devices.append(device)
    return devices


def _synchronizes(driver: Any, device: ctypes.c_int) -> bool:
    """Tell whether a context works. After a fault in a kernel, it returns that error from every call."""
    context = ctypes.c_void_p()
    # Each call returns 0 on success. After a failure the process is killed, so nothing needs undoing.
    return not (
        driver.cuDevicePrimaryCtxRetain(ctypes.pointer(context), device)
        or driver.cuCtxPushCurrent_v2(context)
        or driver.cuCtxSynchronize()
        or driver.cuCtxPopCurrent_v2(ctypes.pointer(context))
        or driver.cuDevicePrimaryCtxRelease_v2(device)
    )


def _initialized_torch_cuda() -> Any:
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    return cuda if cuda is not None and cuda.is_initialized() else None


def _release_caches(torch_cuda: Any) -> None:
    # A model in a reference cycle holds its memory until it is collected.
    gc.collect()
    if torch_cuda:
        torch_cuda.empty_cache()
    if (cupy := sys.modules.get("cupy")) is not None:
        cupy.get_default_memory_pool().free_all_blocks()


def _has_open_device() -> bool:
    return any(os.path.realpath(file).startswith(DEVICE_FILES) for file in Path("/proc/self/fd").glob("*"))
