import os
import subprocess
import sys

import pytest

import paretune as pt


def test_the_count_can_be_set_and_reset():
    pt.set_num_threads(None)
    default = pt.get_num_threads()
    pt.set_num_threads(default + 1)
    assert pt.get_num_threads() == default + 1
    pt.set_num_threads(None)
    assert pt.get_num_threads() == default


@pytest.mark.parametrize("count", [0, -1, 1.5, "2", True])
def test_a_bad_count_is_refused(count):
    with pytest.raises((TypeError, ValueError), match="number of threads"):
        pt.set_num_threads(count)


@pytest.mark.slow
@pytest.mark.parametrize(("setting", "shown"), [("3", "3"), ("many", "PARETUNE_NUM_THREADS must be")])
def test_the_environment_sets_the_count(setting, shown):
    run = subprocess.run(
        [sys.executable, "-c", "import paretune; print(paretune.get_num_threads())"],
        env={**os.environ, "PARETUNE_NUM_THREADS": setting},
        capture_output=True,
        text=True,
    )
    assert shown in (run.stdout + run.stderr).splitlines()[-1]
