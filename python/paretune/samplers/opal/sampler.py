"""The search loop of OPAL."""

from collections.abc import Iterator

import numpy as np

from paretune.arguments import real_number, whole_number
from paretune.kernels.arrays import Floats
from paretune.kernels.designs import latin_hypercube
from paretune.samplers.base import Known, Proposals, Results, Sampler, State
from paretune.samplers.candidates.pools import CandidatePool, perturbed, pool_near, table_pool, uniform_pool
from paretune.samplers.training_targets import TrainingTargets, margins, predicted_violations
from paretune.space import Cells
from paretune.surrogates.embedding import Embedding
from paretune.surrogates.network import Network
from paretune.surrogates.targets import LARGEST

# The standard deviation of a step, as a share of the range.
DEVIATION = 1 / 3
# Steps are drawn in blocks, because the first one accepted ends the drawing.
BLOCKS = 4
DRAWS_PER_BLOCK = 250
MAX_TABLE_ROWS = 2000
# The network's training steps before a proposal.
STEPS_PER_RESULT = 20
MAX_STEPS = 80
# Past the first size, only the front and so many of the latest results are kept to learn from.
MAX_FITTED = 2000
LATEST_FITTED = 1000
MAX_RUNNING = 64
MAX_DESIGN = 100_000
MAX_HIDDEN = 2000


