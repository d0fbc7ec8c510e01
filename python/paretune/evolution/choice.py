"""Which method suits a task."""

import numpy as np

from paretune.evolution.coordinate_search import CoordinateSearch
from paretune.evolution.method import Method
from paretune.evolution.multistart import Multistart
from paretune.evolution.pareto_de import pareto_de
from paretune.evolution.portfolio import Entry, Portfolio, Share
from paretune.evolution.restart_cma import RestartCMA
from paretune.evolution.shade import SHADE
from paretune.evolution.task import Plan, Task, Variables

LOCAL_SHARE = Share(0.1, 0.5)
CONSTRAINED_LOCAL_SHARE = Share(0.5, 0.5)
COORDINATE_SHARE = Share(0.4, 1.5)
CMA_SHARE = Share(1.0, 1.5)
DE_SHARE = Share(0.15, 2.0)
GA_SHARE = Share(0.3, 3.0)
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
    if objectives > 1 or variables.levels[variables.is_choice].sum() > MAX_CHOICE_GENES:
        return pareto_de(task, population)
    entries = []
    if variables.is_continuous.any() and population is None:
        entries.append(Entry(Multistart(task), CONSTRAINED_LOCAL_SHARE if constraints else LOCAL_SHARE))
    entries.append(Entry(RestartCMA(task, population, surrogate=True, scalable=True), CMA_SHARE))
    if population is None:
        entries.append(Entry(CoordinateSearch(task), COORDINATE_SHARE))
    if variables.is_discrete.any():
        entries.append(Entry(pareto_de(task, population), GA_SHARE))
    else:
        entries.append(Entry(SHADE(task, population), DE_SHARE))
    return Portfolio(task, entries)
