"""The choice among the population methods, for trials that are cheap."""

from paretune.samplers.base import Problem, Sampler
from paretune.samplers.evolution import ParetoDE
from paretune.samplers.pareto_cma import ParetoCMA

# Beyond this, learning a covariance matrix takes more trials than a study has.
MAX_CMA_GENES = 300


def population_sampler(problem: Problem) -> Sampler:
    """Return the best method for cheap trials of `problem`, not yet started.

    The choice depends on the space and the objectives alone, so it holds when a study is resumed. Shown
    earlier results before its first proposal, the sampler starts from the best of them.
    """
    has_few_genes = len(problem.space.owners) <= MAX_CMA_GENES
    return ParetoCMA(surrogate=True) if problem.objective_count == 1 and has_few_genes else ParetoDE()
