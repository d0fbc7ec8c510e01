"""The Pareto kernels on inputs that are cut into cells and shared among threads."""

import multiprocessing
import os
import subprocess
import sys

import moocore
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import paretune as pt
from benches.shapes import CLASSIC, SHAPES
from tests.kernels.ctrl_c import seconds_until_interrupted
from tests.strategies import point_sets

pytestmark = pytest.mark.slow

needs_posix = pytest.mark.skipif(os.name != "posix", reason="it needs fork and signals")


@pytest.fixture(autouse=True)
def reset_threads():
    before = pt.get_num_threads()
    yield
    pt.set_num_threads(before)


def brute_force(points):
    """Return the ranks and the weak mask, from a comparison of all pairs."""
    distinct, inverse = np.unique(points + 0.0, axis=0, return_inverse=True)
    columns = distinct.T.copy()
    ranks, weak = np.zeros(len(distinct), dtype=int), np.ones(len(distinct), dtype=bool)
    for row, point in enumerate(distinct[:, :, None]):
        ranks[row] = ranks[:row][(columns[:, :row] <= point).all(axis=0)].max(initial=-1) + 1
        weak[row] = not (columns[:, :row] < point).all(axis=0).any()
    return ranks[inverse], weak[inverse]


@settings(max_examples=120)
@given(point_sets(st.integers(500, 530) | st.integers(530, 3000), st.integers(1, 12)))
def test_cells_match_brute_force(points):
    ranks, weak = brute_force(points)
    np.testing.assert_array_equal(pt.pareto_rank(points), ranks)
    np.testing.assert_array_equal(pt.is_nondominated(points), ranks == 0)
    np.testing.assert_array_equal(pt.is_nondominated(points, weak=True), weak)


@pytest.mark.parametrize("m", [2, 3, 4, 6])
@pytest.mark.parametrize("shape", [shape for shape in CLASSIC if shape != "chain"] + ["clusters", "metrics"])
def test_any_number_of_threads_matches_moocore(shape, m):
    points = SHAPES[shape](np.random.default_rng(m), 20_000, m)
    ranks = moocore.pareto_rank(points)
    for threads in (1, 2, 5):
        pt.set_num_threads(threads)
        np.testing.assert_array_equal(pt.pareto_rank(points), ranks)
        np.testing.assert_array_equal(pt.is_nondominated(points), ranks == 0)


@pytest.mark.parametrize("instructions", ["off", "avx2"])
def test_every_instruction_set_gives_the_same_ranks(instructions, tmp_path):
    points = np.random.default_rng(0).random((5000, 5))
    np.save(tmp_path / "points.npy", points)
    script = """
import numpy as np, paretune as pt
points = np.load("points.npy")
np.save("results.npy", [pt.pareto_rank(points), pt.is_nondominated(points)])
"""
    environment = {**os.environ, "PARETUNE_SIMD": instructions}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    ranks = pt.pareto_rank(points)
    np.testing.assert_array_equal(np.load(tmp_path / "results.npy"), [ranks, ranks == 0])


@needs_posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_use_threads_too():
    pt.set_num_threads(3)
    points = np.random.default_rng(0).random((30_000, 4))
    ranks = pt.pareto_rank(points)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(pt.pareto_rank, [points]).get(60), ranks)


@needs_posix
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("kernel", [pt.pareto_rank, pt.is_nondominated])
def test_ctrl_c_ends_a_long_call(kernel, threads):
    pt.set_num_threads(threads)
    # Left alone, this takes many seconds.
    points = np.random.default_rng(0).random((400_000, 24))
    assert seconds_until_interrupted(lambda: kernel(points), 0.3) < 0.3 + 0.5
