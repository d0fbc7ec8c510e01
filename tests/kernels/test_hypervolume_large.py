"""The hypervolume kernels on large inputs: other algorithms, threads, Ctrl-C and the limits."""

import inspect
import multiprocessing
import os
import pickle
import subprocess
import sys

import moocore
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import paretune as pt
from benches.shapes import SHAPES
from paretune.errors import TooLargeError
from paretune.kernels.hypervolume import undominated_boxes
from tests.kernels.ctrl_c import seconds_until_interrupted
from tests.strategies import point_sets

pytestmark = pytest.mark.slow

needs_posix = pytest.mark.skipif(os.name != "posix", reason="it needs fork and signals")

#: The most rows for each number of columns, past every size at which a search changes.
SIZES = {2: 20_000, 3: 20_000, 4: 3000, 5: 1200, 6: 550, 7: 120, 9: 45, 13: 20}


@pytest.fixture(autouse=True)
def reset_threads():
    before = pt.get_num_threads()
    yield
    pt.set_num_threads(before)


def front(n, m):
    return SHAPES["sphere"](np.random.default_rng(0), n, m)


def run_all(points):
    """Every kernel's result, end to end."""
    kernels = (pt.hypervolume, pt.hypervolume_contributions, pt.hypervolume_history)
    others = [pt.hypervolume_estimate(points, 1.1, seed=0), pt.select_subset(points, 10, 1.1)]
    return np.hstack([kernel(points, 1.1) for kernel in kernels] + others)


