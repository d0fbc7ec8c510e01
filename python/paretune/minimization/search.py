"""The loop of a search on arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from paretune.arguments import whole_number
from paretune.errors import TooLargeError
from paretune.evolution import Plan, choose_method
from paretune.kernels.arrays import Floats, as_floats
from paretune.minimization.box import Box
from paretune.minimization.objective import Objective
from paretune.minimization.result import Incumbents, MinimizeResult

MAX_EVALUATIONS = 10**15
MAX_POPULATION = 10_000_000
MAX_GENERATION_VALUES = 250_000_000
# By default a front has at most so many points. Wide ones get fewer, down to a least number.
FRONT_POINTS = 10_000
FRONT_VALUES = 1_000_000
MIN_FRONT_POINTS = 100


def minimize(
    f: Callable[[Floats], Any],
    bounds: Any,
    *,
    evaluations: int,
    seed: int | None = None,
    x0: ArrayLike | None = None,
    integers: ArrayLike = False,
    tolerance: ArrayLike = 1e-4,
    population: int | None = None,
    front_size: int | None = None,
    callback: Callable[[MinimizeResult], object] | None = None,
) -> MinimizeResult:
    """Minimise one or several objectives within bounds, a matrix of points at a time, and keep no history.

    If `f` raises, or on Ctrl-C, the exception goes on with the best so far as its `partial_result`.

    >>> result = minimize(lambda x: ((x - 1) ** 2).sum(axis=1), [(-5, 5)] * 3, evaluations=2000, seed=0)
    >>> result.x.round(3)
    array([1., 1., 1.])

    Args:
        f: Takes an (n, d) matrix with one point a row, and returns losses of shape (n,) or (n, m). It may
            instead return a tuple `(losses, constraints)` or `(losses, constraints, equalities)`, with a
            column for each. A constraint holds at or below 0. A point with a loss that is NaN or infinite
            has failed.
        bounds: One `(low, high)` pair per variable, two arrays `(lower, upper)`, or SciPy's `Bounds`.
        evaluations: How many rows `f` gets in all.
        seed: Makes the search repeatable.
        x0: A good point to start from, or several as rows. They are evaluated first.
        integers: The variables that take whole numbers: True for all, one bool for each, or their positions.
        tolerance: How far from 0 an equality may be: one number, or one for each.
        population: The number of points in a generation. By default it follows the problem and the budget.
        front_size: The most points in the front that is returned. The default is 10,000, and fewer past 100
            variables.
        callback: Gets the result so far after each call of `f`. To end the search, it returns True or raises
            `StopIteration`.

    Returns:
        The best feasible point and its loss, or for several objectives the rows of the Pareto front.
    """
    objective = Objective(f, tolerance)
    starts = None if x0 is None else _start_rows(x0)
    box = Box(bounds, integers, None if starts is None else starts.shape[1])
    evaluations = whole_number(evaluations, "evaluations", 1, MAX_EVALUATIONS)
    rng = np.random.default_rng(None if seed is None else whole_number(seed, "seed", 0))
    if starts is not None:
        box.require_inside(starts, "x0")
    if population is not None:
        population = _checked_population(population, evaluations, len(box.variables))
    if front_size is None:
        front_size = min(FRONT_POINTS, max(FRONT_VALUES // len(box.variables), MIN_FRONT_POINTS))
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function of the result so far, not {callback!r}")
    best = Incumbents(whole_number(front_size, "front_size", 1))
    try:
        # Only a first call can tell the numbers of objectives and constraints, which decide the method.
        points = box.points(np.full((1, len(box.variables)), 0.5)) if starts is None else starts[:evaluations]
        losses, constraints = objective(points)
        best.add(points, losses, constraints)
        method = choose_method(
            box.variables,
            objectives=losses.shape[1],
            constraints=0 if constraints is None else constraints.shape[1],
            plan=Plan(evaluations),
            rng=rng,
            population=population,
        )
        unit = box.unit(points)
        if starts is not None:
            method.start_at(unit[0])
        genes = method.encode(unit)
        while not (callback is not None and _asks_to_stop(callback, best)) and best.evaluations < evaluations:
            method.tell(genes, losses, constraints)
            genes = method.ask()[: evaluations - best.evaluations]
            points = box.points(method.decode(genes))
            losses, constraints = objective(points)
            best.add(points, losses, constraints)
    except BaseException as error:
        vars(error)["partial_result"] = best.result(is_final=True)
        raise
    return best.result(is_final=True)


def _start_rows(x0: ArrayLike) -> Floats:
    starts = np.atleast_2d(as_floats(x0, "x0")).copy()
    if starts.ndim != 2 or not starts.size:
        raise ValueError(f"x0 must be one point, or one point a row, not shape {np.shape(x0)}")
    return starts


def _checked_population(population: int, evaluations: int, width: int) -> int:
    size = min(whole_number(population, "population", 2), max(evaluations, 2))
    most = min(MAX_POPULATION, MAX_GENERATION_VALUES // width)
    if size > most:
        raise TooLargeError(f"population is {population:,}; the limit for {width:,} variables is {most:,}")
    return size


def _asks_to_stop(callback: Callable[[MinimizeResult], object], best: Incumbents) -> bool:
    try:
        answer = callback(best.result(is_final=False))
    except StopIteration:
        return True
    # What a callback returns by accident, such as the count from `file.write`, must not end the search.
    return isinstance(answer, bool | np.bool_) and bool(answer)
