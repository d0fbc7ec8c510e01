"""Runs a method on a function of the unit cube."""

import numpy as np

from paretune.evolution import Plan, Variables, choose_method


def method_for(levels, function, evaluations, seed, **options):
    variables = Variables(np.asarray(levels, dtype=float))
    losses, constraints = evaluated(function, np.full((1, len(variables)), 0.4))
    return choose_method(
        variables,
        objectives=losses.shape[1],
        constraints=constraints.shape[1],
        plan=Plan(evaluations),
        rng=np.random.default_rng(seed),
        **options,
    )


def evaluated(function, unit):
    """`function` returns losses, or a tuple of losses and constraints."""
    result = function(unit)
    losses, constraints = result if isinstance(result, tuple) else (result, np.empty((len(unit), 0)))
    return losses.reshape(len(unit), -1), constraints.reshape(len(unit), constraints.size // len(unit))


def feasible_losses(levels, function, evaluations, seed, target=-np.inf):
    """Return the losses of the feasible points of a search, which ends early at `target`."""
    method, found = method_for(levels, function, evaluations, seed), []
    while (left := evaluations - method.task.plan.spent) > 0:
        genes = method.ask()[:left]
        losses, constraints = evaluated(function, method.decode(genes))
        found.append(losses[(constraints <= 0).all(axis=1)])
        method.tell(genes, losses, constraints)
        if (found[-1] <= target).any():
            break
    return np.concatenate(found)


def continuous(count):
    return [np.inf] * count
