"""Differential evolution that selects by hypervolume, and learns which of six operators pay."""

from paretune.evolution.elitist import Elitist, Population
from paretune.evolution.survival import LagrangianSurvival, RelaxedSurvival, Survival
from paretune.evolution.task import Task
from paretune.evolution.variation import AdaptiveVariation

MUTATIONS = 0.2


def pareto_de(task: Task, size: int | None = None) -> Elitist:
    """Return a population of `size` parents, or of a size that follows the budget.

    Under constraints a second population, which is lenient about them, breeds half of the children. Both
    choose among all children, as in CCMO (Tian and others, 2021).
    """
    survivals = [Survival()]
    if task.is_constrained:
        survivals.append(LagrangianSurvival() if task.objectives == 1 else RelaxedSurvival(task.plan))
    populations = [Population(AdaptiveVariation(task, MUTATIONS), survival) for survival in survivals]
    return Elitist(task, populations, size, min_size=12, overlaps=True)
