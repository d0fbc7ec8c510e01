"""The samplers for cheap trials. Each puts a method of `paretune.evolution` to work on a study's space."""

from abc import abstractmethod

import numpy as np

from paretune.arguments import flag, whole_number
from paretune.evolution import Method, Plan, Task, Variables, choose_method
from paretune.evolution.nsga2 import nsga2
from paretune.evolution.pareto_de import pareto_de
from paretune.evolution.portfolio import Portfolio
from paretune.evolution.restart_cma import RestartCMA
from paretune.kernels.fitness import fitness_order
from paretune.samplers.base import Proposals, Results, Sampler, State
from paretune.saved_state import nested, part
from paretune.space import Space
from paretune.space.numeric import Range

MAX_POPULATION = 1_000_000
# Where choices would spread a flood of results over more genes than this, only the fittest are learned from.
MAX_TOLD_VALUES = 10_000_000


class PopulationSampler(Sampler):
    """Translates between a study's trials and a method's arrays."""

    def __init__(self, population: int | None = None) -> None:
        self.population = (
            None if population is None else whole_number(population, "population", 2, MAX_POPULATION)
        )

    @abstractmethod
    def _method_for(self, task: Task) -> Method:
        """Return the method that does the search."""

    def start(self) -> None:
        problem = self.problem
        variables = _variables_of(problem.space)
        self._plan = Plan()
        self._has_proposed = False
        self._constraint_count = 0
        self._method = self._method_for(
            Task(variables, problem.objective_count, bool(problem.goal.limits), self._plan, self.rng)
        )

    def observe(self, results: Results) -> None:
        constraints = self.problem.constraints(results)
        if self._constraint_count not in (0, constraints.shape[1]):
            # A vector of limits has changed its length, or shown it only now.
            self.start()
            results = self.problem.results()
            constraints = self.problem.constraints(results)
            self.problem.forget_results()
        self._constraint_count = constraints.shape[1]
        method = self._updated_method()
        losses = self.problem.final_losses(results)
        affordable = max(max(MAX_TOLD_VALUES, 2 * results.unit.size) // method.width, self.population or 2)
        if results.genes is None and len(results) > affordable:
            fittest = fitness_order(losses, results.violations, count=affordable)
            results, losses, constraints = results[fittest], losses[fittest], constraints[fittest]
        genes = results.genes
        if genes is None:
            genes = method.encode(results.unit)
        elif (is_foreign := np.isnan(genes[:, 0])).any():
            genes = genes.copy()
            genes[is_foreign] = method.encode(results.unit[is_foreign])
        # The study has counted these results already, and `tell` counts them too.
        self._plan.spent -= len(results)
        method.tell(genes, losses, constraints)

    def propose(self, count: int) -> Proposals:
        problem = self.problem
        method = self._updated_method()
        self._has_proposed = True
        running = problem.trial_count - problem.position
        genes = method.ask(max(count, method.batch_size - running))
        return Proposals(problem.space.decode(method.decode(genes)), genes)

    @property
    def batch_size(self) -> int:
        return self._updated_method().batch_size

    def state(self) -> State:
        own = {"has_proposed": np.array(self._has_proposed), "constraints": np.array(self._constraint_count)}
        return own | nested("method", self._method.state())

    def restore(self, state: State) -> None:
        self._has_proposed = bool(state["has_proposed"])
        self._constraint_count = int(state["constraints"])
        self._method.restore(part("method", state))

    def _updated_method(self) -> Method:
        """Return the method, which has been told how the study is being run now."""
        problem, plan = self.problem, self._plan
        budget = problem.budget
        plan.evaluations = budget.trials
        plan.workers = budget.workers
        plan.vectorized = budget.vectorized
        plan.spent = problem.position
        if not self._has_proposed and len(baselines := problem.enqueued()):
            self._method.start_at(baselines[0])
        return self._method


class ParetoCMA(PopulationSampler):
    """CMA-ES that ranks each generation by Pareto fronts (Tanaka et al., SLT 2016), with restarts.

    It starts from the best earlier results or an enqueued baseline, and else from the middle of the space.

    Args:
        population: The number of trials in a generation. By default it follows the number of settings, the
            objectives and the budget, and doubles at each restart.
        surrogate: Whether a search for one objective also runs on a quadratic model between generations,
            which saves trials where the loss is smooth.
    """

    def __init__(self, population: int | None = None, *, surrogate: bool = False) -> None:
        super().__init__(population)
        self.surrogate = flag(surrogate, "surrogate")

    def _method_for(self, task: Task) -> Method:
        return RestartCMA(task, self.population, surrogate=self.surrogate)


class ParetoDE(PopulationSampler):
    """Differential evolution that selects by hypervolume, and learns which of six operators pay.

    It covers wide, curved and broken fronts of up to ten objectives.

    Args:
        population: The number of parents, and of trials in a generation. By default it follows the budget.
    """

    def _method_for(self, task: Task) -> Method:
        return pareto_de(task, self.population)


class NSGA2(PopulationSampler):
    """NSGA-II (Deb, Pratap, Agarwal and Meyarivan, 2002): survival by front and crowding distance.

    Children come from binary tournaments, simulated binary crossover and polynomial mutation.

    Args:
        population: The number of parents, and of trials in a generation. By default it follows the budget.
    """

    def _method_for(self, task: Task) -> Method:
        return nsga2(task, self.population)


class AutoPopulation(PopulationSampler):
    """The method that `Auto` hands over to, which is also the one that `minimize` runs."""

    def _method_for(self, task: Task) -> Method:
        return choose_method(
            task.variables,
            objectives=task.objectives,
            constraints=len(self.problem.goal.limits),
            plan=task.plan,
            rng=task.rng,
        )

    def describe(self) -> str:
        return "a portfolio of methods" if isinstance(self._method, Portfolio) else "ParetoDE()"


def _variables_of(space: Space) -> Variables:
    first_steps = 1 / space.levels
    log_spans = np.zeros(len(space))
    for index, setting in enumerate(space.settings.values()):
        if isinstance(setting, Range) and setting.log and setting.step and setting.size > 1:
            log_spans[index] = np.log(setting.high + setting.step) - np.log(setting.low)
            first_steps[index] = min(setting.step / setting.low / log_spans[index], 1.0)
    return Variables(space.levels, space.is_choice, first_steps, log_spans)
