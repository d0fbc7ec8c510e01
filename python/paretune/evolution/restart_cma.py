"""CMA-ES with restarts: where it starts, how large its generations are, and when it starts again."""

import math

import numpy as np

from paretune.errors import TooLargeError
from paretune.evolution.genome import Genome
from paretune.evolution.members import Members
from paretune.evolution.method import Generational
from paretune.evolution.quadratic import QuadraticSurrogate
from paretune.evolution.task import Task
from paretune.kernels.arrays import Floats
from paretune.kernels.cma import CMA, default_population
from paretune.kernels.fitness import fitness_order
from paretune.saved_state import State, nested, part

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
# Past these, fitting a quadratic model would cost more than the evaluations that it saves.
MAX_MODELLED_GENES = 32
MAX_MODELLED_TRIALS = 20_000


class RestartCMA(Generational):
    """CMA-ES that ranks each generation by Pareto fronts (Tanaka et al., SLT 2016), with restarts.

    Args:
        task: The search.
        population: The number of points in a generation. By default it follows the genes, the objectives and
            the budget, and doubles at each restart.
        surrogate: Whether a search for one objective also runs on a quadratic model between generations.
    """

    saved = (*Generational.saved, "_restarts", "_baseline")

    def __init__(self, task: Task, population: int | None = None, *, surrogate: bool = False) -> None:
        super().__init__(task)
        self._population = population
        self._has_surrogate = surrogate and task.objectives == 1
        self._genome = Genome(task.variables)
        self.width = len(self._genome.centre)
        self._free = max(int(self._genome.is_free.sum()), 1)
        self._search: CMA | None = None
        self._quadratic: QuadraticSurrogate | None = None
        self._restarts = 0
        self._baseline = np.empty(0)

    def start_at(self, point: Floats) -> None:
        self._baseline = self.encode(point[None])[0]

    def encode(self, unit: Floats) -> Floats:
        return self._genome.encode(unit, self._genome.centre if self._search is None else self._search.mean)

    def decode(self, genes: Floats) -> Floats:
        return self._genome.decode(genes)

    def _generation_size(self) -> int:
        if self._population is not None:
            return self._population
        plan = self.task.plan
        least = max(default_population(self._free), plan.workers)
        if self.task.objectives > 1:
            # A Gaussian has to span the whole front, and few points would let it drift to one end.
            return max(least, min(math.isqrt(plan.evaluations or plan.spent), MAX_DEFAULT_POPULATION))
        if self._search is not None:
            return self._search.population
        generations = GENERATIONS_PER_GENE * (self._free + 5)
        size = max(least, (plan.evaluations or 0) // generations) << min(self._restarts, 12)
        left = plan.horizon - plan.spent
        return max(least, min(size, 10 * left // generations, MAX_DEFAULT_POPULATION))

    def _sample(self, count: int) -> Floats:
        search = self._search
        if search is None and len(self._baseline):
            search = self._begin(self._baseline, BASELINE_SPREAD)
        return (search or self._begin(self._genome.centre, BLIND_SPREAD)).ask(count)

    def _update(self, generation: Members) -> None:
        search = self._search
        if search is None:
            self._start_from(generation)
            return
        search.tell(generation.genes, generation.losses, generation.violations)
        if self._genome.has_moving_floors:
            search.min_sigma = self._genome.floors(search.mean)
        if search.stop_reason or self._is_settled(search):
            self._restarts += 1
            self._begin(self.task.rng.uniform(*self._genome.bounds), BLIND_SPREAD)
        elif self._is_worth_a_model():
            self._quadratic = self._quadratic or QuadraticSurrogate(self._genome.is_free)
            self._quadratic.follow(search, generation)

    def _is_worth_a_model(self) -> bool:
        plan = self.task.plan
        is_small = (
            self._free <= MAX_MODELLED_GENES and (plan.evaluations or plan.spent) <= MAX_MODELLED_TRIALS
        )
        return self._has_surrogate and is_small

    def _is_settled(self, search: CMA) -> bool:
        return 0 < float(search.spread.max(initial=0, where=self._genome.is_continuous)) < SETTLED_SPREAD

    def _start_from(self, earlier: Members) -> None:
        """Centre the search on the best of the earlier results, as wide as those lie apart."""
        order = fitness_order(earlier.losses, earlier.violations)
        order = order[np.isfinite(earlier.violations[order])]
        if len(order) >= MIN_WARM_RESULTS:
            elite = earlier.genes[order[: max(MIN_WARM_RESULTS, int(ELITE_SHARE * len(order)))]]
            centre = elite[0] if self.task.objectives == 1 else elite.mean(axis=0)
            variances = np.square(elite - centre).mean(axis=0)
            # A few points say little about any one gene, so each borrows from the others.
            spread = np.sqrt((variances + variances[self._genome.is_free].sum() / self._free) / 2)
            self._begin(centre, spread.clip(MIN_WARM_SPREAD, BLIND_SPREAD))
        elif len(order):
            self._begin(earlier.genes[order[0]], BASELINE_SPREAD if len(self._baseline) else BLIND_SPREAD)

    def _begin(self, mean: Floats, spread: Floats | float) -> CMA:
        genome = self._genome
        self._search = self._quadratic = None
        mean = mean.clip(*genome.bounds)
        try:
            self._search = CMA(
                mean,
                spread,
                population=self._generation_size(),
                bounds=genome.bounds,
                min_sigma=genome.floors(mean),
                seed=int(self.task.rng.integers(2**63)),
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
        return super().state() | search | quadratic

    def restore(self, state: State) -> None:
        super().restore(state)
        if search := part("search", state):
            self._search = CMA.from_state(search)
        if quadratic := part("quadratic", state):
            self._quadratic = QuadraticSurrogate(self._genome.is_free, quadratic)
