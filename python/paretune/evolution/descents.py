"""A population for several objectives, helped by a few local descents.

The first descents place members on the front where the objectives are smooth, which a population takes long
to do among many variables. The last ones sharpen the front's ends.
"""

import numpy as np

from paretune.evolution.elitist import Elitist
from paretune.evolution.members import Members, joined
from paretune.evolution.method import Method
from paretune.evolution.sqp import SQP
from paretune.kernels.arrays import Floats

# The descents of a round may cost this share of the budget, and each of them so many gradients.
ROUND_SHARE = 0.15
MAX_GRADIENTS = 40
MIN_GRADIENTS = 3
# The rounds begin at these shares of the budget. Under constraints the first waits for the population to find
# its basins, which early descents would crowd out.
ROUND_STARTS = (0.0, 0.8)
CONSTRAINED_ROUND_STARTS = (0.2, 0.8)
UNKNOWN_BUDGET = 20_000
# In each round, a descent to an end gives the other objectives this weight.
SIDE_WEIGHTS = (1e-3, 1e-7)


class WithDescents(Method):
    """Each round descends on every objective in turn, and the first also on their sum.

    The first round ignores the constraints, and serves the lenient population.

    A row of genes is the population's own or, if its last gene is negative, a descent's.
    """

    saved = ("_population", "_sqp", "_turn", "_weights", "_best", "_cost")

    def __init__(self, population: Elitist) -> None:
        super().__init__(population.task)
        self.width = population.width
        self._population = population
        self._sqp = SQP(self.task)
        self._gradient_cost = int(self.task.variables.is_continuous.sum()) + 1
        # The number of descents begun; the present one's weights, best member and evaluations.
        self._turn = 0
        self._weights = np.empty(0)
        self._best = Members.none()
        self._cost = 0

    def encode(self, unit: Floats) -> Floats:
        return self._population.encode(unit)

    @property
    def batch_size(self) -> int:
        return self._ready() or self._population.batch_size

    def draw(self, count: int) -> Floats:
        if not (own := min(count, self._ready())):
            return self._population.draw(count)
        genes = self._sqp.draw(own)
        genes[:, -1] = -1 - genes[:, -1]
        self._cost += own
        return genes if own == count else np.concatenate([genes, self._population.draw(count - own)])

    def learn(self, members: Members) -> None:
        is_own = members.genes[:, -1] < 0
        if not (own := np.count_nonzero(is_own)):
            self._population.learn(members)
            return
        if own < members.size:
            self._population.learn(members.where(~is_own))
            members = members.where(is_own)
        if len(self._weights):
            genes = members.genes.copy()
            genes[:, -1] = -1 - genes[:, -1]
            self._sqp.learn(self._folded(members._replace(genes=genes)))
            self._best = self._best_of(joined([self._best, members]))

    def _ready(self) -> int:
        """Return how many points a descent wants now. If one is due, it begins."""
        sqp = self._sqp
        if len(self._weights):
            if self._cost > self._allowance():
                sqp.stop()
            if (ready := sqp.batch_size) or not sqp.is_idle:
                return ready
            self._weights = np.empty(0)
            self._population.learn(self._best._replace(genes=self.encode(self.decode(self._best.genes))))
        if self._is_due():
            self._begin()
        return sqp.batch_size

    def _is_due(self) -> bool:
        task = self.task
        if self._turn > 2 * task.objectives:
            return False
        starts = CONSTRAINED_ROUND_STARTS if task.is_constrained else ROUND_STARTS
        if task.plan.spent < starts[self._turn > task.objectives] * (task.plan.evaluations or UNKNOWN_BUDGET):
            return False
        return self._allowance() >= MIN_GRADIENTS * self._gradient_cost and self._population.parents.size > 0

    def _begin(self) -> None:
        objectives, parents = self.task.objectives, self._population.parents
        round_, aim = divmod(self._turn, objectives + 1)
        self._turn += 1
        weights = np.ones(objectives) if aim == objectives else np.full(objectives, SIDE_WEIGHTS[round_])
        weights[aim % objectives] = 1
        with np.errstate(all="ignore"):
            spans = np.ptp(parents.losses, axis=0)
            self._weights = weights / np.where((spans > 1e-300) & (spans < np.inf), spans, 1)
        self._best = self._best_of(parents)
        self._cost = 0
        start = self._folded(self._best)
        self._sqp.begin(self.decode(start.genes)[0].copy(), np.append(start.losses, start.constraints))

    def _allowance(self) -> float:
        share = ROUND_SHARE * self.task.plan.horizon / (self.task.objectives + 1)
        return min(share, MAX_GRADIENTS * self._gradient_cost)

    def _folded(self, members: Members) -> Members:
        """Return the members as the present descent sees them."""
        if self._turn <= self.task.objectives + 1:
            failures = np.where(members.violations < np.inf, 0, np.inf)
            members = members._replace(violations=failures, constraints=members.constraints[:, :0])
        with np.errstate(all="ignore"):
            return members._replace(losses=np.fmin(members.losses @ self._weights, np.inf)[:, None])

    def _best_of(self, members: Members) -> Members:
        return members.take(np.array([self._folded(members).best_row()]))
