"""NSGA-II (Deb, Pratap, Agarwal and Meyarivan, 2002)."""

from paretune.evolution.elitist import Elitist, Population
from paretune.evolution.survival import Survival
from paretune.evolution.task import Task
from paretune.evolution.variation import Variation


def nsga2(task: Task, size: int | None = None) -> Elitist:
    """Return a population that breeds by crossover and mutation, and survives by crowding distance."""
    population = Population(Variation(task, mutations=1.0), Survival(crowding=True))
    return Elitist(task, [population], size, min_size=8)
