"""The choice among the population methods, for trials that are cheap."""

from paretune.samplers.base import Problem, Sampler
from paretune.samplers.pareto_cma import ParetoCMA


def population_sampler(problem: Problem) -> Sampler:
    """Return the best method for cheap trials of `problem`, not yet started.

    The choice depends on the space and the objectives alone, so it holds when a study is resumed. Shown
    earlier results before its first proposal, the sampler starts from the best of them.
    """
    return ParetoCMA()
