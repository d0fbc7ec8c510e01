import copy
import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import paretune as pt
from paretune.errors import TooLargeError
from paretune.kernels.fitness import fitness_places
from tests.reference import cma as reference

INF = math.inf
both_shapes = pytest.mark.parametrize("diagonal", [False, True])


def sphere(x):
    return (x**2).sum(axis=1)


def ellipsoid(x):
    return x**2 @ np.logspace(0, 6, x.shape[1])


def rosenbrock(x):
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)


def run(search, function, generations):
    for _ in range(generations):
        x = search.ask()
        search.tell(x, function(x))
    return search


def assert_same_state(a, b):
    for name, values in a.state().items():
        assert_array_equal(values, b.state()[name], err_msg=name)


def assert_follows(search, plain):
    scale = np.abs(plain.covariance).max()
    assert_allclose(search.mean, plain.mean, atol=1e-9)
    assert_allclose(search.covariance, plain.covariance, atol=1e-8 * scale)


@pytest.mark.slow
@both_shapes
@settings(max_examples=60)
@given(st.integers(1, 12), st.integers(2, 24), st.integers(1, 3), st.booleans(), st.integers(0, 99))
def test_updates_match_the_reference(diagonal, d, population, width, has_ties, seed):
    random = np.random.default_rng(seed)
    start = random.normal(size=d)
    search = pt.CMA(start, 0.7, population=population, seed=seed, diagonal=diagonal)
    plain = (reference.DiagonalCMA if diagonal else reference.CMA)(start, 0.7)
    for _ in range(5):
        x = search.ask(population + random.integers(3))
        drawn = random.random(len(x)) < 0.8
        x[~drawn] += random.normal(size=x[~drawn].shape) * 10.0 ** random.integers(-1, 3)
        order = random.permutation(len(x))
        x, drawn = x[order], drawn[order]
        values = random.integers(3, size=(len(x), width)) if has_ties else random.random((len(x), width))
        search.tell(np.asfortranarray(x), values)
        plain.tell(x.tolist(), fitness_places(values).tolist(), drawn)
        assert_follows(search, plain)


@pytest.mark.parametrize(("d", "population"), [(3, 2500), (70, 40), (270, 6)])
@pytest.mark.slow
def test_blocked_products_match_the_reference(d, population):
    search, plain = pt.CMA(np.ones(d), 0.5, population=population, seed=1), reference.CMA([1] * d, 0.5)
    for _ in range(3):
        x = search.ask()
        search.tell(x, sphere(x))
        plain.tell(x.tolist(), fitness_places(sphere(x)[:, None]).tolist(), [True] * population)
    assert_follows(search, plain)


@pytest.mark.parametrize(("d", "population"), [(3, 2500), (2100, 6)])
@pytest.mark.slow
def test_diagonal_panels_match_the_reference(d, population):
    search = pt.CMA(np.ones(d), 0.5, population=population, seed=1, diagonal=True)
    plain = reference.DiagonalCMA([1] * d, 0.5)
    for _ in range(3):
        x = search.ask()
        search.tell(x, ellipsoid(x))
        plain.tell(x.tolist(), fitness_places(ellipsoid(x)[:, None]).tolist(), [True] * population)
    assert_allclose(search.mean, plain.mean, atol=1e-9)
    assert_allclose(search.spread, plain.spread, rtol=1e-9)


