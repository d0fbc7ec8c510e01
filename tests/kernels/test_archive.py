import copy
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import paretune as pt
from benches.shapes import SHAPES
from tests.kernels.ctrl_c import seconds_until_interrupted
from tests.reference import archive as reference
from tests.strategies import layouts, point_sets


def batches(points, sizes):
    return np.split(points, np.cumsum(np.resize(sizes, len(points))).clip(max=len(points))[: len(points)])


def first_of_front(points):
    firsts = np.unique(points + 0.0, axis=0, return_index=True)[1]
    return np.sort(firsts[pt.is_nondominated(points[firsts])])


def improving_front(random, n, m, gain):
    return SHAPES["sphere"](random, n, m) * np.linspace(1 + gain, 1, n)[:, None]


@settings(max_examples=60)
@given(point_sets(st.integers(1, 80), st.integers(1, 5)), st.lists(st.integers(1, 30), min_size=1), layouts)
def test_additions_match_the_reference(points, sizes, layout):
    flips = np.resize([1, -1], points.shape[1])
    archive, plain = pt.Archive(maximize=flips < 0), reference.Archive()
    for batch in batches(points, sizes):
        payload = plain.offered + np.arange(len(batch))
        assert archive.add(layout(batch * flips), payload).tolist() == plain.add(batch.tolist())
    assert archive.indices.tolist() == archive.payload.tolist() == list(plain.members)
    assert (archive.points * flips).tolist() == list(plain.members.values())
    assert len(archive) == len(plain.members)


@pytest.mark.slow
@pytest.mark.parametrize("gain", [0, 0.003, 0.3])
@pytest.mark.parametrize("m", [2, 3, 6])
def test_small_batches_into_a_large_front_match_the_filter(m, gain):
    random = np.random.default_rng(m)
    points = improving_front(random, 6000, m, gain).round(4)
    points[random.integers(6000, size=500)] = points[random.integers(6000, size=500)]
    points[random.integers(6000, size=5), 0] = np.inf
    archive, end = pt.Archive(), 0
    while end < len(points):
        start, end = end, end + random.choice([1, 3, 10, 40, 400], p=[0.4, 0.3, 0.2, 0.09, 0.01])
        is_member = archive.add(points[start:end], points[start:end] * 2)
        assert_array_equal(start + is_member.nonzero()[0], archive.indices[archive.indices >= start])
    assert_array_equal(archive.indices, first_of_front(points))
    assert_array_equal(archive.points, points[archive.indices])
    assert_array_equal(archive.payload, archive.points * 2)


@settings(max_examples=25)
@given(st.integers(2, 4), st.integers(1, 7), st.sampled_from([None, 1.2, 0.8]), st.integers(0, 99))
def test_a_capacity_matches_the_reference(m, capacity, corner, seed):
    points = improving_front(np.random.default_rng(seed), 14, m, 0.2)
    archive = pt.Archive(capacity, reference=corner)
    plain = reference.Archive(capacity, corner and [corner] * m)
    for batch in np.split(points, [1, 2, 6, 7, 11]):
        assert archive.add(batch).tolist() == plain.add(batch.tolist())
        assert archive.indices.tolist() == list(plain.members)


