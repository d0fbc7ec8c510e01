"""The sampler: where CMA-ES starts, how large its generations are, and when it starts again."""

import math

import numpy as np

from paretune.arguments import flag
from paretune.errors import TooLargeError
from paretune.kernels.arrays import Floats
from paretune.kernels.cma import CMA, default_population
from paretune.kernels.fitness import fitness_order
from paretune.samplers.base import Proposals, Results, State
from paretune.samplers.base.sampler import nested, part
from paretune.samplers.generations import Generational, Members
from paretune.samplers.pareto_cma.genome import Genome
from paretune.samplers.pareto_cma.quadratic import QuadraticSurrogate

BASELINE_SPREAD = 0.1
BLIND_SPREAD = 0.25
# A warm start is never narrower than this, and is read from the best tenth of at least so many results.
MIN_WARM_SPREAD = 0.005
MIN_WARM_RESULTS = 4
ELITE_SHARE = 0.1
# Finer than this share of a range, a restart is worth more than further digits.
SETTLED_SPREAD = 1e-8
# A budget that gives one objective more generations than this per gene goes into larger ones.
GENERATIONS_PER_GENE = 100
MAX_DEFAULT_POPULATION = 4096
# Past these, fitting a quadratic model would cost more than the trials that it saves.
MAX_MODELLED_GENES = 32
MAX_MODELLED_TRIALS = 20_000
# Where choices would spread a flood of results over more genes than this, only the fittest are learned from.
MAX_TOLD_VALUES = 10_000_000


class ParetoCMA(Generational):
    """CMA-ES that ranks each generation by Pareto fronts (Tanaka et al., SLT 2016), with restarts.

    It starts from the best earlier results or an enqueued baseline, and else from the middle of the space.
    `population` is the number of trials in a generation. By default it follows the number of settings,
    the objectives and the budget, and doubles at each restart. With `surrogate`, a search for one objective
    also runs on a quadratic model between generations, which saves trials where the loss is smooth.
    """

    def __init__(self, population: int | None = None, *, surrogate: bool = False) -> None:
        super().__init__(population)
        self.surrogate = flag(surrogate, "surrogate")

    def start(self) -> None:
        super().start()
        self._genome = Genome(self.problem.space)
        self._width = max(int(self._genome.is_free.sum()), 1)
        self._search: CMA | None = None
        self._quadratic: QuadraticSurrogate | None = None
        self._restarts = 0

    def observe(self, results: Results) -> None:
        affordable = max(MAX_TOLD_VALUES, 2 * results.unit.size) // len(self._genome.centre)
        if results.genes is None and len(results) > affordable:
            losses = self.problem.final_losses(results)
            results = results[fitness_order(losses, results.violations, count=max(affordable, self._size()))]
        super().observe(results)

    def _size(self) -> int:
        if self.population is not None:
            return self.population
        budget, spent = self.problem.budget, self.problem.trial_count
        least = max(default_population(self._width), budget.workers)
        if self.problem.objective_count > 1:
            # A Gaussian has to span the whole front, and few points would let it drift to one end.
            return max(least, min(math.isqrt(budget.trials or spent), MAX_DEFAULT_POPULATION))
        if self._search is not None:
            return self._search.population
        generations = GENERATIONS_PER_GENE * (self._width + 5)
        size = max(least, (budget.trials or 0) // generations) << min(self._restarts, 12)
        left = spent if budget.trials is None else budget.trials - spent
        return max(least, min(size, 10 * left // generations, MAX_DEFAULT_POPULATION))

    def _genes_for(self, unit: Floats) -> Floats:
        return self._genome.genes(unit, self._genome.centre if self._search is None else self._search.mean)

    def _learn(self, generation: Members) -> None:
        search = self._search
        if search is None:
            self._start_from(generation)
            return
        search.tell(*generation)
        if self._genome.has_moving_floors:
            search.min_sigma = self._genome.floors(search.mean)
        if search.stop_reason or self._is_settled(search):
            self._restarts += 1
            self._begin(self.rng.uniform(*self._genome.bounds), BLIND_SPREAD)
        elif self._is_worth_a_model():
            self._quadratic = self._quadratic or QuadraticSurrogate(self._genome.is_free)
            self._quadratic.follow(search, generation)

    def _is_worth_a_model(self) -> bool:
        problem = self.problem
        is_small = (
            self._width <= MAX_MODELLED_GENES
            and (problem.budget.trials or problem.trial_count) <= MAX_MODELLED_TRIALS
        )
        return self.surrogate and is_small and problem.objective_count == 1

    def _draw(self, count: int) -> Proposals:
        search = self._search
        if search is None and len(baselines := self.problem.enqueued()):
            search = self._begin(self._genes_for(baselines[:1])[0], BASELINE_SPREAD)
        genes = (search or self._begin(self._genome.centre, BLIND_SPREAD)).ask(count)
        return Proposals(self._genome.cells(genes), genes)

    def _is_settled(self, search: CMA) -> bool:
        return 0 < float(search.spread.max(initial=0, where=self._genome.is_continuous)) < SETTLED_SPREAD

    def _start_from(self, earlier: Members) -> None:
        """Centre the search on the best of the earlier results, as wide as those lie apart."""
        order = fitness_order(earlier.losses, earlier.violations)
        order = order[np.isfinite(earlier.violations[order])]
        if len(order) >= MIN_WARM_RESULTS:
            elite = earlier.genes[order[: max(MIN_WARM_RESULTS, int(ELITE_SHARE * len(order)))]]
            centre = elite[0] if self.problem.objective_count == 1 else elite.mean(axis=0)
            variances = np.square(elite - centre).mean(axis=0)
            # A few points say little about any one gene, so each borrows from the others.
            spread = np.sqrt((variances + variances[self._genome.is_free].sum() / self._width) / 2)
            self._begin(centre, spread.clip(MIN_WARM_SPREAD, BLIND_SPREAD))
        elif len(order):
            self._begin(
                earlier.genes[order[0]], BASELINE_SPREAD if len(self.problem.enqueued()) else BLIND_SPREAD
            )

    def _begin(self, mean: Floats, spread: Floats | float) -> CMA:
        genome, self._search, self._quadratic = self._genome, None, None
        mean = mean.clip(*genome.bounds)
        try:
            self._search = CMA(
                mean,
                spread,
                population=self._size(),
                bounds=genome.bounds,
                min_sigma=genome.floors(mean),
                seed=int(self.rng.integers(2**63)),
            )
        except TooLargeError as error:
            raise TooLargeError(
                f"ParetoCMA needs a gene per number and per value of a Choice, {len(mean):,} in all, which "
                "is too many at this population; use the sampler ParetoDE"
            ) from error
        return self._search

    def state(self) -> State:
        search = {} if self._search is None else nested("search", self._search.state())
        quadratic = {} if self._quadratic is None else nested("quadratic", self._quadratic.state())
        return {**super().state(), **search, **quadratic, "restarts": np.array(self._restarts)}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._restarts = int(state["restarts"])
        if search := part("search", state):
            self._search = CMA.from_state(search)
        if quadratic := part("quadratic", state):
            self._quadratic = QuadraticSurrogate(self._genome.is_free, quadratic)
