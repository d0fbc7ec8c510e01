import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import Bounds

import paretune as pt
from paretune.errors import TooLargeError

CUBE = [(-2, 3)] * 4


def sphere(x):
    return ((x - 1) ** 2).sum(axis=1)


def two_spheres(x):
    return np.column_stack([sphere(x), (x**2).sum(axis=1)])


def dtlz2(x):
    a, b = x[:, 0] * np.pi / 2, x[:, 1] * np.pi / 2
    radius = 1 + ((x[:, 2:] - 0.3) ** 2).sum(axis=1)
    return radius[:, None] * np.column_stack([np.cos(a) * np.cos(b), np.cos(a) * np.sin(b), np.sin(a)])


both = pytest.mark.parametrize("f", [sphere, two_spheres])


def recorded(f, bounds=CUBE, **options):
    """Return the result, and every row that was evaluated."""
    seen = []
    result = pt.minimize(lambda x: seen.append(x.copy()) or f(x), bounds, **{"seed": 0, **options})
    return result, np.concatenate(seen)


def test_one_objective_gives_the_best_point_and_its_value():
    result, x = recorded(sphere, evaluations=1500)
    assert_allclose(result.x, np.ones(4), atol=1e-4)
    assert_array_equal(result.x, x[sphere(x).argmin()])
    assert type(result.f) is float
    assert (result.f, result.success, result.evaluations) == (sphere(x).min(), True, 1500)
    assert pickle.loads(pickle.dumps(result)).f == result.f


def test_several_objectives_give_the_front_of_all_that_was_evaluated():
    result, x = recorded(two_spheres, evaluations=30_000)
    losses = two_spheres(x)
    assert_array_equal(result.f, np.unique(losses[pt.is_nondominated(losses)], axis=0))
    assert_array_equal(two_spheres(result.x), result.f)
    assert pt.igd_plus(result.f, two_spheres(np.linspace(0, np.ones(4), 100))) < 0.01


@pytest.mark.parametrize("f", [two_spheres, dtlz2])
def test_a_front_is_thinned_to_its_size_and_keeps_its_ends(f):
    result, x = recorded(f, [(0, 1)] * 4, evaluations=25_000, front_size=30)
    assert len(result.x) == 30
    assert_array_equal(f(result.x), result.f)
    assert_array_equal(result.f.min(axis=0), f(x).min(axis=0))
    assert pt.is_nondominated(result.f).all()


@both
@pytest.mark.parametrize("evaluations", [1, 2, 7, 101, 1234])
def test_exactly_the_budget_is_spent_within_the_bounds(f, evaluations):
    lower, upper = np.array([[0.1, -1e-9, 5, -1e12], [0.3, 1e-9, 5, 0.7]])
    result, x = recorded(f, (lower, upper), evaluations=evaluations)
    assert len(x) == result.evaluations == evaluations
    assert ((lower <= x) & (x <= upper)).all()


@both
def test_a_seed_repeats_the_search_whatever_f_does_with_its_arrays(f):
    kept, buffer = [], np.empty((2000, *f(np.ones((1, 4))).shape[1:]))

    def careless(x):
        buffer[: len(x)] = f(x)
        kept.append(x)
        for old in kept[-3:]:
            old[:] = np.nan
        return buffer[: len(x)]

    plain = pt.minimize(f, CUBE, evaluations=1000, seed=3)
    result = pt.minimize(careless, CUBE, evaluations=1000, seed=3)
    assert_array_equal(result.x, plain.x)
    assert_array_equal(result.f, plain.f)
    # Longer searches all end at the optimum.
    assert not np.array_equal(*(pt.minimize(f, CUBE, evaluations=20, seed=seed).x for seed in (3, 4)))


@pytest.mark.slow
@both
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_losses_that_are_not_finite_never_win(f, bad):
    def failing(x):
        losses = f(x).reshape(len(x), -1)
        losses[x[:, 0] >= 0.5, 0] = bad
        return losses

    result = pt.minimize(failing, CUBE, evaluations=2000, seed=0)
    assert np.isfinite(result.f).all()
    assert (result.x[..., 0] < 0.5).all()
    assert result.x[..., 0].max() > 0.4


@both
def test_every_point_of_the_result_is_feasible(f):
    def constrained(x):
        return f(x), np.column_stack([x[:, 0] + 1, np.where(x[:, 1] < -1, np.nan, x[:, 1] - 0.5)])

    result = pt.minimize(constrained, CUBE, evaluations=5000, seed=0)
    assert (constrained(np.atleast_2d(result.x))[1] <= 0).all()
    assert np.atleast_2d(result.f)[0, 0] < 4.25 + 0.2


