"""DistributedDataParallel, with two processes on this machine."""

import sys

import pytest

pytest.importorskip("torch")

from tests.control.ranks import results_of_two_ranks

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="the loopback interface is named as on Linux"),
]


def test_all_ranks_have_the_same_rates_and_weights(tmp_path):
    first, second = results_of_two_ranks("own_loop", tmp_path)
    for form in ("tensor", "function", "list"):
        rates, weights, skipped, error = first[form]
        assert (rates, weights, skipped) == second[form][:3]
        assert skipped == 2
        assert error < 0.2
