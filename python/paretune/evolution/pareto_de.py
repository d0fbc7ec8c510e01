"""Differential evolution that selects by hypervolume, and learns which of six operators pay."""

from paretune.evolution.elitist import Elitist, Population
from paretune.evolution.survival import Survival
from paretune.evolution.task import Task
from paretune.evolution.variation import AdaptiveVariation


def pareto_de(task: Task, size: int | None = None) -> Elitist:
    """Return a population of `size` parents, or of a size that follows the budget."""
    population = Population(AdaptiveVariation(task, mutations=0.2), Survival(crowding=False))
    return Elitist(task, population, size, min_size=12, overlaps=True)
