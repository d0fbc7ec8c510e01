"""Kinds of problem on which a single method falls off a cliff."""

import numpy as np
import pytest

import paretune as pt
from benches.suites.engineering import PROBLEMS
from paretune.evolution import Plan, Task, Variables
from paretune.evolution.restart_cma import RestartCMA
from tests.evolution.searching import continuous, feasible_losses

seeds = pytest.mark.parametrize("seed", range(3))
pytestmark = pytest.mark.slow


def rotation(width):
    return np.linalg.qr(np.random.default_rng(0).normal(size=(width, width)))[0]


@seeds
@pytest.mark.parametrize("width", [300, 301, 1000])
def test_an_ellipsoid_of_any_width_is_solved(width, seed):
    weights = np.logspace(0, 4, width)
    losses = feasible_losses(continuous(width), lambda x: np.square(x - 0.3) @ weights, 20_000, seed, 1e-8)
    assert losses.min() <= 1e-8


@seeds
def test_a_wide_loss_without_gradients_is_searched_by_a_diagonal(seed):
    def terraces(x):
        return np.square(np.round(x - 0.3, 3)).sum(axis=1)

    losses = feasible_losses(continuous(400), terraces, 15_000, seed)
    assert losses.min() < 0.01 * losses[0]


@seeds
@pytest.mark.parametrize("budget", [5000, 5_000_000])
def test_a_large_budget_does_not_slow_an_easy_search(budget, seed):
    turn = rotation(6)
    losses = feasible_losses(
        continuous(6), lambda x: np.abs((x - 0.3) @ turn).sum(axis=1), budget, seed, 1e-6
    )
    assert losses.min() <= 1e-6
    assert len(losses) < 5000


@seeds
def test_a_run_on_a_cusp_goes_on_to_the_last_digits(seed):
    task = Task(Variables.continuous(4), 1, False, Plan(5000), np.random.default_rng(seed))
    method, best = RestartCMA(task), np.inf
    while task.plan.spent < 5000 and best > 1e-8:
        genes = method.ask()
        losses = 1000 * np.linalg.norm(genes - 0.3, axis=1, keepdims=True)
        method.tell(genes, losses)
        best = min(best, losses.min())
    assert best <= 1e-8


@seeds
def test_a_rugged_separable_loss_is_solved(seed):
    def rastrigin(x):
        z = 10 * x - 3.3
        return (z**2 + 10 - 10 * np.cos(2 * np.pi * z)).sum(axis=1)

    assert feasible_losses(continuous(8), rastrigin, 10_000, seed, 1e-8).min() <= 1e-8


@seeds
def test_integers_and_floats_are_solved_together(seed):
    levels = np.array([2, 2, 4, 4, 8, 8, 16, 16, np.inf, np.inf])
    turn = rotation(10)

    def loss(x):
        z = x.copy()
        z[:, :8] = np.floor(x[:, :8].clip(max=0.999) * levels[:8]) / levels[:8]
        return np.square((z - 0.5) @ turn) @ np.logspace(0, 1, 10)

    assert feasible_losses(levels, loss, 6000, seed, 1e-8).min() <= 1e-8


@seeds
def test_a_knapsack_is_filled_to_within_a_percent(seed):
    weights, profits = np.random.default_rng(0).integers(10, 101, (2, 200))
    capacity = weights.sum() // 2
    greedy = np.argsort(weights / profits)
    # Taking a part of the last item bounds every packing's profit.
    bound = np.interp(capacity, weights[greedy].cumsum(), profits[greedy].cumsum())

    def packing(x):
        return -1.0 * (x >= 0.5) @ profits, 1.0 * (x >= 0.5) @ weights - capacity

    assert -feasible_losses([2] * 200, packing, 15_000, seed).min() > 0.99 * bound


@seeds
def test_a_search_follows_an_equality_that_has_no_gradient(seed):
    def on_a_sphere(x):
        x = np.round(x, 5)
        excess = np.square(x).sum(axis=1) - 1
        return -x.sum(axis=1), np.column_stack([excess - 1e-3, -excess - 1e-3])

    assert feasible_losses(continuous(4), on_a_sphere, 5000, seed, -2).min() < -1.999


@seeds
def test_infeasible_bands_are_crossed(seed):
    def banded(x):
        distance = np.square(x[:, 1:] - 0.9).sum(axis=1)
        losses = np.column_stack([x[:, 0], 1 - x[:, 0]]) + distance[:, None]
        return losses, np.column_stack([0.3 - np.abs(distance - 0.35), 0.2 - np.abs(x[:, 0] - 0.5)])

    # The whole front, without its middle, has a hypervolume of 0.42.
    assert pt.hypervolume(feasible_losses(continuous(12), banded, 10_000, seed), [1, 1]) > 0.39


@seeds
def test_a_lost_basin_is_found_again(seed):
    def needles(x):
        distance = (1 - np.exp(-10 * np.square(x[:, 1:] ** 13 - 0.7))).sum(axis=1)
        return np.column_stack([x[:, 0], 1 - x[:, 0]]) + distance[:, None], x[:, 0] - 0.99

    assert pt.hypervolume(feasible_losses(continuous(12), needles, 15_000, seed), [1, 1]) > 0.48


@seeds
def test_a_badly_scaled_front_keeps_its_ends(seed):
    function, _, lower, upper = PROBLEMS["re32"]
    lower, upper = np.array(lower), np.array(upper)

    def stepped(x):
        # Steps keep the local descents out of it.
        return function(lower + np.round(x, 4) * (upper - lower))

    least = feasible_losses(continuous(4), stepped, 6000, seed).min(axis=0)
    ends = function(np.array([lower, upper])).diagonal()
    assert least == pytest.approx([*ends, 0], rel=1e-3)


@seeds
def test_the_ends_of_a_smooth_front_are_exact(seed):
    turn, weights = rotation(8), np.logspace(0, 3, 8)

    def bowls(x):
        return np.column_stack([np.square((x - centre) @ turn) @ weights for centre in (0.3, 0.7)])

    assert feasible_losses(continuous(8), bowls, 10_000, seed).min(axis=0).max() < 1e-6


@seeds
def test_a_front_among_many_variables_is_reached(seed):
    def wide(x):
        distance = np.square(x[:, 1:] - np.linspace(0.1, 0.9, 299)).sum(axis=1)
        return np.column_stack([x[:, 0], 1 - x[:, 0]]) + distance[:, None]

    assert pt.hypervolume(feasible_losses(continuous(300), wide, 20_000, seed), [1, 1]) > 0.47


@seeds
def test_an_integer_steps_where_the_floats_must_follow(seed):
    def ridge(x):
        step = np.floor(x[:, 0].clip(max=0.999) * 50) / 50
        return 1e4 * np.square(x[:, 1:] - step[:, None]).sum(axis=1) + np.abs(step - 0.3)

    assert feasible_losses([50, *continuous(3)], ridge, 8000, seed, 0.01).min() <= 0.01
