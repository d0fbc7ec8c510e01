"""What every method that `choose_method` returns must do, whatever the results and their order."""

import numpy as np
import pytest

from tests.evolution.searching import continuous, evaluated, feasible_losses, method_for

pytestmark = pytest.mark.slow


def bowl(x):
    return np.square(x - 0.3) @ np.arange(1, x.shape[1] + 1)


def trade_off(x):
    return np.column_stack([bowl(x), bowl(1 - x), x[:, 0]])


def ball(x):
    return np.column_stack([np.square(x - 0.7).sum(axis=1) - 0.2, x[:, 1] - 0.9])


FUNCTIONS = {
    "one": bowl,
    "one, constrained": lambda x: (bowl(x), ball(x)),
    "three": trade_off,
    "three, constrained": lambda x: (trade_off(x), ball(x)),
}
every = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
spaces = pytest.mark.parametrize("levels", [continuous(3), [np.inf, 5, 2, 1]], ids=["continuous", "mixed"])


def step(method, function, count=None):
    genes = method.ask(count)
    unit = method.decode(genes)
    assert genes.shape == (count or len(genes), method.width)
    assert ((unit >= 0) & (unit <= 1)).all()
    method.tell(genes, *evaluated(function, unit))
    return genes


@every
@spaces
def test_a_saved_state_continues_exactly(function, levels):
    unbroken, broken = (method_for(levels, function, 2000, 0) for _ in range(2))
    for turn in range(50):
        count = [None, 1, 7][turn % 3]
        assert np.array_equal(step(unbroken, function, count), step(broken, function, count))
        state, task = broken.state(), broken.task
        assert all(array.dtype.kind in "biuf" for array in state.values())
        broken = method_for(levels, function, 2000, 1)
        broken.restore(state)
        broken.task.plan.spent = task.plan.spent
        broken.task.rng.bit_generator.state = task.rng.bit_generator.state


@every
@pytest.mark.parametrize("odd", [0.0, np.inf, -np.inf, 1.7e308, -1.7e308, np.nan])
@pytest.mark.parametrize("share", [0.1, 1.0])
def test_extreme_results_do_no_harm(function, odd, share):
    rng = np.random.default_rng(0)

    def spoiled(x):
        return tuple(np.where(rng.random(part.shape) < share, odd, part) for part in evaluated(function, x))

    method = method_for(continuous(3), spoiled, 1000, 0)
    while method.task.plan.spent < 500:
        step(method, spoiled)


@pytest.mark.parametrize("function", list(FUNCTIONS.values())[:2], ids=list(FUNCTIONS)[:2])
def test_late_and_lost_results_do_not_stall_the_search(function):
    least = feasible_losses(continuous(3), function, 1000, 0).min()
    method, rng = method_for(continuous(3), function, 2000, 1), np.random.default_rng(0)
    running, best = [], np.inf
    for _ in range(500):
        running.append(method.ask(4))
        if len(running) > 3:
            genes = running.pop(rng.integers(len(running)))[rng.random(4) > 0.05]
            if len(genes):
                losses, constraints = evaluated(function, method.decode(genes))
                best = losses[(constraints <= 0).all(axis=1)].min(initial=best)
                method.tell(genes, losses, constraints)
    assert best < least + 0.01


@every
def test_the_state_does_not_grow_with_the_evaluations(function):
    method, sizes = method_for(continuous(3), function, 10**6, 0, population=200), []
    for _ in range(3):
        for _ in range(60):
            step(method, function)
        sizes.append(sum(array.size for array in method.state().values()))
    assert sizes[2] < 1.5 * sizes[0]


@every
def test_a_given_population_is_the_size_of_every_batch(function):
    method = method_for(continuous(3), function, 5000, 0, population=20)
    assert {len(step(method, function)) for _ in range(40)} == {20}


def test_noise_costs_the_local_search_only_a_few_evaluations():
    rng = np.random.default_rng(0)

    def noisy(x):
        return bowl(x) + 0.01 * rng.standard_normal(len(x))

    method = method_for(continuous(8), noisy, 1000, 0)
    points = np.concatenate([method.decode(step(method, noisy)) for _ in range(80)])
    assert (np.abs(np.diff(points, axis=0)).max(axis=1) < 1e-3).mean() < 0.03