@pytest.mark.slow
@pytest.mark.parametrize("tolerance", [1e-4, [0.1]])
def test_an_equality_holds_within_its_tolerance(tolerance):
    result = pt.minimize(
        lambda x: (sphere(x), None, x.sum(axis=1) - 1), CUBE, evaluations=10_000, seed=0, tolerance=tolerance
    )
    assert abs(result.x.sum() - 1) <= np.max(tolerance)
    assert result.f == pytest.approx((3 - np.max(tolerance)) ** 2 / 4, abs=0.02)


@both
def test_it_says_so_when_nothing_is_feasible(f):
    result = pt.minimize(lambda x: (f(x), 1 + (x**2).sum(axis=1)), CUBE, evaluations=2000, seed=0)
    assert not result.success
    assert result.message.startswith("no point was feasible; least_infeasible misses the constraints by 1")
    assert_allclose(result.least_infeasible, 0, atol=0.3)
    if f is sphere:
        assert (result.x, result.f) == (None, None)
    else:
        assert (result.x.shape, result.f.shape) == ((0, 4), (0, 2))


@both
def test_it_says_so_when_every_point_failed(f):
    result = pt.minimize(lambda x: f(x) * np.nan, CUBE, evaluations=500, seed=0)
    assert (result.success, result.evaluations, result.least_infeasible) == (False, 500, None)
    assert "NaN" in result.message


@pytest.mark.parametrize("integers", [[0, 2], [True, False, True]])
def test_integers_take_whole_numbers_up_to_both_ends(integers):
    bounds = [(-3.5, 4.5), (0, 1), (0, 7)]
    result, x = recorded(lambda x: sphere(x - [-9, -0.7, 9]), bounds, evaluations=1500, integers=integers)
    assert set(x[:, 0]) <= set(range(-3, 5))
    assert set(x[:, 2]) <= set(range(8))
    assert_allclose(result.x, [-3, 0.3, 7], atol=1e-3)


@both
def test_a_space_smaller_than_the_budget_is_searched_to_the_end(f):
    result, x = recorded(f, [(0, 1)] * 3, evaluations=500, integers=True)
    assert len(x) == 500
    assert np.atleast_2d(result.x)[0].tolist() == [1, 1, 1]


@pytest.mark.parametrize("x0", [[0.1, 0.7, 1 / 3], [[0.1, 0.7, 1 / 3], [1, 1, 1]]])
def test_the_start_is_evaluated_first_and_exactly(x0):
    starts = np.atleast_2d(x0)
    result, x = recorded(lambda x: 1.0 * (x != starts[-1]).any(axis=1), (-7, 9), evaluations=100, x0=x0)
    assert_array_equal(x[: len(starts)], starts)
    assert_array_equal(result.x, starts[-1])


@pytest.mark.slow
def test_the_search_begins_near_the_start():
    def two_wells(x):
        return np.minimum(((x - 8) ** 2).sum(axis=1), 1 + 0.1 * ((x + 2) ** 2).sum(axis=1))

    for seed in range(3):
        assert pt.minimize(two_wells, (-10, 10), x0=np.full(4, 7.6), evaluations=2000, seed=seed).f < 0.7


@pytest.mark.parametrize(
    "bounds",
    [
        [(0, 1), (2, 3)],
        ((0, 1), (2, 3)),
        [[0, 1], [2, 3]],
        np.array([[0, 1], [2, 3]]),
        ([0, 2], [1, 3]),
        (np.array([0, 2]), np.array([1, 3])),
        [np.array([0, 2]), np.array([1, 3])],
        Bounds([0, 2], [1, 3]),
    ],
)
def test_two_variables_are_read_as_they_are_written(bounds):
    assert recorded(sphere, bounds, evaluations=1)[1].tolist() == [[0.5, 2.5]]


@pytest.mark.parametrize(
    ("bounds", "centre"),
    [
        ([[0, 0], [4, 4]], [2, 2]),
        (([0, 4], [0, 4]), [2, 2]),
        ([(0, 0), (4, 4)], [0, 4]),
        ((0, [2, 4, 6]), [1, 2, 3]),
        (np.array([[0, 0, 0], [2, 4, 6]]), [1, 2, 3]),
        ([(0, 2)], [1]),
    ],
)
def test_other_forms_of_bounds(bounds, centre):
    assert recorded(sphere, bounds, evaluations=30)[1][0].tolist() == centre


def stop(_):
    raise StopIteration


@both
@pytest.mark.parametrize("end", [lambda _: np.True_, stop])
def test_a_callback_sees_each_generation_and_can_stop(f, end):
    results = []

    def callback(result):
        results.append(result)
        return end(result) if len(results) == 6 else 17

    result, x = recorded(f, evaluations=10**9, population=20, callback=callback)
    assert [each.evaluations for each in results][-1] == result.evaluations == len(x) <= 121
    for each in results:
        assert np.atleast_2d(each.f)[0, 0] == sphere(x[: each.evaluations]).min()


