"""Which method suits a task."""

import numpy as np

from paretune.evolution.coordinate_search import CoordinateSearch
from paretune.evolution.descents import WithDescents
from paretune.evolution.method import Method
from paretune.evolution.multistart import Multistart
from paretune.evolution.pareto_de import pareto_de
from paretune.evolution.portfolio import Entry, Portfolio, Share
from paretune.evolution.restart_cma import RestartCMA
from paretune.evolution.shade import SHADE
from paretune.evolution.task import Plan, Task, Variables

LOCAL_SHARE = Share(behind=0.1, leading=0.5)
CONSTRAINED_LOCAL_SHARE = Share(behind=0.5, leading=0.5)
CMA_SHARE = Share(behind=1.2, leading=3.0)
COORDINATE_SHARE = Share(behind=0.4, leading=1.5)
SHADE_SHARE = Share(behind=0.15, leading=2.0)
GENETIC_SHARE = Share(behind=0.3, leading=6.0)
# A Gaussian has little to offer for bits, and a genetic algorithm much. These hold where all are bits.
BITS_CMA_SHARE = Share(behind=0.25, leading=3.0)
BITS_GENETIC_SHARE = Share(behind=3.3, leading=6.0)
# One objective needs fewer parents than a front does.
GENETIC_SIZE_FACTOR = 0.35
# Choices may add at most so many genes to CMA-ES.
MAX_CHOICE_GENES = 2000


def choose_method(
    variables: Variables,
    *,
    objectives: int,
    constraints: int,
    plan: Plan,
    rng: "np.random.Generator",
    population: int | None = None,
) -> Method:
    """Return the best method for cheap evaluations.

    The choice depends on the variables, the objectives and the constraints alone, so it holds when a search
    goes on with another budget. The method's sizes follow `plan`, unless `population` fixes a generation's.
    """
    task = Task(variables, objectives, constraints > 0, plan, rng)
    has_descents = bool(variables.is_continuous.any()) and population is None
    if objectives > 1 or variables.levels[variables.is_choice].sum() > MAX_CHOICE_GENES:
        method = pareto_de(task, population)
        return WithDescents(method) if objectives > 1 and has_descents else method
    return _portfolio(task, population, has_descents)


def _portfolio(task: Task, population: int | None, has_descents: bool) -> Portfolio:
    bits = float(np.mean(task.variables.levels <= 2))
    cma = RestartCMA(task, population, surrogate=True, scalable=True)
    entries = [Entry(cma, CMA_SHARE.towards(BITS_CMA_SHARE, bits))]
    if has_descents:
        entries.append(
            Entry(Multistart(task), CONSTRAINED_LOCAL_SHARE if task.is_constrained else LOCAL_SHARE)
        )
    if population is None:
        entries.append(Entry(CoordinateSearch(task), COORDINATE_SHARE))
    if task.variables.is_discrete.any():
        genetic = pareto_de(task, population, size_factor=GENETIC_SIZE_FACTOR)
        entries.append(Entry(genetic, GENETIC_SHARE.towards(BITS_GENETIC_SHARE, bits**2)))
    else:
        entries.append(Entry(SHADE(task, population), SHADE_SHARE))
    return Portfolio(task, entries)
