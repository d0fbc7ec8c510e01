"""Each local worker's share of the machine, as environment variables."""

import os
from collections.abc import Iterable
from typing import TypeAlias

from paretune.arguments import whole_number
from paretune.kernels.threads import get_num_threads

Device: TypeAlias = int | str
Gpus: TypeAlias = Iterable[Device | Iterable[Device]]

# These libraries heed OMP_NUM_THREADS unless their own variable is set.
OPENMP_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS")
OTHER_VARIABLES = (
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "POLARS_MAX_THREADS",
)
VISIBLE_DEVICES = "CUDA_VISIBLE_DEVICES"


def environments(workers: int, devices: list[str] | None) -> list[dict[str, str]]:
    """Return the variables to set for each worker. A thread count that the user has set stays."""
    from loky import cpu_count

    variables = OTHER_VARIABLES if os.environ.get("OMP_NUM_THREADS") else OPENMP_VARIABLES + OTHER_VARIABLES
    totals = dict.fromkeys(variables, cpu_count()) | {"PARETUNE_NUM_THREADS": get_num_threads()}
    threads = {name: str(max(1, total // workers)) for name, total in totals.items() if not os.getenv(name)}
    if devices is None:
        return [threads] * workers
    # Spare workers share devices in turn; spare devices are dealt out.
    hands = [devices[index % len(devices) :: workers] for index in range(workers)]
    return [threads | {VISIBLE_DEVICES: ",".join(hand)} for hand in hands]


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
    return [",".join(map(_device_name, group)) for group in groups]


def _device_name(device: Device) -> str:
    """Count devices as CUDA does in this process: among those that a scheduler has made visible."""
    if isinstance(device, str):
        return device
    index = whole_number(device, "each of gpus", 0)
    visible = os.environ.get(VISIBLE_DEVICES, "").replace(" ", "")
    if visible in ("", "-1"):
        return str(index)
    names = visible.split(",")
    if index >= len(names):
        raise ValueError(
            f"gpus has {index}, but {VISIBLE_DEVICES}={visible} leaves only the numbers 0 to "
            f"{len(names) - 1}; count within those, or name the device as text, as in '{index}'"
        )
    return names[index]
