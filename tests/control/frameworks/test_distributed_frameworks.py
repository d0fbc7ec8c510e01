"""Lightning and the Trainer under DistributedDataParallel, with two processes on this machine."""

import sys

import pytest

pytest.importorskip("torch")

from tests.control.ranks import results_of_two_ranks


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the loopback interface is named as on Linux")
@pytest.mark.parametrize("framework", ["lightning", "transformers"])
def test_all_ranks_have_the_same_rates_and_weights(framework, tmp_path):
    pytest.importorskip(framework)
    first, second = results_of_two_ranks(f"in_{framework}", tmp_path)
    assert first == second
    assert len(set(first[0])) == 40