@pytest.mark.parametrize("kind", [KeyboardInterrupt, ZeroDivisionError])
def test_an_exception_carries_the_best_so_far(kind):
    losses = []

    def breaking(x):
        if len(losses) > 200:
            raise kind
        losses.extend(sphere(x))
        return sphere(x)

    with pytest.raises(kind) as caught:
        pt.minimize(breaking, CUBE, evaluations=1000, seed=0)
    assert (caught.value.partial_result.f, caught.value.partial_result.evaluations) == (
        min(losses),
        len(losses),
    )


@pytest.mark.slow
@both
def test_a_hundred_thousand_variables_are_searched(f):
    result = pt.minimize(f, [(-2, 3)] * 100_000, evaluations=150, seed=0)
    assert result.x.shape[-1] == 100_000
    assert result.evaluations == 150


@pytest.mark.slow
def test_memory_does_not_grow_with_the_evaluations():
    peaks = []
    for evaluations in (60_000, 400_000):
        tracemalloc.start()
        pt.minimize(two_spheres, CUBE, evaluations=evaluations, seed=0, population=500, front_size=500)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bounds": (0, 1)}, "number of variables"),
        ({"bounds": []}, "one .low, high. pair per variable"),
        ({"bounds": np.ones((3, 3))}, "one .low, high. pair per variable"),
        ({"bounds": [(0, 1), (0, 1, 2)]}, "bounds must be a rectangular"),
        ({"bounds": [(0, 1), (3, 2)]}, r"low <= high, not \(3.0, 2.0\) for variable 1"),
        ({"bounds": [(0, 1), (0, None)]}, "must be finite.*variable 1"),
        ({"bounds": [(-np.inf, 1)]}, "must be finite.*variable 0"),
        ({"bounds": [(0.2, 0.8)], "integers": True}, "must hold a whole number"),
        ({"bounds": [(0, 1e17)], "integers": True}, r"2\*\*52"),
        ({"integers": [1, 0, 0, 1]}, "integers must be"),
        ({"integers": [4]}, "integers must be"),
        ({"x0": [0, 0]}, "x0 has 2 variables, but bounds has 4"),
        ({"x0": [0, 0, 0, 9]}, "x0 must lie within the bounds in variable 3"),
        ({"x0": [0, 0, np.nan, 0]}, "x0 must lie within the bounds in variable 2"),
        ({"x0": [0.5] * 4, "integers": [1]}, "x0 must be a whole number in variable 1"),
        ({"evaluations": 0}, "evaluations must be at least 1"),
        ({"tolerance": -1}, "tolerance"),
        ({"population": 1}, "population"),
        ({"front_size": 0}, "front_size"),
        ({"f": lambda x: (x**2).sum()}, r"must return losses of shape \(1,\).*axis=1"),
        ({"f": lambda x: [x[:, 0], x[:, 1]]}, "column_stack"),
        ({"f": lambda x: x[:1, 0]}, r"not \(1,\)"),
        ({"f": lambda x: None}, "returned no losses"),
        ({"f": lambda x: ["a"] * len(x)}, "the losses that f returns must be"),
        ({"f": lambda x: (x[:, 0],) * 4}, "a tuple of 4"),
        ({"f": lambda x: (x[:, 0], x.T)}, "must return constraints of shape"),
        ({"f": lambda x: (x[:, 0], x[:, 0] > 0)}, "not bools"),
        ({"f": lambda x: x[:, : min(len(x), 2)]}, "2 columns of losses, but 1 in its first call"),
        ({"f": lambda x: (x[:, 0], x, x), "tolerance": [1, 1]}, "tolerance has 2 values"),
        ({"f": 3}, "f must be a function"),
        ({"callback": 3}, "callback must be a function"),
    ],
)
def test_bad_arguments_and_results_are_refused_by_name(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        pt.minimize(**{"f": sphere, "bounds": CUBE, "evaluations": 100, **arguments})


def test_a_function_of_one_point_is_told_about_the_matrix():
    with pytest.raises(IndexError) as caught:
        pt.minimize(lambda x: x[0] ** 2 + x[1] ** 2, CUBE, evaluations=10)
    assert "variable i is x[:, i]" in caught.value.__notes__[0]


@both
def test_a_population_past_the_budget_is_cut_to_it(f):
    assert pt.minimize(f, CUBE, evaluations=50, population=10**10).evaluations == 50


def test_sizes_past_the_limits_are_refused():
    with pytest.raises(TooLargeError, match="population"):
        pt.minimize(sphere, CUBE, evaluations=10**12, population=10**10)
    with pytest.raises(TooLargeError, match="100,000"):
        pt.minimize(sphere, (0, np.ones(100_001)), evaluations=10)