@pytest.mark.parametrize("d", [1, 7, 3001])
def test_draws_are_independent_and_normal(d):
    spread = np.linspace(1, 3, d)
    z = (pt.CMA(np.ones(d), spread, seed=d, diagonal=True).ask(400_000 // d) - 1) / spread
    flat = z.ravel()
    assert stats.kstest(flat, "norm").pvalue > 1e-4
    assert abs((flat**4).mean() - 3) < 0.08
    assert 8 <= (abs(flat) > 4).sum() <= 50
    for lag in (1, 2, d, 128 * d):
        for values in (flat, flat**2):
            assert abs(np.corrcoef(values[lag:], values[:-lag])[0, 1]) < 4.5 / math.sqrt(len(flat) - lag)


@pytest.mark.parametrize(("function", "budget"), [(sphere, 12_000), (ellipsoid, 24_000)])
def test_the_diagonal_learns_a_hundred_scales_quickly(function, budget):
    search = pt.CMA(np.full(100, 0.5), 0.5, seed=0, diagonal=True)
    assert function(run(search, function, budget // search.population).mean[None])[0] < 1e-8


def test_the_diagonal_takes_a_hundred_thousand_coordinates():
    search = pt.CMA(np.ones(100_000), 1e-3, bounds=(0, 2), population=10, seed=0, diagonal=True)
    assert sphere(run(search, sphere, 4).mean[None])[0] < 100_000
    assert search.diagonal
    assert search.stop_reason is None
    with pytest.raises(TooLargeError, match="spread"):
        _ = search.covariance


@pytest.mark.slow
def test_draws_have_the_stated_mean_and_covariance():
    search = run(pt.CMA(np.ones(70), 0.5, population=3000, seed=0), lambda x: x.sum(axis=1) ** 2, 12)
    white = np.linalg.solve(np.linalg.cholesky(search.covariance), (search.ask(40_000) - search.mean).T)
    assert np.linalg.cond(search.covariance) > 10
    assert_allclose(white.mean(axis=1), 0, atol=0.03)
    assert_allclose(np.cov(white), np.eye(70), atol=0.04)


@pytest.mark.parametrize(("function", "budget"), [(sphere, 1600), (ellipsoid, 4700), (rosenbrock, 6200)])
def test_standard_functions_take_the_usual_evaluations(function, budget):
    searches = [run(pt.CMA(np.full(10, 0.5), 0.5, seed=seed), function, budget // 10) for seed in range(5)]
    assert np.median([function(search.mean[None])[0] for search in searches]) < 1e-8


def test_two_objectives_lead_to_the_pareto_set():
    search = pt.CMA(np.full(6, 3.0), 0.5, population=30, seed=0)
    x = run(search, lambda x: np.column_stack([sphere(x), sphere(x - np.eye(6)[0])]), 80).ask(200)
    assert np.abs(x[:, 1:]).mean() < 0.1
    assert 0.2 < x[:, 0].mean() < 0.8
    assert x[:, 0].std() > 0.15


def test_violations_keep_the_search_within_a_limit():
    search = pt.CMA([-2, 2], 0.5, seed=0)
    for _ in range(250):
        x = search.ask()
        search.tell(x, sphere(x), violations=1 - x[:, 0])
    assert_allclose(search.mean, [1, 0], atol=1e-2)


def test_maximizing_mirrors_minimizing():
    def both(x):
        return np.column_stack([sphere(x), x[:, 0]])

    low = run(pt.CMA([1, 2], 1, seed=3), both, 5)
    high = run(pt.CMA([1, 2], 1, seed=3, maximize=[False, True]), lambda x: both(x) * [1, -1], 5)
    assert_array_equal(low.ask(), high.ask())


def test_one_dimension_in_a_narrow_box_converges():
    search = run(pt.CMA([2.1], 1, bounds=(2, 2.2), seed=0), lambda x: sphere(x - 2.15), 100)
    assert_allclose(search.mean, [2.15], atol=1e-7)


@pytest.mark.parametrize("upper", [[1, 5, 1, 7], [1, 5, 0, 7], [0, 5, 0, 7]])
def test_equal_bounds_hold_a_coordinate_fixed(upper):
    lower = [0, 5, 0, 7]
    search = run(pt.CMA(lower, 0.3, bounds=(lower, upper), seed=0), lambda x: sphere(x - 0.4), 80)
    assert_array_equal(search.ask()[:, [1, 3]], [[5, 7]] * search.population)
    assert_allclose(search.mean, np.clip(0.4, lower, upper), atol=1e-4)


@both_shapes
@pytest.mark.parametrize("bounds", [(0, 1), (0, None), (None, 1), ([0, -INF] * 3, [1, None] * 3)])
def test_an_optimum_on_the_bounds_is_reached_from_inside(bounds, diagonal):
    target = np.array([-1, 2, 0.5, 0.01, 3, -0.2])
    search = pt.CMA(np.full(6, 0.5), 2, bounds=bounds, seed=0, diagonal=diagonal)
    lower, upper = np.nan_to_num(np.array(bounds[0], float), nan=-INF), np.array(bounds[1], float)
    upper = np.nan_to_num(upper, nan=INF)
    while not search.stop_reason:
        x = search.ask()
        assert ((x >= lower) & (x <= upper)).all()
        search.tell(x, sphere(x - target))
    assert_allclose(search.mean, np.clip(target, lower, upper), atol=1e-6)


@pytest.mark.parametrize("d", [2, 3])
def test_bounds_may_be_two_sides_or_one_row_per_coordinate(d):
    sides = np.array([[0, 10, -3], [1, 20, 3]])[:, :d]
    for bounds in (sides, list(zip(*sides, strict=True))):
        x = pt.CMA(sides.mean(axis=0), 100, bounds=bounds, seed=0).ask(2000)
        assert_allclose([x.min(axis=0), x.max(axis=0)], sides, atol=0.01)


@both_shapes
@pytest.mark.parametrize("bounds", [(0, 1), None])
def test_far_points_are_clipped(bounds, diagonal):
    search = pt.CMA([0.1] * 4, 1e-9, bounds=bounds, seed=0, diagonal=diagonal)
    far = np.random.default_rng(0).uniform(0.8, 1, (8, 4)) * (1 if bounds else 1e300)
    search.tell(far, far[:, 0])
    assert search.sigma < 1e-8
    assert_allclose(search.mean, 0.1, atol=1e-8)
    for _ in range(200 if bounds else 0):
        search.tell(far, far[:, 0])
        assert search.sigma <= 1 / 3 + 1e-12
    assert np.isfinite(search.ask()).all()


def test_a_plateau_widens_the_search_and_then_stops_it():
    search = run(pt.CMA([0.1], 1e-3, seed=0), lambda x: np.ones(len(x)), 8)
    assert search.sigma > 0.01
    assert search.stop_reason == "flat"


@both_shapes
def test_the_floor_holds_one_coordinate_open(diagonal):
    search = run(
        pt.CMA([1, 1, 1], [1, 1e-9, 1], min_sigma=[0, 0.1, 0], seed=0, diagonal=diagonal),
        lambda x: sphere(x.round(1)),
        60,
    )
    assert search.spread[1] >= 0.1 - 1e-12
    assert search.ask(5000)[:, 1].std() > 0.09


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "reason", "diagonal"),
    [
        (sphere, "converged", False),
        (sphere, "converged", True),
        (lambda x: x[:, 0], "diverged", False),
        (lambda x: x[:, 0], "diverged", True),
        (lambda x: np.abs(x[:, 0] - x[:, 1]), "ill-conditioned", False),
        (lambda x: np.sin(1e9 * x).sum(axis=1) // 1, "stalled", False),
    ],
)
def test_going_on_past_the_stop_reason_is_safe(function, reason, diagonal):
    search = pt.CMA([1, 2, 3], 1, seed=0, diagonal=diagonal)
    while not search.stop_reason:
        run(search, function, 1)
    assert search.stop_reason == reason
    assert np.isfinite(run(search, function, 6000).ask()).all()


def test_order_and_portions_change_nothing():
    whole, reverse, single = (pt.CMA([1, 2, 3], 1, bounds=(0, 3), population=6, seed=0) for _ in range(3))
    for _ in range(4):
        x = whole.ask()
        whole.tell(x, sphere(x))
        reverse.tell(reverse.ask()[::-1], sphere(x)[::-1])
        for point in single.ask():
            single.tell([point], sphere(point[None]))
    assert_same_state(whole, reverse)
    assert_same_state(whole, single)


def test_every_result_of_many_asks_is_used():
    search = pt.CMA([0, 0], 1, population=6, seed=0)
    x = np.concatenate([search.ask(1) for _ in range(16)])
    assert len(np.unique(x, axis=0)) == 16
    plain = reference.CMA([0, 0], 1)
    search.tell(x[::-1], sphere(x[::-1]))
    plain.tell(x.tolist(), fitness_places(sphere(x)[:, None]).tolist(), [True] * 16)
    assert_follows(search, plain)


@both_shapes
@pytest.mark.parametrize(
    "clone", [lambda s: pickle.loads(pickle.dumps(s)), copy.deepcopy, lambda s: pt.CMA.from_state(s.state())]
)
def test_a_copy_made_mid_generation_goes_on_alike(clone, diagonal):
    bounds = ([0, 0, 1, -INF], [1, 2, 1, 5])
    search = run(
        pt.CMA([1, 1, 1, 1], 0.5, bounds=bounds, min_sigma=1e-3, maximize=True, diagonal=diagonal), sphere, 7
    )
    x = search.ask()
    search.tell(x[:3], sphere(x[:3]))
    twin = clone(search)
    for each in (search, twin):
        each.tell(x[3:], sphere(x[3:]))
        run(each, sphere, 7)
    assert_same_state(search, twin)


def test_a_state_saved_by_version_0_2_goes_on_as_it_did():
    saved = json.loads(Path(__file__).with_name("cma_state_0_2.json").read_text())
    search, x = pt.CMA.from_state(saved["state"]), np.array(saved["asked"])
    search.tell(x, sphere(x))
    assert not search.diagonal
    assert_allclose(search.mean, saved["mean"], rtol=1e-12)
    assert_allclose(search.covariance, saved["covariance"], rtol=1e-10)


def test_a_damaged_state_is_refused():
    state = pt.CMA([0, 0], 1).state()
    with pytest.raises(ValueError, match="factor"):
        pt.CMA.from_state({**state, "factor": np.ones(3)})


@pytest.mark.parametrize(
    ("d", "population", "diagonal"), [(60, 5000, False), (600, 300, False), (9000, 150, True)]
)
def test_threads_change_nothing(d, population, diagonal):
    before, searches = pt.get_num_threads(), []
    try:
        for threads in (1, 3):
            pt.set_num_threads(threads)
            searches.append(
                run(pt.CMA(np.ones(d), 1, population=population, seed=0, diagonal=diagonal), sphere, 2)
            )
    finally:
        pt.set_num_threads(before)
    assert_same_state(*searches)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"mean": []}, "mean"),
        ({"mean": [[0, 0]]}, "mean"),
        ({"mean": [0, np.nan]}, r"mean.*coordinate 1"),
        ({"sigma": 0}, "sigma must be above 0"),
        ({"sigma": [1, 1, 1]}, "sigma"),
        ({"min_sigma": -1}, "min_sigma"),
        ({"population": 1}, "population"),
        ({"bounds": (1, -1)}, "lower <= upper"),
        ({"bounds": (1, 2)}, "mean must lie within"),
        ({"bounds": 3}, "bounds"),
        ({"bounds": (np.nan, 1)}, "bounds"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_arguments_are_refused_by_name(arguments, message):
    with pytest.raises(ValueError, match=message):
        pt.CMA(**{"mean": [0, 0], "sigma": 1, **arguments})


@pytest.mark.parametrize("count", [3, 6])
def test_bad_results_are_refused_and_change_nothing(count):
    search = pt.CMA([0, 0], 1, population=6, seed=0)
    x, values = search.ask()[:count], np.arange(count, dtype=float)
    before, spoiler = copy.deepcopy(search), np.where(values == 1, np.nan, 0)
    for arguments, message in [
        ((x, values + spoiler), "objectives has NaN in row 1"),
        ((x + spoiler[:, None], values), "x has NaN or an infinity in row 1"),
        ((x, values, spoiler), "NaN in row 1"),
        ((x[:, :1], values), "x must have"),
        ((x, values[1:]), "objectives must have"),
        ((x, values, [0]), "violations must have"),
        ((x, np.empty((count, 0))), "objectives has no columns"),
    ]:
        with pytest.raises(ValueError, match=message):
            search.tell(*arguments)
    assert_same_state(search, before)


def test_sizes_past_the_limits_are_refused_at_once():
    with pytest.raises(TooLargeError, match="4096; pass diagonal=True"):
        pt.CMA(np.zeros(100_000), 1)
    with pytest.raises(TooLargeError, match="1000000"):
        pt.CMA(np.zeros(1_000_001), 1, diagonal=True)
    with pytest.raises(TooLargeError, match="population"):
        pt.CMA([0, 0], 1, population=10**12)
    with pytest.raises(TooLargeError, match="at most"):
        pt.CMA([0, 0], 1).ask(10**12)
