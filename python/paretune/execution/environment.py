"""Each local worker's share of the machine, as environment variables."""

import os

from paretune.execution.devices import device_variables
from paretune.kernels.threads import get_num_threads

# These libraries heed OMP_NUM_THREADS unless their own variable is set.
OPENMP_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS")
OTHER_VARIABLES = (
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "POLARS_MAX_THREADS",
)


def environments(workers: int, devices: list[str] | None) -> list[dict[str, str]]:
    """Return the variables to set for each worker. A thread count that the user has set stays."""
    from loky import cpu_count

    variables = OTHER_VARIABLES if os.environ.get("OMP_NUM_THREADS") else OPENMP_VARIABLES + OTHER_VARIABLES
    totals = dict.fromkeys(variables, cpu_count()) | {"PARETUNE_NUM_THREADS": get_num_threads()}
    threads = {name: str(max(1, total // workers)) for name, total in totals.items() if not os.getenv(name)}
    if devices is None:
        return [threads] * workers
    # Spare workers share devices in turn; spare devices are dealt out.
    return [threads | device_variables(devices[index % len(devices) :: workers]) for index in range(workers)]
