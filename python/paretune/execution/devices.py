"""From the `gpus` argument to the devices that each worker may see."""

import ctypes
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import TypeAlias

from paretune.arguments import whole_number

Device: TypeAlias = int | str
Gpus: TypeAlias = Iterable[Device | Iterable[Device]]

# ROCm reads the second only if the first is unset. Both count within ROCR_VISIBLE_DEVICES.
VISIBLE_DEVICES = ("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")
ROCR_VISIBLE_DEVICES = "ROCR_VISIBLE_DEVICES"
ROCM_NODES = Path("/sys/class/kfd/kfd/topology/nodes")
_DEVICE_NAME = re.compile(r"\d|GPU-|MIG-")


def read_gpus(gpus: Gpus) -> list[str]:
    """Return each entry of `gpus` as a value of CUDA_VISIBLE_DEVICES."""
    if isinstance(gpus, str | bytes) or not isinstance(gpus, Iterable):
        raise TypeError(f"gpus must be a list of devices, as in gpus=[0, 1], not {gpus!r}")
    groups = [
        [entry] if isinstance(entry, str) or not isinstance(entry, Iterable) else list(entry)
        for entry in gpus
    ]
    if not groups or not all(groups):
        raise ValueError("gpus must name at least one device for each worker, as in gpus=[0, 1]")
    visible, source = _visible_devices()
    if visible == []:
        raise ValueError(f"gpus cannot be used, since {source} hides every device; unset it, or drop gpus")
    return [",".join(_device_name(device, visible, source) for device in group) for group in groups]


def device_variables(entries: list[str]) -> dict[str, str]:
    """Return the environment variables that show a process these entries' devices, and no others."""
    # CUDA reads a list with a repeated device as empty.
    names = dict.fromkeys(name.strip() for entry in entries for name in entry.split(","))
    return dict.fromkeys(VISIBLE_DEVICES, ",".join(names))


def _device_name(device: Device, visible: list[str] | None, source: str) -> str:
    if isinstance(device, str):
        return device
    index = whole_number(device, "each of gpus", 0)
    if visible is None:
        return str(index)
    if index >= len(visible):
        raise ValueError(
            f"gpus has {index}, but {source} has only {len(visible)} GPU{'s' * (len(visible) > 1)}, "
            "counted from 0; to share a device, raise workers"
        )
    return visible[index]


def _visible_devices() -> tuple[list[str] | None, str]:
    """Return the devices that this process sees, or None if that is unknown; and what says so."""
    for variable in (*VISIBLE_DEVICES, ROCR_VISIBLE_DEVICES):
        if (value := os.environ.get(variable)) is not None:
            # The list ends at its first invalid entry, such as -1.
            names = list(takewhile(_DEVICE_NAME.match, value.replace(" ", "").split(",")))
            if variable == ROCR_VISIBLE_DEVICES:
                names = list(map(str, range(len(names))))
            return names, f"{variable}={value}"
    return list(map(str, range(max(_nvidia_count(), _amd_count())))) or None, "this machine"


def _nvidia_count() -> int:
    """Ask NVML, which unlike CUDA leaves this process free to fork."""
    count = ctypes.c_uint()
    with suppress(OSError):
        nvml = ctypes.CDLL("nvml.dll" if sys.platform == "win32" else "libnvidia-ml.so.1")
        if nvml.nvmlInit_v2() == 0:
            nvml.nvmlDeviceGetCount_v2(ctypes.pointer(count))
            nvml.nvmlShutdown()
    return count.value


def _amd_count() -> int:
    count = 0
    for file in ROCM_NODES.glob("*/gpu_id"):
        # A processor's node has the id 0, and a container may not read the nodes of others' devices.
        with suppress(OSError):
            count += file.read_text().strip() != "0"
    return count
