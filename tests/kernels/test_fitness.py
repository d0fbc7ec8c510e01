import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import paretune as pt
from paretune.kernels.fitness import fitness_order, fitness_places, leads_over
from tests.reference import fitness as reference
from tests.reference.pareto import crowding_distance, pareto_rank

INF = math.inf


@st.composite
def generations(draw):
    width, count = draw(st.integers(1, 5)), draw(st.integers(1, 40))
    row = st.lists(
        st.sampled_from([-INF, -0.0, 0.0, 1.0, 2.0, 3.0, 5.0, 8.0, INF]), min_size=width, max_size=width
    )
    miss = st.sampled_from([0, 0, 0, 0, -1, 1, 2, INF])
    return tuple(draw(st.lists(each, min_size=count, max_size=count)) for each in (row, miss))


def tiers(rows, misses):
    ranks = iter(pareto_rank([row for row, miss in zip(rows, misses, strict=True) if miss <= 0]))
    return [(0, next(ranks)) if miss <= 0 else (miss, 0) for miss in misses]


def sphere_front(count, width, seed=0):
    points = np.abs(np.random.default_rng(seed).normal(size=(count, width)))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def assert_thinned(front, places):
    """Each point that goes must be worth least among those that are left."""
    points = reference.unit_scaled(front)
    left = [points[row] for row in np.argsort(places)]
    while len(left) > 2:
        worths = [reference.worth(point, left[:i] + left[i + 1 :]) for i, point in enumerate(left)]
        assert worths[-1] <= min(worths) * (1 + 1e-3) + 1e-6
        left.pop()


@pytest.mark.slow
@given(generations())
def test_places_go_by_violation_then_front_then_thinning(generation):
    rows, misses = generation
    places, tier_of = fitness_places(np.asfortranarray(rows), misses).tolist(), tiers(rows, misses)
    assert places == [sum(other < place for other in places) for place in places]
    for tier in set(tier_of):
        members = [row for row in range(len(rows)) if tier_of[row] == tier]
        assert min(places[row] for row in members) == sum(other < tier for other in tier_of)
        by_point = {() if tier[0] else tuple(rows[row]): places[row] for row in members}
        assert {places[row] for row in members} == set(by_point.values())
        if len(by_point) > 2:
            assert_thinned(list(by_point), list(by_point.values()))


@pytest.mark.slow
@pytest.mark.parametrize("width", [2, 3, 10])
def test_a_whole_front_is_thinned_greedily(width):
    front = sphere_front(50, width)
    assert_thinned(front.tolist(), fitness_places(front))


@pytest.mark.slow
@given(generations(), st.booleans())
def test_the_order_puts_repeats_last_in_their_front(generation, crowding):
    rows, misses = generation
    order, tier_of = fitness_order(rows, misses, crowding=crowding).tolist(), tiers(rows, misses)
    assert sorted(order) == list(range(len(rows)))
    for count in (1, len(rows) // 2, len(rows) - 1):
        assert fitness_order(rows, misses, crowding=crowding, count=count).tolist() == order[:count]
    seen, keys = [], []
    for row in order:
        keys.append((tier_of[row], misses[row] <= 0 and rows[row] in seen))
        seen.append(rows[row])
    assert keys == sorted(keys)


def test_crowding_orders_a_front_by_its_distances():
    front = sphere_front(30, 3)
    distances = np.array(crowding_distance(front.tolist()))[fitness_order(front, crowding=True)]
    assert (distances[:-1] >= distances[1:]).all()


def test_fronts_come_first_then_violations_then_failures():
    objectives = [[0, 0], [np.nan, np.nan], [5, 5], [1, 3], [3, 1], [2, 2], [0, 0]]
    assert fitness_places(objectives, [2, INF, 0, 0, 0, 0, 1]).tolist() == [5, 6, 3, 0, 0, 2, 4]
    assert fitness_places(np.empty((0, 2))).tolist() == []


@pytest.mark.parametrize("width", [2, 3])
def test_the_fittest_of_a_large_front_cover_it_better_than_a_random_part(width):
    front = sphere_front(5000, width)
    whole, fittest, random = (
        pt.hypervolume(points, [1.1] * width)
        for points in (front, front[fitness_order(front)[:300]], front[:300])
    )
    assert whole - fittest < 0.85 * (whole - random)


def test_leads_match_the_reference():
    points = np.random.default_rng(0).random((60, 4)) * [1, 10, 1e300, 1e-300]
    points[[3, 50], [0, 1]] = INF, -INF
    scaled = reference.unit_scaled(points.tolist())
    expected = [reference.lead(point, scaled[:40]) for point in scaled[40:]]
    assert_allclose(leads_over(points[:40], points[40:]), expected, rtol=1e-3, atol=1e-6)
    assert leads_over(points[:0], points[:2]).tolist() == [0, 0]