class OPAL(Sampler):
    """Walks at random, and evaluates the steps that a meta network expects to reach the Pareto front.

    The method is by Smithson, Yang, Gross and Meyer (ICCAD 2016).

    Args:
        known: Metrics that a formula gives, as `{"size": function_of_params}`. They need no prediction, and
            no trial is spent on settings whose known metric breaks a limit.
        design: How many trials come before the network is used.
        hidden: The units in each of the network's two layers.
        alpha: The chance that a step's verdict is reversed.
    """

    def __init__(
        self, *, known: Known = None, design: int = 10, hidden: int = 150, alpha: float = 1e-4
    ) -> None:
        self.known = known
        self.design = whole_number(design, "design", 1, MAX_DESIGN)
        self.hidden = whole_number(hidden, "hidden", 1, MAX_HIDDEN)
        self.alpha = real_number(alpha, "alpha", 0, 1)

    def start(self) -> None:
        problem = self.problem
        self._known_columns = np.flatnonzero([name in problem.known for name in problem.goal.objectives])
        columns = problem.objective_count + sum(
            limit.metric not in problem.known for limit in problem.goal.limits
        )
        self._learned_columns = np.setdiff1d(np.arange(columns + 1), self._known_columns)
        self._embedding = Embedding(problem.space, 1.0)
        self._network = Network(self._embedding.width, self.hidden, len(self._learned_columns), self.rng)
        # The rows of `problem.results()` to learn from, and how many results came since the last fit.
        self._members = np.empty(0, dtype=np.int64)
        self._unlearned = 0
        # The unit codes of the last accepted step, as one row; none at first.
        self._position = np.empty((0, len(problem.space)))

    def observe(self, results: Results) -> None:
        everything = self.problem.results()
        members = np.append(self._members, np.arange(len(everything) - len(results), len(everything)))
        if len(members) > MAX_FITTED:
            leaders = TrainingTargets.of(self.problem, everything[members]).leaders
            members = np.union1d(members[leaders], members[-LATEST_FITTED:])
        self._members = members
        self._unlearned += len(results)

    def propose(self, count: int) -> Proposals:
        problem = self.problem
        if (missing := self.design + len(problem.enqueued()) - problem.trial_count) > 0:
            return Proposals(problem.space.decode(latin_hypercube(missing, len(problem.space), self.rng)))
        results = problem.results()[self._members]
        if results.failed.all():
            return Proposals(problem.untried.uniform(count, self.rng))

        training = TrainingTargets.of(problem, results)
        # Failure is one more limit, which tightens with each. As the worst loss, it would blur good results.
        targets = np.column_stack([training.targets, results.failed - 1 / (2 + results.failed.sum())])
        # Known objectives stay unwarped, since a formula may give values far below those seen.
        targets[:, self._known_columns] = training.losses[:, self._known_columns]
        deviation = targets.std(axis=0)
        self._mean = targets.mean(axis=0)
        self._deviation = deviation + (deviation == 0)
        targets = (targets - self._mean) / self._deviation
        targets[results.failed, :-1] = np.nan
        steps = min(STEPS_PER_RESULT * self._unlearned, MAX_STEPS)
        self._unlearned = 0
        self._network.fit(self._inputs(results.unit), targets[:, self._learned_columns], steps, self.rng)

        if not len(self._position):
            self._position = results.unit[self.rng.choice(training.leaders, 1)]
        front = targets[training.leaders, : problem.objective_count]
        cells = self._step(front if training.is_feasible else np.full_like(front, np.inf))
        self._position = problem.space.encode(cells)
        return Proposals(cells)

    def _step(self, front: Floats) -> Cells:
        """Return the first step that is accepted, or else the closest miss; no row if none is left."""
        if len(running := self.problem.running(MAX_RUNNING)):
            losses, violations = self._predict(CandidatePool(self.problem.space.decode(running), running))
            front = np.vstack([front, losses[violations == 0]])
        runners_up = []
        for pool in self._pools():
            if not len(pool.cells):
                continue
            losses, violations = self._predict(pool)
            behind = margins(losses, front)
            is_accepted = ((behind < 0) & (violations == 0)) ^ (self.rng.random(len(behind)) < self.alpha)
            if is_accepted.any():
                return pool.cells[[is_accepted.argmax()]]
            row = np.lexsort((behind, violations))[0]
            runners_up.append((violations[row], behind[row], pool.cells[[row]]))
        if not runners_up:
            return uniform_pool(self.problem, 1, self.rng).cells
        return min(runners_up, key=lambda entry: entry[:2])[2]

    def _pools(self) -> Iterator[CandidatePool]:
        problem = self.problem
        if (table := table_pool(problem, MAX_TABLE_ROWS, self.rng)) is not None:
            order = self.rng.permutation(len(table.cells))
            yield CandidatePool(table.cells[order], table.unit[order])
            return
        centres = self._position.repeat(DRAWS_PER_BLOCK, axis=0)
        for _ in range(BLOCKS):
            # Each step moves its own share of the settings: moving all would never keep a good choice.
            shares = self.rng.random(DRAWS_PER_BLOCK)
            yield pool_near(problem, perturbed(problem.space, centres, DEVIATION, shares, self.rng))

    def _predict(self, pool: CandidatePool) -> tuple[Floats, Floats]:
        """Return the standardised losses, and the total excess over the limits."""
        problem, known = self.problem, self._known_columns
        predicted = np.empty((len(pool.cells), len(self._mean)))
        predicted[:, self._learned_columns] = self._network.predict(self._inputs(pool.unit))
        if len(known):
            losses = problem.goal.losses(problem.known_metrics(pool.cells), np.arange(len(pool.cells)))
            losses = np.fmin(losses[:, known], LARGEST).clip(min=-LARGEST)
            predicted[:, known] = (losses - self._mean[known]) / self._deviation[known]
        objectives = problem.objective_count
        violations = predicted_violations(predicted * self._deviation + self._mean, objectives)
        return predicted[:, :objectives], violations

    def _inputs(self, unit: Floats) -> Floats:
        return 2 * self._embedding(unit) - 1

    def state(self) -> State:
        return {
            "parameters": self._network.parameters.copy(),
            "members": self._members,
            "unlearned": np.array(self._unlearned),
            "position": self._position,
        }

    def restore(self, state: State) -> None:
        self._network.parameters[:] = state["parameters"]
        self._members = state["members"]
        self._unlearned = int(state["unlearned"])
        self._position = state["position"]
