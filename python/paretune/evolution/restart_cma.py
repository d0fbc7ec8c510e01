"""CMA-ES with restarts: where it starts, how large its generations are, and when it starts again."""

import math

import numpy as np

from paretune.errors import TooLargeError
from paretune.evolution.genome import Genome
from paretune.evolution.lagrangian import AugmentedLagrangian
from paretune.evolution.members import Members
from paretune.evolution.method import Generational
from paretune.evolution.quadratic import QuadraticSurrogate
from paretune.evolution.task import Task
from paretune.kernels.arrays import Floats
from paretune.kernels.cma import CMA, default_population
from paretune.kernels.fitness import fitness_order, fitness_places
from paretune.saved_state import State, nested, part

BASELINE_SPREAD = 0.1
BLIND_SPREAD = 0.25
# A warm start is never narrower than this, and is read from the best tenth of at least so many results.
MIN_WARM_SPREAD = 0.005
MIN_WARM_RESULTS = 4
ELITE_SHARE = 0.1
# A run has converged when the better half of a generation agrees to this share of its losses, or to this
# share of its distance from the best loss of an earlier run.
TOLERANCE = 1e-12
HOPELESS = 3e-3
# With several objectives, a restart is worth more than a spread finer than this.
SETTLED_SPREAD = 1e-8
GROWTH = 3
# A restart's population leaves it at least this many generations per gene.
GENERATIONS_PER_GENE = 10
MAX_DEFAULT_POPULATION = 4096
MAX_DEFAULT_GENES = 2_000_000
# A quadratic model serves all of a budget up to this. A larger budget means cheaper evaluations, and the
# model serves fewer in inverse proportion.
MODELLED_BUDGET = 6000
# Between these numbers of genes, the model's part falls to nothing, since its cost grows as their 6th power.
MODELLED_GENES = (24, 40)
# A scalable search learns only a diagonal for this many evaluations per pair of genes, beyond the first few.
DIAGONAL_EVALUATIONS = 3
MAX_FULL_GENES = 1000


class RestartCMA(Generational):
    """CMA-ES that ranks each generation by Pareto fronts (Tanaka et al., SLT 2016), with restarts.

    Args:
        task: The search.
        population: The number of points in a generation. By default it follows the genes, the objectives and
            the budget, and doubles at each restart.
        surrogate: Whether a search for one objective also runs on a quadratic model between generations.
        scalable: Whether a search of many genes begins with a diagonal covariance, which learns much faster.
    """

    saved = (
        *Generational.saved,
        "_restarts",
        "_baseline",
        "_lagrangian",
        "_record",
        "_run_best",
        "_gains",
        "_spent",
    )

    def __init__(
        self, task: Task, population: int | None = None, *, surrogate: bool = False, scalable: bool = False
    ) -> None:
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
        self._lagrangian = AugmentedLagrangian()
        self._spent = 0
        # The best feasible loss of any run.
        self._record = np.inf
        # Under constraints: this run's least violation and loss, and how often they have fallen.
        self._run_best = np.full(2, np.inf)
        self._gains = 0
        self._diagonal_evaluations = 0.0
        if scalable:
            pairs = self._free**2 - MODELLED_GENES[1] ** 2
            self._diagonal_evaluations = (
                DIAGONAL_EVALUATIONS * pairs if self.width <= MAX_FULL_GENES else np.inf
            )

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
        size = int(least * GROWTH ** min(self._restarts, 12))
        affordable = (plan.horizon - plan.spent) // (GENERATIONS_PER_GENE * (self._free + 5))
        return max(least, min(size, affordable, MAX_DEFAULT_POPULATION, MAX_DEFAULT_GENES // self.width))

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
        self._spent += generation.size
        if self.task.objectives > 1:
            search.tell(generation.genes, generation.losses, generation.violations)
            has_ended = 0 < search.spread.max(initial=0, where=self._genome.is_continuous) < SETTLED_SPREAD
        else:
            has_ended = self._tell_single(search, generation)
        if self._genome.has_moving_floors:
            search.min_sigma = self._genome.floors(search.mean)
        if has_ended or search.stop_reason:
            self._restarts += 1
            self._run_best = np.full(2, np.inf)
            self._begin(self.task.rng.uniform(*self._genome.bounds), BLIND_SPREAD)
        elif search.diagonal:
            if self._spent >= self._diagonal_evaluations:
                self._begin(search.mean, search.spread.clip(min=1e-100))
        elif self._has_surrogate and self._spent < self._modelled_evaluations():
            self._quadratic = self._quadratic or QuadraticSurrogate(self._genome.is_free)
            self._quadratic.follow(search, generation)

    def _tell_single(self, search: CMA, generation: Members) -> bool:
        """Tell a generation with one objective, and return whether the run has converged."""
        genes = self._genome.centred(generation, search.mean) if self._genome.has_steps else generation.genes
        if not self.task.is_constrained:
            search.tell(genes, generation.losses, generation.violations)
            values = generation.losses[:, 0]
        else:
            self._lagrangian.update(generation)
            values = self._lagrangian.values(generation)
            row = generation.best_row()
            if (best := [generation.violations[row], generation.losses[row, 0]]) < self._run_best.tolist():
                self._run_best = np.array(best)
                self._gains += 1
            # The Lagrangian changes as it adapts, so the kernel gets places, which fall at each real gain.
            places = fitness_places(values[:, None], np.where(values < np.inf, 0, generation.violations))
            search.tell(genes, places - self._gains)
        ordered = np.sort(values)
        lowest = ordered.item(0)
        span = ordered.item(len(ordered) // 2) - lowest
        if not self.task.is_constrained:
            self._record = min(self._record, lowest)
        elif not self._run_best[0]:
            self._record = min(self._record, self._run_best.item(1))
        return 0 < span < max(TOLERANCE * abs(lowest), HOPELESS * (lowest - self._record))

    def _modelled_evaluations(self) -> float:
        few, many = MODELLED_GENES
        share = min((many - self._free) / (many - few), 1)
        return share * MODELLED_BUDGET**2 / max(self.task.plan.horizon, MODELLED_BUDGET)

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
                diagonal=self._spent < self._diagonal_evaluations,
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
