"""Differential evolution that selects by hypervolume, and learns which of six operators pay."""

from paretune.evolution.elitist import Elitist, Population
from paretune.evolution.survival import LagrangianSurvival, RelaxedSurvival, Survival
from paretune.evolution.task import Task
from paretune.evolution.variation import AdaptiveVariation

# The mean number of genes of a child that mutate.
MUTATIONS = 0.3


def pareto_de(task: Task, size: int | None = None, *, size_factor: float = 1.0) -> Elitist:
    """Return a population of `size` parents, or of a size that follows the budget.

    Under constraints a second population, which is lenient about them, breeds half of the children. Both
    choose among all children, as in CCMO (Tian and others, 2021).
    """
    survivals = [Survival()]
    if task.is_constrained:
        # Where variables are discrete, the best points without the constraints are seldom of any use.
        crosses_regions = task.objectives > 1 and task.variables.is_continuous.any()
        survivals.append(RelaxedSurvival(task.plan) if crosses_regions else LagrangianSurvival())
    populations = [Population(AdaptiveVariation(task, MUTATIONS), survival) for survival in survivals]
    return Elitist(task, populations, size, min_size=12, size_factor=size_factor, overlaps=True)