@pytest.mark.parametrize("m", SIZES)
@settings(max_examples=20)
@given(data=st.data())
def test_kernels_match_moocore(m, data):
    sizes = st.sampled_from([SIZES[m] // part for part in (1, 3, 6, 12)])
    points = data.draw(point_sets(sizes, st.just(m), infinities=False))
    reference = 1.1 * points.max(axis=0) + 0.1
    total = moocore.hypervolume(points, reference)
    assert pt.hypervolume(points, reference) == pytest.approx(total, 1e-11)

    history, contributions = (
        pt.hypervolume_history(points, reference),
        pt.hypervolume_contributions(points, reference),
    )
    for row in (contributions.argmax(), data.draw(st.integers(0, len(points) - 1))):
        assert history[row] == pytest.approx(pt.hypervolume(points[: row + 1], reference), 1e-11)
        rest = pt.hypervolume(np.delete(points, row, axis=0), reference)
        assert contributions[row] == pytest.approx(total - rest, abs=1e-11 * total)


@pytest.mark.parametrize("m", [2, 3, 4, 5])
@settings(max_examples=15)
@given(data=st.data())
def test_unit_columns_change_the_algorithm_but_not_the_result(m, data):
    points = data.draw(point_sets(st.sampled_from([70, 300, 700]), st.just(m)))
    reference = np.where(np.isfinite(points), points, 0).max(axis=0) + 1
    for extra in (1, 7 - m):
        wide = np.pad(points, [(0, 0), (extra, 0)]), np.pad(reference, (extra, 0), constant_values=1)
        for kernel in (pt.hypervolume, pt.hypervolume_contributions, pt.hypervolume_history):
            assert_allclose(kernel(*wide), kernel(points, reference), rtol=1e-7)


@pytest.mark.parametrize(("n", "m"), [(2000, 2), (2000, 3), (400, 4), (150, 6), (60, 8)])
def test_subsets_are_greedy_to_the_end(n, m):
    points = front(n, m)
    chosen = pt.select_subset(points, n, 1.1)
    assert sorted(chosen) == list(range(n))
    for step in (1, n // 10, n // 2):
        lower, upper = undominated_boxes(points[chosen[:step]], 1.1)
        gains = [(upper - np.maximum(lower, point)).clip(0).prod(axis=1).sum() for point in points]
        assert chosen[step] == np.argmax(gains)


@pytest.mark.parametrize(
    ("shape", "n", "m"),
    [("sphere", 10**6, 2), ("sphere", 140_000, 3), ("uniform", 10**6, 4), ("equal", 10**6, 8)],
)
def test_long_histories(shape, n, m):
    points = SHAPES[shape](np.random.default_rng(0), n, m)
    history = pt.hypervolume_history(points, 1.1)
    assert (np.diff(history) >= 0).all()
    for length in (1, 1000, n):
        assert history[length - 1] == pytest.approx(pt.hypervolume(points[:length], 1.1), 1e-11)


@pytest.mark.parametrize("m", [2, 3, 4])
@pytest.mark.parametrize("shape", ["uniform", "chain", "sorted", "sphere"])
def test_contributions_of_sets_that_are_culled_in_blocks(shape, m):
    points = SHAPES[shape](np.random.default_rng(0), 70_000, m)
    contributions, total = pt.hypervolume_contributions(points, 1.1), pt.hypervolume(points, 1.1)
    assert_array_equal(contributions > 0, pt.is_nondominated(points))
    for row in np.argsort(contributions)[-2:]:
        rest = pt.hypervolume(np.delete(points, row, axis=0), 1.1)
        assert contributions[row] == pytest.approx(total - rest, abs=1e-12)


@pytest.mark.parametrize(("n", "m"), [(9000, 4), (400, 6), (70, 9)])
def test_any_number_of_threads_gives_the_same_bits(n, m):
    results = []
    for threads in (1, 2, 5):
        pt.set_num_threads(threads)
        results.append(run_all(front(n, m)).tobytes())
    assert len(set(results)) == 1


@pytest.mark.parametrize("instructions", ["off", "avx2"])
def test_every_instruction_set_gives_the_same_bits(instructions):
    sets = [front(600, 4), front(100, 5), front(40, 9), 1 - front(40, 9)]
    script = f"import pickle, sys, numpy as np, paretune as pt\n{inspect.getsource(run_all)}"
    script += "pickle.dump(list(map(run_all, pickle.load(sys.stdin.buffer))), sys.stdout.buffer)"
    environment = {**os.environ, "PARETUNE_SIMD": instructions}
    output = subprocess.check_output(
        [sys.executable, "-c", script], input=pickle.dumps(sets), env=environment
    )
    for points, results in zip(sets, pickle.loads(output), strict=True):
        assert_array_equal(results, run_all(points))


@needs_posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_use_threads_too():
    pt.set_num_threads(3)
    points = front(1000, 5)
    results = run_all(points)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(run_all, [points]).get(60), results)


#: Left alone, each takes many seconds.
LONG_CALLS = {
    "sweep": lambda: pt.hypervolume(front(100_000, 6), 1.1),
    "pivots": lambda: pt.hypervolume(front(300, 12), 1.1),
    "contributions": lambda: pt.hypervolume_contributions(front(200, 12), 1.1),
    "history": lambda: pt.hypervolume_history(front(40_000, 6), 1.1),
    "estimate": lambda: pt.hypervolume_estimate(front(1000, 10), 1.1, samples=1e9),
    "subset": lambda: pt.select_subset(front(5000, 8), 2000, 1.1),
}


@needs_posix
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("call", LONG_CALLS.values(), ids=LONG_CALLS)
def test_ctrl_c_ends_a_long_call(call, threads):
    pt.set_num_threads(threads)
    assert seconds_until_interrupted(call, 0.2) < 0.2 + 0.5


HOPELESS = """
import resource, numpy as np, paretune as pt, pytest
from paretune.errors import TooLargeError
from paretune.kernels.hypervolume import undominated_boxes

pt.set_num_threads(2)
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, [in_use + 2**29] * 2)
for n, m in [(3000, 15), (70_000, 12), (200, 100)]:
    points = np.abs(np.random.default_rng(0).standard_normal((n, m)))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    subset = lambda points, reference: pt.select_subset(points, 1000, reference)
    for kernel in (pt.hypervolume, pt.hypervolume_contributions, pt.hypervolume_history, subset):
        with pytest.raises(TooLargeError, match="hypervolume_estimate"):
            kernel(points, 1.1)
    with pytest.raises(TooLargeError):
        undominated_boxes(points, 1.1)
    assert pt.hypervolume_estimate(points, 1.1, samples=1).value > 0
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it caps memory as Linux does")
def test_hopeless_calls_are_refused_under_a_memory_cap():
    subprocess.run([sys.executable, "-c", HOPELESS], check=True, timeout=300)


def test_an_endless_estimate_is_refused():
    with pytest.raises(TooLargeError, match="fewer samples"):
        pt.hypervolume_estimate(front(100_000, 10), 1.1, samples=2**31)