@pytest.mark.parametrize(("n", "m"), [(513, 2), (300, 3), (150, 4)])
def test_thinning_a_large_front_drops_the_least_contributor_each_time(n, m):
    points = SHAPES["sphere"](np.random.default_rng(0), n, m)
    archive, rows = pt.Archive(n // 3, reference=-1.1, maximize=True), np.arange(n)
    archive.add(-points)
    while len(rows) > n // 3:
        rows = np.delete(rows, pt.hypervolume_contributions(points[rows], 1.1).argmin())
    assert_array_equal(archive.indices, rows)


@settings(max_examples=60)
@given(point_sets(st.integers(1, 200), st.integers(1, 4)), st.integers(4, 20), st.sampled_from([None, 2.0]))
def test_any_values_are_thinned_to_the_capacity(points, capacity, corner):
    archive = pt.Archive(capacity, reference=corner)
    archive.add(points)
    assert len(archive) == min(capacity, len(first_of_front(points)))
    assert set(archive.indices) <= set(first_of_front(points))
    if corner is None:
        assert_array_equal(archive.points.min(axis=0), points.min(axis=0))


def test_single_additions_never_lose_hypervolume():
    archive, volumes = pt.Archive(20, reference=1.5), []
    for point in improving_front(np.random.default_rng(0), 400, 3, 0.1):
        archive.add([point])
        volumes.append(pt.hypervolume(archive, 1.5))
    assert np.diff(volumes).min() >= -1e-14


def test_an_empty_archive_is_an_empty_set():
    archive = pt.Archive()
    assert archive.add([]).shape == archive.add(np.empty((0, 3)), np.empty((0, 9))).shape == (0,)
    assert (len(archive), len(archive.points), len(archive.indices), archive.payload) == (0, 0, 0, None)
    assert pt.hypervolume(archive, [1, 1]) == 0


def test_it_shares_no_memory_with_its_caller():
    points, payload, archive = np.eye(2), np.array([[5.0], [6.0]]), pt.Archive()
    archive.add(points, payload)
    for array in (points, payload, archive.points, archive.payload, archive.indices):
        array[:] = 9
    assert (archive.points.tolist(), archive.payload.tolist()) == ([[1, 0], [0, 1]], [[5], [6]])


def test_a_later_payload_may_need_a_wider_dtype():
    for first, second in [([1], [0.5]), (["a"], ["longer"]), ([{"any": "object"}], [3])]:
        archive = pt.Archive()
        archive.add([[0, 1]], first)
        archive.add([[1, 0]], second)
        assert archive.payload.tolist() == first + second


@pytest.mark.slow
def test_payloads_of_dropped_points_are_freed():
    archive = pt.Archive()
    tracemalloc.start()
    for loss in range(2000, 0, -1):
        archive.add([[loss, loss]], np.full((1, 100), loss))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300_000
    assert archive.payload.tolist() == [[1] * 100]


@pytest.mark.parametrize(
    "clone", [lambda archive: pickle.loads(pickle.dumps(archive)), copy.deepcopy, copy.copy]
)
def test_a_copy_goes_on_alike(clone):
    points = improving_front(np.random.default_rng(0), 300, 3, 0.1)
    archive = clone(pt.Archive(50, reference=[2, -1, 2], maximize=[False, True, False]))
    archive.add(points[:200], np.arange(200).astype(str))
    twin = clone(archive)
    for each in (archive, twin):
        each.add(points[200:], np.arange(200, 300).astype(str))
    assert_array_equal(twin.points, archive.points)
    assert_array_equal(twin.payload, archive.indices.astype(str))


@pytest.mark.parametrize(
    ("points", "payload", "message"),
    [
        ([[0, 0], [0, np.nan]], [1, 2], "NaN in row 1"),
        ([[0, 0, 0]], [1], "points has 3 columns, but the archive has 2"),
        ([0, 0], [1], r"write \[point\]"),
        ([[0, 0]], None, "with every addition"),
        ([[0, 0]], [1, 2], r"shape \(1,\), with one entry per point"),
        ([[0, 0]], [[1, 2]], r"shape \(1,\)"),
        ([[0, 0]], ["text"], "dtype"),
    ],
)
def test_a_refused_addition_changes_nothing(points, payload, message):
    archive = pt.Archive()
    with pytest.raises(ValueError, match="NaN"):
        archive.add([[np.nan] * 5])
    archive.add([[1, 2], [2, 1]], [7, 8])
    with pytest.raises(ValueError, match=message):
        archive.add(points, payload)
    archive.add([[0, 3]], [9])
    assert (archive.indices.tolist(), archive.payload.tolist()) == ([0, 1, 2], [7, 8, 9])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"capacity": 0}, "capacity must be at least 1"),
        ({"reference": 1}, "give a capacity"),
        ({"capacity": 3, "reference": [1, np.inf]}, "reference must be one finite"),
        ({"capacity": 3, "reference": [1, 1, 1]}, "reference has 3 values"),
        ({"maximize": [True] * 3}, "maximize"),
    ],
)
def test_bad_arguments_are_refused_by_name(arguments, message):
    with pytest.raises(ValueError, match=message):
        pt.Archive(**arguments).add([[0, 0]])


@pytest.mark.slow
def test_ctrl_c_leaves_the_archive_as_it_was():
    points = SHAPES["sphere"](np.random.default_rng(0), 4000, 8)
    archive = pt.Archive(10)
    archive.add(points[:5], np.arange(5))
    assert seconds_until_interrupted(lambda: archive.add(points, np.arange(4000)), 0.2) < 2
    assert archive.payload.tolist() == archive.indices.tolist() == list(range(5))
