"""Which method suits a task."""

import numpy as np

from paretune.evolution.method import Method
from paretune.evolution.pareto_de import pareto_de
from paretune.evolution.restart_cma import RestartCMA
from paretune.evolution.task import Plan, Task, Variables

# Beyond this, learning a covariance matrix takes more evaluations than a search has.
MAX_CMA_GENES = 300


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
    genes = np.where(variables.is_choice, variables.levels, 1).sum()
    if objectives == 1 and genes <= MAX_CMA_GENES:
        return RestartCMA(task, population, surrogate=True)
    return pareto_de(task, population)
