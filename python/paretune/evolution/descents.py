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
# The second round begins at this share of a known budget.
SECOND_ROUND = 0.8
# In each round, a descent to an end gives the other objectives this weight.
SIDE_WEIGHTS = (1e-3, 1e-7)


class WithDescents(Method):
    """Each round descends on every objective in turn, and the first also on their sum.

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
        # Under constraints the first round is left out, since its results would crowd out the lenient search.
        self._turn = self.task.objectives + 1 if self.task.is_constrained else 0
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
        objectives, plan = self.task.objectives, self.task.plan
        round_, aim = divmod(self._turn, objectives + 1)
        if self._turn > 2 * objectives or (
            round_ and plan.spent < SECOND_ROUND * (plan.evaluations or np.inf)
        ):
            return 0
        parents = self._population.parents
        if not parents.size or self._allowance() < MIN_GRADIENTS * self._gradient_cost:
            return 0
        self._turn += 1
        weights = np.ones(objectives) if aim == objectives else np.full(objectives, SIDE_WEIGHTS[round_])
        weights[aim % objectives] = 1
        with np.errstate(all="ignore"):
            spans = np.ptp(parents.losses, axis=0)
            self._weights = weights / np.where((spans > 1e-300) & (spans < np.inf), spans, 1)
        self._best = self._best_of(parents)
        self._cost = 0
        start = self._folded(self._best)
        sqp.begin(self.decode(start.genes)[0].copy(), np.append(start.losses, start.constraints))
        return sqp.batch_size

    def _allowance(self) -> float:
        share = ROUND_SHARE * self.task.plan.horizon / (self.task.objectives + 1)
        return min(share, MAX_GRADIENTS * self._gradient_cost)

    def _folded(self, members: Members) -> Members:
        with np.errstate(all="ignore"):
            return members._replace(losses=np.fmin(members.losses @ self._weights, np.inf)[:, None])

    def _best_of(self, members: Members) -> Members:
        return members.take(np.array([self._folded(members).best_row()]))
