import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs an enforced limit on memory")


@pytest.mark.slow
@pytest.mark.parametrize(
    "group",
    [
        "pareto",
        "hypervolume",
        "fronts",
        "populations",
        "cma",
        "rbf",
        "settings",
        "gaussian_process",
        "tables",
    ],
)
def test_running_out_of_memory_raises_memory_error_and_changes_nothing(group):
    # With a fixed threshold, glibc returns freed arrays to the system, so they count against the limit anew.
    environment = os.environ | {"MALLOC_MMAP_THRESHOLD_": "131072", "OPENBLAS_NUM_THREADS": "1"}
    run = subprocess.run(
        [sys.executable, "-m", "tests.kernels.memory_limits", group],
        cwd=Path(__file__).parents[2],
        env=environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (run.returncode, run.stderr) == (0, "")
